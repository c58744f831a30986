"""`ynp dump`: every thread's stack, now."""

import shlex
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

import typer

from ynp.v1.common_pb2 import ThreadState
from ynp.v1.process_pb2 import DumpResponse, StackFrame, ThreadStack
from ynpd.cli import parameters, wording
from ynpd.cli.context import any_daemon, show
from ynpd.cli.terminal import plain, styled


def dump(
    context: typer.Context,
    pid: parameters.Pid,
    blocking: parameters.Blocking = False,
    children: Annotated[
        bool, typer.Option("--children", help="Also dump its Python descendants.")
    ] = False,
) -> None:
    """Print every thread's stack, innermost frame first."""
    number = parameters.pid(pid)
    with any_daemon(context) as client:
        show(context, client.dump(number, blocking=blocking, children=children), _lines)


def _lines(reply: DumpResponse) -> Iterator[str]:
    yield from _process_lines(reply)
    for child in reply.children:
        yield ""
        yield from _process_lines(child)


def _process_lines(reply: DumpResponse) -> Iterator[str]:
    yield plain(f"Process {reply.pid}: {shlex.join(reply.command)}")
    if reply.problem:
        yield plain(reply.problem)
        return
    python = wording.python(reply.python_version, reply.python_flavor)
    threads = wording.count(len(reply.threads), "thread")
    yield plain(f"Python {python}, {threads}, at {wording.moment(reply.time)}")
    for thread in reply.threads:
        yield ""
        yield from _thread_lines(thread)


def _thread_lines(thread: ThreadStack) -> Iterator[str]:
    state = wording.enum_word(ThreadState, thread.state)
    gil = ", holds the GIL" if thread.holds_gil else ""
    yield styled(plain(f'Thread {thread.tid} "{thread.name}": {state}{gil}'), bold=True)
    if not thread.frames:
        yield "  (in no Python code)"
    for frame, run in groupby(thread.frames):
        yield f"  {plain(frame.function)}{_place(frame)}"
        if frame.source.strip():
            yield styled(f"    {plain(frame.source.strip().expandtabs(4))}", dim=True)
        if repeats := len(list(run)) - 1:
            yield f"  [the frame above repeats {wording.count(repeats, 'more time')}]"


def _place(frame: StackFrame) -> str:
    line = f":{frame.line}" if frame.line else ""
    return f" ({plain(frame.file)}{line})" if frame.file else ""
