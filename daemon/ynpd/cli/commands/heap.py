"""`ynp heap`: take a memory snapshot, save it and show the biggest retainers, in one go."""

from contextlib import suppress

import typer

import ynp
from ynpd.cli import formats, leads, parameters, terminal
from ynpd.cli.context import any_daemon, show, wants_json
from ynpd.cli.destination import Destination, named_or_new, rescue, save
from ynpd.cli.own_session import own_session
from ynpd.cli.views import paths
from ynpd.cli.views.query import Query


def heap(
    context: typer.Context,
    pid: parameters.Pid,
    output: parameters.Output = None,
    dict_keys: parameters.DictKeys = False,
    options: parameters.Options = None,
) -> None:
    """Save a memory snapshot, and print what keeps the most memory alive.

    The process is stopped while its memory is copied, for at most `-O max_pause=5s`. No code runs
    in it. The file holds sizes and the names of classes and variables, and no values.
    """
    number = parameters.pid(pid)
    if formats.promises_another(output or ""):
        raise ynp.InvalidArgument(
            f"A heap is saved only as a snapshot, and '{output}' names another format.",
            "Give a name that ends in .ynp.",
        )
    items, files = parameters.session_options(options)
    with named_or_new(context, output, "ynp") as destination, any_daemon(context) as client:
        with own_session(client, number, items, files) as (session, _):
            terminal.progress(f"Reading the heap of {session.info.app_name}, PID {number}.")
            snapshot = session.capture(memory=True, dict_keys=dict_keys)
        name = _save(client, snapshot, destination)
        try:
            reply = paths.fetch(snapshot, Query({}, wants_json(context)))
        except ynp.Error as error:
            raise ynp.Error(error.cause, f"{error.remedy} The snapshot is in {name}.") from error
        finally:
            _forget(client, snapshot)
        left_out = leads.workers(client, number)

    on_stderr = wants_json(context) or (destination is not None and destination.is_stdout)
    if wants_json(context):
        show(context, reply, paths.lines)
    else:
        terminal.say(*paths.lines(reply), err=on_stderr)
    terminal.say(f"Saved the snapshot to {terminal.plain(name)}.", err=on_stderr)
    if left_out:
        terminal.note(f"{left_out} Each has a heap of its own.")


def _save(client: ynp.Client, snapshot: ynp.Snapshot, destination: Destination | None) -> str:
    """Return where it went. If that fails, put it somewhere safe, since it cost a pause."""
    app_name = snapshot.info.app_name
    try:
        return save(snapshot.download, destination, app_name, "ynp")[0]
    except BrokenPipeError:
        _forget(client, snapshot)
        raise
    except ynp.StorageError as error:
        cause = error.cause
    path = rescue(snapshot.download, app_name)
    _forget(client, snapshot)
    raise ynp.StorageError(cause, f"The snapshot is safe in {path}.")


def _forget(client: ynp.Client, snapshot: ynp.Snapshot) -> None:
    with suppress(ynp.Error):
        client.delete([snapshot.id])
