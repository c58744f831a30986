"""Shows a stack, innermost frame first, with its source lines and variables."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from ynp.v1.common_pb2 import ThreadState
from ynp.v1.process_pb2 import StackFrame, ThreadStack
from ynpd.cli import wording
from ynpd.cli.terminal import plain, styled, width

_MARGIN = 7  # the deepest indentation of a frame, a space and the brackets


def thread_lines(thread: ThreadStack, *, with_pid: bool = False) -> Iterator[str]:
    who = wording.thread(thread.tid, thread.name, thread.pid if with_pid else 0, thread.host)
    state = wording.enum_word(ThreadState, thread.state)
    gil = ", holds the GIL" if thread.holds_gil else ""
    yield styled(plain(f"Thread {who}: {state}{gil}"), bold=True)
    yield from stack_lines(thread.frames)


def stack_lines(frames: Sequence[StackFrame]) -> Iterator[str]:
    if not frames:
        yield "  (in no Python code)"
    for frame, run in groupby(frames):
        yield f"  {_call(frame)}"
        if frame.source.strip():
            yield styled(f"    {plain(frame.source.strip().expandtabs(4))}", dim=True)
        for variable in frame.locals:
            kind = "arg" if variable.argument else "var"
            yield plain(f"      {kind} {variable.name} = {variable.value}")
        if repeats := len(list(run)) - 1:
            yield f"  [the frame above repeats {wording.count(repeats, 'more time')}]"


def _call(frame: StackFrame) -> str:
    """On a terminal, the outer folders of a long path give way."""
    function = plain(frame.function) + "*" * frame.opaque
    if not frame.file:
        return function
    place = plain(frame.file) + (f":{frame.line}" if frame.line else "")
    room = (width() or math.inf) - len(function) - _MARGIN
    if len(place) > room:
        name = place.rpartition("/")[2]
        folders = place[-max(int(room) - 1, len(name) + 1) :].partition("/")
        place = f"…/{folders[2]}" if folders[1] else place
    return f"{function} ({place})"
