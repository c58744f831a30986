"""Shows the episodes of the frozen and stalls views, with each distinct stack once."""

from collections.abc import Iterable, Iterator

from ynp.v1.common_pb2 import ThreadState
from ynp.v1.episode_pb2 import Episode
from ynpd.cli import wording
from ynpd.cli.stacks import stack_lines
from ynpd.cli.terminal import plain, styled


def episode_lines(episodes: Iterable[Episode], with_pid: bool) -> Iterator[str]:
    alike: dict[tuple[tuple[str, str, int], ...], list[Episode]] = {}
    for episode in episodes:
        stack = tuple((frame.function, frame.file, frame.line) for frame in episode.frames)
        alike.setdefault(stack, []).append(episode)
    for group in alike.values():
        for episode in group:
            yield styled(plain(_heading(episode, with_pid)), bold=True)
        yield from (*stack_lines(group[0].frames), "")


def _heading(episode: Episode, with_pid: bool) -> str:
    who = wording.thread(episode.tid, episode.name, episode.pid if with_pid else 0, episode.host)
    task = f', task "{episode.task}"' if episode.task else ""
    state = wording.enum_word(ThreadState, episode.state)
    length = wording.span(episode.duration_ns) + " so far" * episode.ongoing
    return f"Thread {who}{task}: {state}, {length} from {wording.moment(episode.start)}"
