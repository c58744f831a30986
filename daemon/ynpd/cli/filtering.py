"""The --include and --exclude flags, whose order among each other matters."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ynpd.cli import terminal

Include = Annotated[
    list[str] | None,
    typer.Option(
        "--include",
        metavar="PATTERNS",
        help="Show these modules or @sets in full. As the first rule: only these. Repeatable.",
    ),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude",
        metavar="PATTERNS",
        help="Collapse calls into these modules or @sets, such as @stdlib. Repeatable.",
    ),
]
NoFilters = Annotated[
    bool,
    typer.Option(
        "--no-filters", help="Show every frame: ignore the filters that are on by default."
    ),
]


class Command(TyperCommand):
    """Notes the order of the flags, which the parser forgets."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = (arg.partition("=")[0] for arg in args)
        ctx.meta["rules"] = [flag[2:] for flag in flags if flag in ("--include", "--exclude")]
        return super().parse_args(ctx, args)


def rules(
    context: typer.Context, include: list[str] | None, exclude: list[str] | None, no_filters: bool
) -> list[tuple[str, str]] | None:
    """The rules given, or else the sets that are switched on. None leaves the source's own."""
    values = {"include": list(include or ()), "exclude": list(exclude or ())}
    given = [(kind, values[kind].pop(0)) for kind in context.meta["rules"] if values[kind]]
    if given or no_filters:
        return given
    from ynp.filter_sets import expand, switched_on

    if sets := ",".join(f"@{name}" for name in switched_on() if expand(f"@{name}")):
        terminal.note(f"Collapsing {sets}; see `ynp filters`.")
        return [("exclude", sets)]
    return None
