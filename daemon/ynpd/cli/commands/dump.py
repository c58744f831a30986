"""`ynp dump`: every thread's stack, now."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

import typer

from ynp.v1.process_pb2 import DumpResponse, Task
from ynpd.cli import leads, parameters, wording
from ynpd.cli.context import any_daemon, show
from ynpd.cli.stacks import stack_lines, thread_lines
from ynpd.cli.terminal import note, plain, styled


def dump(
    context: typer.Context,
    pid: parameters.Pid,
    locals: Annotated[
        bool, typer.Option("--locals", help="Show each frame's arguments and local variables.")
    ] = False,
    tasks: Annotated[
        bool, typer.Option("--tasks", help="Show every asyncio task, and what it awaits.")
    ] = False,
    blocking: parameters.Blocking = False,
    children: Annotated[
        bool, typer.Option("--children", help="Also dump its Python descendants.")
    ] = False,
) -> None:
    """Print every thread's stack, innermost frame first."""
    number = parameters.pid(pid)
    with any_daemon(context) as client:
        reply = client.dump(
            number, blocking=blocking, children=children, locals=locals, tasks=tasks
        )
        left_out = "" if children else leads.workers(client, number)
    show(context, reply, partial(_lines, tasks=tasks))
    if left_out:
        note(f"{left_out} Add --children to dump them too.")


def _lines(reply: DumpResponse, tasks: bool) -> Iterator[str]:
    yield from _process_lines(reply, tasks)
    for child in reply.children:
        yield ""
        yield from _process_lines(child, tasks)


def _process_lines(reply: DumpResponse, tasks: bool) -> Iterator[str]:
    yield plain(f"Process {reply.pid}: {shlex.join(reply.command)}")
    if reply.problem:
        yield plain(reply.problem)
        return
    python = wording.python(reply.python_version, reply.python_flavor)
    threads = wording.count(len(reply.threads), "thread")
    yield plain(f"Python {python}, {threads}, at {wording.moment(reply.time)}")
    for thread in reply.threads:
        yield ""
        yield from thread_lines(thread)
    if tasks:
        yield from _task_lines(reply.tasks)


def _task_lines(tasks: Sequence[Task]) -> Iterator[str]:
    yield ""
    yield f"{wording.count(len(tasks), 'asyncio task')}." if tasks else "No asyncio tasks."
    names = {task.id: f'"{task.name}"' for task in tasks}
    for task in tasks:
        state = "running" if task.running else "suspended"
        thread = f", on thread {task.tid}" if task.tid else ""
        yield ""
        yield styled(plain(f'Task "{task.name}": {state}{thread}'), bold=True)
        if task.awaited_by:
            waiters = [names.get(id, f"{id:#x}") for id in task.awaited_by]
            yield plain(f"  awaited by {wording.some(waiters)}")
        yield from stack_lines(task.frames)
