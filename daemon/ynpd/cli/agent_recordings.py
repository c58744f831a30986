"""The part of `ynp record` that is about tracing, allocations, exceptions and probes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import ynp
from ynp import requests
from ynpd.cli import session_status, terminal
from ynpd.cli.views.query import Query

_VIEWS = {"alloc": "allocations", "exceptions": "exceptions", "probes": "probes"}


@dataclass(frozen=True, slots=True)
class AgentRecordings:
    names: tuple[str, ...]
    need_sampling: bool  # the options ask for it, or for probes that record only along with it

    @classmethod
    def asked_by(cls, items: Sequence[str], files: Mapping[str, str]) -> Self:
        from ynpd.server.options.parsing import parse_session_options
        from ynpd.sessions.agent import kinds, options, probe_rules

        given = parse_session_options(items, files)
        started = options.started_by(given)
        has_auto = probe_rules.AUTO in probe_rules.modes(given.get("probe_rules", ())).values()
        return cls(
            tuple(name for recording, name in kinds.NAMES.items() if recording in started),
            bool(given.get("sampling")) or (has_auto and kinds.TRACING not in started),
        )

    def first_for(self, format: str) -> str:
        """The first that the format can show. To learn of none afterwards would lose them all."""
        from ynpd.export.registry import check_format
        from ynpd.profile.errors import BadRequest

        refusals = []
        for name in self.names:
            try:
                check_format(format, requests.recording(name))
                return name
            except BadRequest as refusal:
                refusals.append(refusal)
        raise ynp.InvalidArgument(refusals[0].cause, refusals[0].remedy)

    def begin(
        self,
        session: ynp.Session,
        duration: float | str | None,
        clock: str | None,
        *,
        from_main: bool,
    ) -> None:
        """The options have started them. Start each again with what only the command knows."""
        pending = [each for each in session.info.recordings if each.HasField("pending_deadline")]
        if pending and not from_main:  # they all wait for the same load
            terminal.note(*session_status.notes(pending[:1]))
        for name in self.names:
            session.wait_started(name)
            if name == "tracing" and (from_main or clock or duration):
                session.start(name, duration=duration, clock=clock, from_main=from_main)
                session.wait_started(name)
                if from_main or clock:
                    session.clear(name)
            elif duration:
                session.start(name, duration=duration)
                session.wait_started(name)

    def views(
        self, source: ynp.Source, rows: int
    ) -> Iterable[tuple[Any, Callable[[Any], Iterable[str]]]]:
        """Each reply, with what prints it. Tracing has no view of its own."""
        for name in self.names:
            if name in _VIEWS:
                view = import_module(f"ynpd.cli.views.{_VIEWS[name]}")
                yield view.fetch(source, Query({}, limit=rows)), view.lines
