"""`ynp filters`: lists the named filter sets, and switches them on and off."""

import json
from typing import Annotated

import typer

import ynp
from ynpd.cli import terminal
from ynpd.cli.context import wants_json
from ynpd.cli.tables import Column, table

_COLUMNS = (Column("SET"), Column("STATE"), Column("PATTERNS", cut="end"))


def filters(
    context: typer.Context,
    state: Annotated[str | None, typer.Argument(metavar="[on|off]")] = None,
    names: Annotated[list[str] | None, typer.Argument(metavar="[SET]...")] = None,
) -> None:
    """List the filter sets, or switch some on or off.

    Views and exports collapse the sets that are on, unless they are given rules of their own.
    """
    from ynp import filter_sets

    if state is not None:
        if state.lower() not in ("on", "off") or not names:
            raise ynp.InvalidArgument("Say on or off, and which sets.", "`ynp filters on @stdlib`")
        filter_sets.switch(names, on=state.lower() == "on")
    on, own = filter_sets.switched_on(), filter_sets.read_sets()
    names = [*filter_sets.BUILT_IN, *own]
    if wants_json(context):
        sets = [{"name": f"@{n}", "on": n in on, "patterns": own.get(n, [])} for n in names]
        terminal.say(json.dumps({"sets": sets}, indent=2))
        return
    texts = {name: f"({meaning})" for name, meaning in filter_sets.BUILT_IN.items()}
    texts |= {name: ", ".join(patterns) for name, patterns in own.items()}
    rows = [(f"@{name}", "on" if name in on else "off", texts[name]) for name in names]
    path = terminal.plain(str(filter_sets.sets_path()))
    terminal.say(*table(_COLUMNS, rows), "", f"Your own sets go in {path}.")
