"""The frozen threads and the stalls of event loops."""

from collections.abc import Hashable, Iterable, Iterator

from ynp.v1.episode_pb2 import Episode, EpisodeKind
from ynp.v1.view_pb2 import Coverage, Selector
from ynpd.analysis.choice import Purpose, choose
from ynpd.analysis.matching import names_qualified, names_thread
from ynpd.analysis.ranges import Range
from ynpd.analysis.select import select_from
from ynpd.profile.model import Profile


def episodes(
    profile: Profile, selector: Selector, now_ns: int | None, kind: EpisodeKind.ValueType
) -> tuple[Coverage, list[Episode]]:
    """Oldest first, except that the waiters of a lock follow the first of them."""
    choice = choose(profile, selector, now_ns, Purpose.THREADS)
    found = matching_episodes(profile.episodes, selector, choice.origin.range(selector))
    groups: dict[Hashable, list[Episode]] = {}
    for index, each in enumerate(sorted(found, key=lambda each: each.start.ToNanoseconds())):
        if each.kind == kind:
            lock = each.host, each.pid, each.lock.id
            groups.setdefault(lock if each.lock.id else index, []).append(each)
    coverage = select_from(profile, choice, selector, Purpose.THREADS).coverage
    return coverage, [each for group in groups.values() for each in group]


def matching_episodes(
    candidates: Iterable[Episode], selector: Selector, within: Range
) -> Iterator[Episode]:
    """`no_idle` leaves out none: a thread that is stuck on a lock is not idle."""
    for each in candidates:
        start_ns = each.start.ToNanoseconds()
        if (
            start_ns <= within.end_ns
            and start_ns + each.duration_ns >= within.start_ns
            and (not selector.threads or names_thread(selector.threads, each.tid, each.name))
            and (not selector.states or each.state in selector.states)
            and (
                not selector.functions
                or any(
                    names_qualified(selector.functions, f.module, f.function) for f in each.frames
                )
            )
        ):
            yield each
