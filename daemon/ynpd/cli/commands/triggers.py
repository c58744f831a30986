"""The command that sets and shows a session's triggers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import ynp
from ynp.v1 import trigger_pb2 as pb
from ynpd.cli import parameters, wording
from ynpd.cli.context import running_daemon, show
from ynpd.cli.terminal import plain


def triggers(
    context: typer.Context,
    session: parameters.SessionId,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="Triggers that replace the session's; - is standard input. Empty removes them.",
        ),
    ] = None,
) -> None:
    """Show a session's triggers, or set them from a file."""
    content = None if file is None else _read(file)
    with running_daemon(context) as client:
        handle = client.session(session)
        found = handle.set_triggers(content[0], name=content[1]) if content else handle.triggers()
    show(context, pb.ListTriggersResponse(triggers=found), _lines)


def _read(name: str) -> tuple[str, str]:
    """The text, and what messages call it."""
    from ynpd.sessions.errors import Refusal
    from ynpd.sessions.settings import TextFile
    from ynpd.sessions.text import valid_text

    file = TextFile.at(Path("/dev/stdin" if name == "-" else name))
    try:
        return file.read(), valid_text(file.name)
    except Refusal as refusal:
        raise ynp.InvalidArgument(refusal.cause, refusal.remedy) from refusal


def _lines(reply: pb.ListTriggersResponse) -> Iterator[str]:
    """A triggers file, with what has happened in its comments."""
    if not reply.triggers:
        yield "# No triggers."
    for number, trigger in enumerate(reply.triggers):
        fired = wording.count(trigger.times_fired, "time")
        history = f"Fired {fired}, last at {wording.moment(trigger.last_fired_time)}"
        if number:
            yield ""
        yield f"# {history if trigger.times_fired else 'Not fired'}."
        yield from (f"# {plain(line)}" for line in trigger.failure.splitlines())
        yield plain(trigger.event)
        yield from (f"    {plain(action)}" for action in trigger.actions)
