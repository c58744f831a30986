"""The frozen threads and the stalls of event loops."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import compress

from ynp.v1.common_pb2 import FRAME_KIND_BUILTIN
from ynp.v1.episode_pb2 import Episode, EpisodeKind
from ynp.v1.process_pb2 import StackFrame
from ynp.v1.view_pb2 import Coverage, Selector
from ynpd.analysis.choice import Purpose, choose
from ynpd.analysis.filters import Judge
from ynpd.analysis.liveness import live_threads
from ynpd.analysis.matching import names_qualified, names_thread
from ynpd.analysis.ranges import Range
from ynpd.analysis.select import select_from
from ynpd.profile.model import Function, Profile


def episodes(
    profile: Profile, selector: Selector, now_ns: int | None, kind: EpisodeKind.ValueType
) -> tuple[Coverage, list[Episode]]:
    """Oldest first, except that the waiters of a lock follow the first of them."""
    choice = choose(profile, selector, now_ns, Purpose.THREADS)
    found = matching_episodes(profile.episodes, selector, choice.origin.range(selector))
    if selector.HasField("live"):
        live = _live(profile)
        found = (
            each for each in found if ((each.host, each.pid, each.tid) in live) == selector.live
        )
    groups: dict[Hashable, list[Episode]] = {}
    for index, each in enumerate(sorted(found, key=lambda each: each.start.ToNanoseconds())):
        if each.kind == kind:
            lock = each.host, each.pid, each.lock.id
            groups.setdefault(lock if each.lock.id else index, []).append(each)
    coverage = select_from(profile, choice, selector, Purpose.THREADS).coverage
    rows = [each for group in groups.values() for each in group]
    if selector.filters:
        judge = Judge(selector.filters)
        rows = [_filtered(each, judge) for each in rows]
    return coverage, rows


def _live(profile: Profile) -> set[tuple[str, int, int]]:
    threads = [thread for samples in profile.data_sets.values() for thread in samples.threads]
    return {
        (profile.processes[each.process].host, profile.processes[each.process].pid, each.tid)
        for each in compress(threads, live_threads(profile, threads))
    }


def _filtered(episode: Episode, judge: Judge) -> Episode:
    """A copy in which each run of filtered frames is its first one, as in a sampled stack."""
    copy = Episode()
    copy.CopyFrom(episode)
    kept: list[StackFrame] = []
    inside = False
    for frame in reversed(copy.frames):
        was_inside = inside
        if frame.kind != FRAME_KIND_BUILTIN:  # which belongs to the code that called it
            inside = judge.hides(
                Function(frame.function, frame.module, frame.file, kind=frame.kind)
            )
        if not (inside and was_inside):
            kept.append(shown := StackFrame())
            shown.CopyFrom(frame)
            shown.opaque |= inside and len(kept) > 1
    del copy.frames[:]
    copy.frames.extend(reversed(kept))
    return copy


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
