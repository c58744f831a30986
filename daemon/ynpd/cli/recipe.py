"""What `ynp record` is to record, as its flags and options say, and how that is started."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import ynp
from ynp import requests
from ynp.v1.common_pb2 import CLOCK_GIL
from ynp.v1.session_pb2 import RECORDING_STATE_RUNNING
from ynpd.cli import session_status, terminal
from ynpd.cli.family import Family


@dataclass(frozen=True, slots=True)
class Sampling:
    """The flags. The clock is tracing's too."""

    rate: float | None
    clock: str | None
    blocking: bool
    tasks: bool


@dataclass(frozen=True, slots=True)
class Recipe:
    options: list[str]
    files: dict[str, str]
    children: bool
    by_agent: tuple[str, ...]  # the options start these
    tracing_clock: str | None
    sampling: Sampling | None
    samples_at_once: bool  # the options ask for it, or for probes that record only along with it

    @classmethod
    def of(cls, options: Sequence[str], files: Mapping[str, str], flags: Sampling) -> Self:
        from ynpd.server.options.parsing import parse_session_options
        from ynpd.sessions.agent import kinds, probe_rules
        from ynpd.sessions.agent.options import started_by

        given = parse_session_options(options, files)
        started = started_by(given)
        traces = kinds.TRACING in started
        has_auto = probe_rules.AUTO in probe_rules.modes(given.get("probe_rules", ())).values()
        at_once = bool(given.get("sampling")) or (has_auto and not traces)
        is_gil = requests.selector(clock=flags.clock).clock == CLOCK_GIL
        tracing_clock = flags.clock if traces and not is_gil else None
        is_flagged = flags.rate or flags.blocking or flags.tasks or flags.clock != tracing_clock
        return cls(
            list(options),
            dict(files),
            bool(given.get("children")),
            tuple(name for recording, name in kinds.NAMES.items() if recording in started),
            tracing_clock,
            flags if not started or at_once or is_flagged else None,
            at_once,
        )

    @property
    def recordings(self) -> tuple[str, ...]:
        return (*self.by_agent, "sampling") if self.sampling else self.by_agent

    @property
    def traces(self) -> bool:
        return "tracing" in self.by_agent

    @property
    def has_times(self) -> bool:
        return self.traces or self.sampling is not None

    def selectors_for(self, format: str) -> ynp.Selectors:
        """What to export. To learn afterwards that the format shows none of it would lose it."""
        if self.has_times or format == "ynp":
            return {}
        from ynpd.export.registry import check_format
        from ynpd.profile.errors import BadRequest

        refusals = []
        for name in self.by_agent:
            try:
                check_format(format, requests.recording(name))
                return {"data": name}
            except BadRequest as refusal:
                refusals.append(refusal)
        raise ynp.InvalidArgument(refusals[0].cause, refusals[0].remedy)

    def start_agent(
        self,
        session: ynp.Session,
        duration: float | str | None,
        *,
        from_main: bool = False,
        family: Family | None = None,
        advice: str = "",
    ) -> None:
        """The options have started them. Start each again with what only the command knows.

        `advice` is for a user whose process does not load the agent.
        """
        pending = [
            each
            for each in session.info.recordings
            if each.HasField("pending_deadline") and each.state != RECORDING_STATE_RUNNING
        ]
        if pending and not from_main:  # they all wait for the same load
            terminal.note(*session_status.notes(pending[:1]), *filter(None, [advice]))
        clock = self.tracing_clock
        for name in self.by_agent:
            if family:
                family.start(name, duration, clock if name == "tracing" else None)
                continue
            try:
                session.wait_started(name)
            except ynp.Unavailable:
                raise
            except ynp.Error as error:
                if not advice:
                    raise
                raise type(error)(error.cause, f"{error.remedy} {advice}".strip()) from None
            if name == "tracing" and (from_main or clock or duration):
                session.start(name, duration=duration, clock=clock, from_main=from_main)
                session.wait_started(name)
                if from_main or clock:
                    session.clear(name)
            elif duration:
                session.start(name, duration=duration)
                session.wait_started(name)

    def start_sampling(self, session: ynp.Session, duration: float | str | None) -> None:
        if flags := self.sampling:
            session.start(
                duration=duration,
                rate=flags.rate,
                clock=flags.clock,
                blocking=flags.blocking,
                tasks=flags.tasks,
            )

    def start_afresh(self, session: ynp.Session, duration: float | None) -> None:
        """Drop what the options have recorded: a host that was ready early must not weigh more."""
        for recording in self.recordings if self.samples_at_once else self.by_agent:
            session.wait_started(recording)
            session.clear(recording)
        self.start_agent(session, duration)
        self.start_sampling(session, duration)
