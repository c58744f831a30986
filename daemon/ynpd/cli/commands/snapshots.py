"""The commands that save, list, analyse and delete a running daemon's snapshots."""

from contextlib import nullcontext
from typing import Annotated

import typer

import ynp
from ynp.v1 import library_pb2 as pb
from ynp.v1.session_pb2 import CaptureResponse
from ynpd.cli import parameters, wording
from ynpd.cli.context import running_daemon, show
from ynpd.cli.destination import Destination
from ynpd.cli.tables import Column, table
from ynpd.cli.terminal import plain

_COLUMNS = (
    Column("ID"),
    Column("STATUS"),
    Column("CREATED"),
    Column("SIZE", right=True),
    Column("NAME", cut="start"),
)


def capture(
    context: typer.Context,
    session: parameters.SessionId,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Also download it.")
    ] = None,
    memory: Annotated[
        bool, typer.Option("--memory", help="Add the heap. This stops the process for a moment.")
    ] = False,
    dict_keys: parameters.DictKeys = False,
) -> None:
    """Save a snapshot of a session, and print its id."""
    if dict_keys and not memory:
        raise ynp.InvalidArgument("--dict-keys is for a memory snapshot.", "Add --memory.")
    with (
        nullcontext() if output is None else Destination(context, output, "ynp") as destination,
        running_daemon(context) as client,
    ):
        snapshot = client.session(session).capture(memory=memory, dict_keys=dict_keys)
        if destination:
            _download(snapshot, destination)
    if not (destination and destination.is_stdout):
        show(context, CaptureResponse(snapshot=snapshot.info), lambda _: [snapshot.id])


def snapshots(context: typer.Context) -> None:
    """List the daemon's snapshots."""
    with running_daemon(context) as client:
        reply = pb.ListSnapshotsResponse(snapshots=[each.info for each in client.snapshots()])
    show(context, reply, _lines)


def analyze(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="As `ynp snapshots` lists them.")],
) -> None:
    """Add the call tree and the grid to a snapshot's file."""
    with running_daemon(context) as client:
        reply = pb.AnalyzeSnapshotResponse(snapshot=client.snapshot(id).analyze())
    show(context, reply, lambda _: [plain(f"{reply.snapshot.name} is ready.")])


def delete(
    context: typer.Context,
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="As `ynp snapshots` lists them.")
    ],
) -> None:
    """Delete snapshots, and their files."""
    if not ids:
        raise ynp.InvalidArgument("No snapshot is named.", "`ynp snapshots` lists their ids.")
    with running_daemon(context) as client:
        reply = pb.DeleteSnapshotsResponse(snapshots=client.delete(ids))
    show(context, reply, lambda _: (plain(f"Deleted {each.name}.") for each in reply.snapshots))


def _download(snapshot: ynp.Snapshot, destination: Destination) -> None:
    try:
        with destination.writing() as file:
            snapshot.download(file)
    except ynp.StorageError as error:
        remedy = f"The daemon has the snapshot: `ynp export {snapshot.id} -o FILE` fetches it."
        raise ynp.StorageError(error.cause, remedy) from error


def _lines(reply: pb.ListSnapshotsResponse) -> list[str]:
    rows = [
        (
            each.id,
            wording.enum_word(pb.SnapshotStatus, each.status),
            wording.moment(each.create_time),
            wording.size(each.size_bytes),
            each.name + " (memory)" * bool(each.heap_objects),
        )
        for each in reply.snapshots
    ]
    errors = [plain(f"{each.id}: {each.error}") for each in reply.snapshots if each.error]
    return [*table(_COLUMNS, rows), *([""] if errors else []), *errors]
