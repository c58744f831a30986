"""Keeps the agent in one process doing what is wished, and out of it while nothing is."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ynp.v1 import session_pb2 as pb
from ynp_attach.target import Target
from ynpd.sessions.agent import options, probe_rules
from ynpd.sessions.agent.claims import Claims
from ynpd.sessions.agent.kinds import NAMES, PROBES, TRACING, Recording
from ynpd.sessions.agent.progress import Progress
from ynpd.sessions.agent.wishes import Wish
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.holdings import Holdings
from ynpd.sessions.session_record import SessionRecord
from ynpd.sessions.settings import SessionSettings

if TYPE_CHECKING:
    from ynp_attach.agent.records import Plan
    from ynpd.sessions.agent.run import AgentRun

_log = logging.getLogger(__name__)

_WIND_UP_SECONDS = 0.5
_NO_PYTHON = Progress(pb.RECORDING_STATE_PENDING, "No Python is running in the process yet.")


class AgentRecorder:
    """Any thread may read it, wait on it and call `interrupt`. Only the session's own changes it.

    Changes take effect at the next `tend`. The mappings are replaced, never changed.
    """

    def __init__(
        self,
        record: SessionRecord,
        holdings: Holdings,
        claims: Claims,
        is_sampling: Callable[[], bool],
        wake: Callable[[], None],
    ) -> None:
        self.wishes: Mapping[Recording, Wish] = {
            each: wish.resumed() for each, wish in record.wishes.items()
        }
        self.last_wishes = self.wishes
        self.failures: Mapping[Recording, Refusal] = {
            each: Refusal(Reason.WRONG_STATE, *text.partition("\n")[::2])
            for each, text in record.failures.items()
        }
        self.pid = record.origin.pid
        self._claim = record.origin.pid, record.origin.birth, record.origin.id
        self._is_child = bool(record.origin.parent_id)
        self._holdings = holdings
        self._claims = claims
        self._is_sampling = is_sampling
        self._wake = wake
        self._target: Target | None = None
        self._run: AgentRun | None = None
        self._changed = threading.Condition()
        self.configure(record.settings)
        self.progress: Mapping[Recording, Progress]
        self.progress = {each: self._progress(each, None) for each in NAMES}

    @property
    def at_work(self) -> bool:
        return self._run is not None

    @property
    def period(self) -> float | None:
        """The seconds until `tend` is due, if it is."""
        now_ns = time.monotonic_ns()
        periods = [(wish.end_ns - now_ns) / 1e9 for wish in self.wishes.values() if wish.end_ns]
        return min([*periods, self._run.period] if self._run else periods, default=None)

    def use(self, target: Target | None) -> None:
        """Go on in this Python, or wait while there is none."""
        if not target and self._run:
            self._retire()
            self.wishes = {each: wish.resumed() for each, wish in self.wishes.items()}
        self._target = target

    def configure(self, settings: SessionSettings) -> None:
        self._settings = settings
        for recording in self.wishes:
            no_probe = recording == PROBES and not probe_rules.enable_any(settings.probe_rules)
            if no_probe or options.disabled_by(settings, recording):
                self.want(recording, None)

    def want(self, recording: Recording, wish: Wish | None) -> None:
        """Start, go on with new settings, or with None, stop."""
        self.wishes = {each: it for each, it in self.wishes.items() if each != recording}
        if wish and not options.disabled_by(self._settings, recording):
            self.wishes = {**self.wishes, recording: wish}
            self.last_wishes = {**self.last_wishes, recording: wish}
            self.failures = {each: it for each, it in self.failures.items() if each != recording}

    def clear(self, recording: Recording) -> None:
        self.flush()
        self._holdings.clear(recording)
        self._guarded(lambda run: run.cleared(recording))

    def flush(self) -> None:
        self._guarded(lambda run: run.drain())

    def tend(self) -> None:
        for recording, wish in self.wishes.items():
            if wish.end_ns and wish.end_ns <= time.monotonic_ns():
                self.want(recording, None)
        plans = self._plans()
        if plans and not self._run and self._target and self._target.current():
            self._load(self._target, plans)
        self._guarded(lambda run: self._fail(run.tend(plans)))
        plans = self._plans()
        if self._run and self._run.idle and not plans:
            self._retire(wind_up=False)
        self._publish(plans)

    def interrupt(self) -> None:
        """Leave the target alone from now on, even if the session's thread is stuck."""
        if run := self._run:
            run.dismiss()
            self._claims.release(*self._claim)

    def conclude(self) -> None:
        """The session is over, and nobody need wait any longer."""
        with self._changed:
            self.progress = {each: Progress(failure=self._last_word(each)) for each in NAMES}
            self._changed.notify_all()

    def settle(
        self,
        recordings: Collection[Recording],
        deadline: float,
        is_excused: Callable[[Progress], bool],
    ) -> None:
        """Wait until each of these is answered by the agent or excused, or for a monotonic time."""
        with self._changed:
            self._changed.wait_for(
                lambda: all(
                    self.progress[each].settled or is_excused(self.progress[each])
                    for each in recordings
                ),
                deadline - time.monotonic(),
            )

    def _last_word(self, recording: Recording) -> str:
        progress, wish = self.progress[recording], self.wishes.get(recording)
        # A child that is gone in a moment is no failure of its family's.
        if wish and not wish.begun_ns and progress.pending and not self._is_child:
            return "The session ended while this was still pending, so nothing was recorded."
        return progress.failure

    def _plans(self) -> dict[Recording, "Plan"]:
        wishes = {each: wish for each, wish in self.wishes.items() if each not in self.failures}
        probes: tuple[str, ...] = ()
        if PROBES in wishes:
            profiling = self._is_sampling() or TRACING in wishes
            probes = probe_rules.active(self._settings.probe_rules, profiling)
            if not probes:
                del wishes[PROBES]
        if not wishes or not self._target:
            return {}
        from ynpd.sessions.agent.plans import plan

        return {each: plan(each, wish, self._settings, probes) for each, wish in wishes.items()}

    def _load(self, target: Target, plans: Collection[Recording]) -> None:
        try:
            from ynpd.sessions.agent.run import AgentRun

            self._claims.take(*self._claim)
            self._run = AgentRun(target, self._holdings, self._settings, self._wake)
        except Exception as error:
            self._claims.release(*self._claim)
            self._fail(dict.fromkeys(plans, error))

    def _guarded(self, work: Callable[["AgentRun"], None]) -> None:
        """What goes wrong with the agent ends its recordings, and no others."""
        if run := self._run:
            try:
                work(run)
            except Exception as error:
                self._fail(dict.fromkeys(self._plans(), error))
                self._retire(wind_up=False)
                self._wake()

    def _fail(self, errors: Mapping[Recording, Exception]) -> None:
        # After an exit or an exec, what happens next is for the session to say.
        if errors and self._target and self._target.current():
            self.failures = {**self.failures, **{each: _refusal(e) for each, e in errors.items()}}
            for recording in () if self._settings.children else errors:  # or they still want it
                self.want(recording, None)

    def _retire(self, wind_up: bool = True) -> None:
        if run := self._run:
            try:
                if wind_up and self._target and self._target.current():
                    run.wind_up(_WIND_UP_SECONDS)
                run.close()
            except Exception:
                _log.exception("The last of the agent's data could not be taken")
            self._run = None
            self._claims.release(*self._claim)

    def _publish(self, plans: Mapping[Recording, "Plan"]) -> None:
        progress = {each: self._progress(each, plans.get(each)) for each in NAMES}
        for recording, wish in self.wishes.items():
            # A wrapper never loads the agent, but its later children count from now.
            waits = progress[recording].pending and (self._target or not self._settings.children)
            if not wish.begun_ns and not waits:
                self.wishes = {
                    **self.wishes,
                    recording: replace(wish, begun_ns=time.monotonic_ns()),
                }
        with self._changed:
            self.progress = progress
            self._changed.notify_all()

    def _progress(self, recording: Recording, plan: "Plan | None") -> Progress:
        progress = self._run.progress(recording, plan) if self._run else Progress()
        if failure := self.failures.get(recording):
            return Progress(failure=str(failure))
        if recording not in self.wishes or (plan and self._run):
            return progress
        if plan or not self._target:
            return _NO_PYTHON
        return replace(progress, state=pb.RECORDING_STATE_RUNNING)  # its probes are all on auto


def _refusal(error: Exception) -> Refusal:
    try:
        with refusing_attach_errors():
            raise error
    except Refusal as refusal:
        return refusal
    except Exception:
        _log.exception("The agent's recording failed")
        cause = f"The daemon failed: {error!r}"
        return Refusal(Reason.WRONG_STATE, cause, "This is a bug. Please report it.")
