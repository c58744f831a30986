"""The flags that select a part of a source, declared once for every command that takes them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import typer

import ynp
from ynp import requests
from ynpd.cli import filtering, parameters

_UNSET: tuple[object, ...] = (None, False, (), [])
_FLAGS = {
    "start": "--from",
    "end": "--to",
    "hosts": "--host",
    "threads": "--thread",
    "states": "--state",
    "functions": "--function",
}


@dataclass(frozen=True, slots=True)
class Flags:
    clock: parameters.Clock = None
    start: parameters.From = None
    end: parameters.To = None
    hosts: parameters.Hosts = None
    threads: parameters.Threads = None
    states: parameters.States = None
    no_idle: parameters.NoIdle = False
    data: parameters.Data = None
    functions: parameters.Functions = None
    live: parameters.Live = False
    finished: parameters.Finished = False
    include: filtering.Include = None
    exclude: filtering.Exclude = None
    no_filters: filtering.NoFilters = False

    @property
    def given(self) -> list[str]:
        """The flags that were typed."""
        names = (field.name for field in fields(self) if getattr(self, field.name) not in _UNSET)
        return [_FLAGS.get(name, f"--{name.replace('_', '-')}") for name in names]

    def selectors(self, context: typer.Context) -> ynp.Selectors:
        chosen = ynp.Selectors(
            clock=self.clock,
            start=self.start,
            end=self.end,
            hosts=self.hosts or [],
            threads=self.threads or [],
            states=[state for listed in self.states or [] for state in listed.split(",")],
            no_idle=self.no_idle,
            data=self.data,
            functions=self.functions or [],
            live=None if self.live == self.finished else self.live,
            filters=filtering.rules(context, self.include, self.exclude, self.no_filters),
        )
        requests.selector(**chosen)  # wrong usage is reported before a daemon is looked for
        return chosen


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of Flags in place of the command's last parameter, `flags`."""
    *own, _ = inspect.signature(command).parameters.values()
    shared = inspect.signature(Flags).parameters

    @functools.wraps(command)
    def run(**values: Any) -> None:
        flags = Flags(**{name: values.pop(name) for name in shared})
        command(**values, flags=flags)

    declared = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
    return run
