"""`ynp ps`: the Python processes."""

import os
import shlex
from collections.abc import Iterator

import typer

from ynp.v1.process_pb2 import ListProcessesResponse, ProcessEntry
from ynpd.cli import wording
from ynpd.cli.context import any_daemon, show
from ynpd.cli.tables import Column, table
from ynpd.cli.terminal import plain

_COLUMNS = (
    Column("PID", right=True),
    Column("PARENT", right=True),
    Column("USER", cut="end"),
    Column("PYTHON", cut="end"),
    Column("ATTACH"),
    Column("RECORDED"),
    Column("COMMAND", cut="end"),
)


def ps(context: typer.Context) -> None:
    """List the Python processes."""
    with any_daemon(context) as client:
        others = [process for process in client.processes() if not _is_this(process)]
    show(context, ListProcessesResponse(processes=others), _lines)


def _is_this(process: ProcessEntry) -> bool:
    """A process on another host may have our PID. An older daemon gives no parent."""
    return process.pid == os.getpid() and process.parent_pid in (0, os.getppid())


def _lines(reply: ListProcessesResponse) -> Iterator[str]:
    if not reply.processes:
        yield "No Python processes are visible."
        return
    pids = {process.pid for process in reply.processes}
    yield from table(_COLUMNS, (_cells(process, pids) for process in reply.processes))
    refused = [process for process in reply.processes if not process.attachable]
    if refused:
        yield ""
    for process in refused:
        yield plain(f"{process.pid}: {process.problem.partition(chr(10))[0]}")


def _cells(process: ProcessEntry, listed: set[int]) -> tuple[object, ...]:
    # The interpreter's folder would fill the column and hide the script.
    program = [word.rpartition("/")[2] for word in process.command[:1]]
    return (
        process.pid,
        process.parent_pid if process.parent_pid in listed else "-",
        process.user,
        wording.python(process.python_version, process.python_flavor),
        "yes" if process.attachable else "no",
        wording.moment(process.recorded_since),
        shlex.join([*program, *process.command[1:]]),
    )
