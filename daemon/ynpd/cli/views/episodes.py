"""Shows the episodes of the frozen and stalls views, with each distinct stack once."""

from collections.abc import Iterable, Iterator

from ynp.v1.common_pb2 import ThreadState
from ynp.v1.episode_pb2 import Episode
from ynpd.cli import wording
from ynpd.cli.folding import folded_lines, folds
from ynpd.cli.stacks import stack_lines
from ynpd.cli.terminal import plain, styled
from ynpd.cli.views.query import Query


def episode_lines(episodes: Iterable[Episode], with_pid: bool, query: Query) -> Iterator[str]:
    """Libraries' frames are folded, unless the query says what to filter or to filter nothing."""
    show = folded_lines if query.selectors.get("filters") is None else stack_lines
    alike: dict[tuple[tuple[str, str, int], ...], list[Episode]] = {}
    for episode in episodes:
        stack = tuple((frame.function, frame.file, frame.line) for frame in episode.frames)
        alike.setdefault(stack, []).append(episode)
    for group in alike.values():
        for episode in group:
            yield styled(plain(_heading(episode, with_pid)), bold=True)
        yield from (*show(group[0].frames), "")


def omission_lines(episodes: Iterable[Episode], query: Query) -> Iterator[str]:
    """How to see the frames that `episode_lines` does not show."""
    filters = query.selectors.get("filters")
    if filters:
        yield "Filtered frames are part of the root or of a call marked *. --no-filters shows them."
    elif filters is None and any(folds(each.frames) for each in episodes):
        yield "Library frames are folded. --no-filters shows whole stacks."


def _heading(episode: Episode, with_pid: bool) -> str:
    who = wording.thread(episode.tid, episode.name, episode.pid if with_pid else 0, episode.host)
    task = f', task "{episode.task}"' if episode.task else ""
    state = wording.enum_word(ThreadState, episode.state)
    length = wording.span(episode.duration_ns) + " so far" * episode.ongoing
    return f"Thread {who}{task}: {state}, {length} from {wording.moment(episode.start)}"
