"""Shortens a stack for reading: a run of libraries' frames becomes a line that counts them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ynp.v1.process_pb2 import StackFrame
from ynpd.analysis.patterns import SETS
from ynpd.cli import wording
from ynpd.cli.stacks import stack_lines
from ynpd.cli.terminal import plain, styled

_INNERMOST = 3  # frames that always stay, since they tell what the thread is stuck in
_SHORTEST_FOLD = 2


def folded_lines(frames: Sequence[StackFrame]) -> Iterator[str]:
    if not frames:
        yield from stack_lines(frames)
    for is_folded, run in _runs(frames):
        if is_folded:
            packages = (each.module.partition(".")[0] or each.file for each in run)
            names = plain(wording.some(list(dict.fromkeys(packages))))
            yield styled(f"  [{wording.count(len(run), 'library frame')}: {names}]", dim=True)
        else:
            yield from stack_lines(run)


def folds(frames: Sequence[StackFrame]) -> bool:
    return any(is_folded for is_folded, _ in _runs(frames))


def _runs(frames: Sequence[StackFrame]) -> Iterator[tuple[bool, Sequence[StackFrame]]]:
    libraries = [any(holds(frame.file) for holds in SETS.values()) for frame in frames]
    # The root may be a server's launcher script, so it does not show that any code is the user's.
    own = (place for place, frame in enumerate(frames[:-1]) if frame.file and not libraries[place])
    innermost_own = next(own, None)

    def may_fold(place: int) -> bool:
        # With no frame of the user's, the application is itself installed, and any may matter.
        if innermost_own is None or place < _INNERMOST or place == innermost_own - 1:
            return False
        return libraries[place]

    for foldable, places in groupby(range(len(frames)), may_fold):
        run = [frames[place] for place in places]
        yield foldable and len(run) >= _SHORTEST_FOLD, run
