"""What `ynp record` prints of a recording that it has saved."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import typer

import ynp
from ynpd.cli import leads, terminal
from ynpd.cli.context import as_json, wants_json
from ynpd.cli.destination import Saved, saved_lines
from ynpd.cli.recipe import Recipe
from ynpd.cli.views import VIEW_OF_DATA, grid
from ynpd.cli.views.query import Query

_ROWS = 15


@dataclass(frozen=True, slots=True)
class Summary:
    """It is fetched while the source is there, and printed once that has been let go."""

    views: list[tuple[Any, Callable[[Any], Iterable[str]]]]  # each reply, with what words it
    closing: list[str]

    @classmethod
    def of(cls, source: ynp.Source, recipe: Recipe, saved: Saved) -> Self:
        views: list[tuple[Any, Callable[[Any], Iterable[str]]]] = []
        if recipe.has_times:
            views.append((source.grid(limit=_ROWS, no_idle=not recipe.traces), grid.lines))
        for name in recipe.by_agent:
            if name in VIEW_OF_DATA:
                view = import_module(f"ynpd.cli.views.{VIEW_OF_DATA[name]}")
                views.append((view.fetch(source, Query({}, limit=_ROWS)), view.lines))
        # Or such a snapshot would be told by the recorder's samples.
        is_agents = not recipe.has_times and saved.format == "ynp"
        coverage = views[0][0].coverage if is_agents else saved.coverage
        closing = [
            *(leads.hot_spots(views[0][0]) if recipe.sampling and not recipe.traces else ()),
            *(leads.contention(source) if recipe.sampling else ()),
            *leads.episodes(source),
            *saved_lines(saved.name, saved.format, coverage),
        ]
        return cls(views, closing)

    def print(self, context: typer.Context, data_on_stdout: bool) -> None:
        on_stderr = wants_json(context) or data_on_stdout
        if wants_json(context):
            terminal.say(as_json(self.views[0][0]))
        else:
            for place, (reply, lines) in enumerate(self.views):
                terminal.say(*[""] * bool(place), *lines(reply), err=on_stderr)
        terminal.say(*self.closing, err=on_stderr)
