"""One stay of the agent in one program, from its loading to its dismissal."""

import time
from collections.abc import Callable, Mapping
from concurrent import futures
from dataclasses import dataclass

from ynp.v1 import session_pb2 as pb
from ynp_attach.agent.link import Link
from ynp_attach.agent.loader import Loading
from ynp_attach.agent.records import Plan, ProbesPlan, TracingPlan
from ynp_attach.errors import AttachError
from ynp_attach.target import Target
from ynpd.sessions.agent.kinds import Recording
from ynpd.sessions.agent.plans import KINDS
from ynpd.sessions.agent.progress import STARTING, Progress
from ynpd.sessions.agent_intake import AgentIntake
from ynpd.sessions.holdings import Holdings
from ynpd.sessions.settings import SessionSettings

_LOAD_POLL_SECONDS = 0.005, 0.05  # at first and at most: a target that has woken waits for us
_USUAL_SECONDS = 1.0  # a start that takes no longer needs no explaining
_DRAIN_PERIOD_SECONDS = 0.25
_STOP_PATIENCE_SECONDS = 2.0
_EXIT_PATIENCE_SECONDS = 10.0
_ANSWER_DELAY_NS = 200_000_000  # the longest that the link takes to notice an answer
_NO_GIL = "The agent is loaded, and waits for the GIL."


@dataclass(frozen=True, slots=True)
class _Deadline:
    monotonic: float
    time_ns: int

    @classmethod
    def after(cls, seconds: float) -> "_Deadline":
        return cls(time.monotonic() + seconds, time.time_ns() + round(seconds * 1e9))

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self.monotonic


@dataclass(frozen=True, slots=True)
class _Request:
    plan: Plan | None  # None stops
    answer: futures.Future[str]
    asked_ns: int
    deadline: _Deadline


class AgentRun:
    """Only `dismiss` may be called from another thread, and only `wind_up` waits for the target.

    A recording has one request under way at most. To change its plan it is stopped, drained and
    started, so that nothing is booked under a plan that it was not recorded with.
    """

    def __init__(
        self,
        target: Target,
        holdings: Holdings,
        settings: SessionSettings,
        wake: Callable[[], None],
    ) -> None:
        self._pid = target.process.pid
        self._patience = patience = settings.agent_timeout
        self._wake = wake
        self._intake = AgentIntake(holdings)
        self._link: Link | None = None
        self._running: dict[Recording, Plan] = {}
        self._requests: dict[Recording, _Request] = {}
        self._born = self._drained = time.monotonic()
        self._load_deadline = _Deadline.after(patience)
        self._exit_deadline: _Deadline | None = None
        self._loading = Loading(target, patience, settings.agent_trust_seccomp)

    @property
    def period(self) -> float:
        """How soon `tend` is due again."""
        if self._link:
            return _DRAIN_PERIOD_SECONDS
        least, most = _LOAD_POLL_SECONDS
        return min(max(self._age / 50, least), most)

    @property
    def _age(self) -> float:
        return time.monotonic() - self._born

    @property
    def idle(self) -> bool:
        """Whether all that ran has stopped, or has had its time to."""
        return all(self._overdue_stop(each) for each in self._running)

    def tend(self, wanted: Mapping[Recording, Plan]) -> dict[Recording, AttachError]:
        """Take a step towards these plans, and return those that have failed.

        Raises AttachError if the agent cannot be loaded, or has left.
        """
        link = self._link = self._link or self._loading.poll()
        if not link:
            return {}
        failures = self._take_answers()
        if link.failure:
            if wanted and self._running and self._awaits_exit(link):
                return failures
            raise link.failure
        for recording in KINDS:
            plan = None if recording in failures else wanted.get(recording)
            request = self._requests.get(recording)
            if request and plan and self._too_late(request):
                failures[recording] = AttachError(
                    f"The agent in process {self._pid} got no turn at the GIL"
                    f" in {self._patience:g} s.",
                    f"`ynp dump {self._pid}` shows who holds it. Start again once that is done.",
                )
            elif not request and plan != self._running.get(recording):
                self._ask(link, recording, None if recording in self._running else plan)
        if time.monotonic() - self._drained >= _DRAIN_PERIOD_SECONDS:
            self.drain()
        return failures

    def progress(self, recording: Recording, plan: Plan | None) -> Progress:
        request = self._requests.get(recording)
        if not plan:
            return Progress(stopping=recording in self._running)
        if not request and self._running.get(recording) == plan:
            names = plan.names if isinstance(plan, ProbesPlan) else ()
            return Progress(pb.RECORDING_STATE_RUNNING, probes=names)
        deadline = request.deadline if request else self._load_deadline
        if deadline.monotonic - time.monotonic() > self._patience - _USUAL_SECONDS:
            reason = STARTING
        else:
            reason = (
                _NO_GIL if self._link else f"The agent cannot load yet: {self._loading.reason}."
            )
        since = None if self._link else self._born
        return Progress(pb.RECORDING_STATE_PENDING, reason, deadline.time_ns, loading_since=since)

    def drain(self) -> None:
        """While a start is unanswered, what it records has no place yet, and stays in the agent."""
        if self._link and not any(request.plan for request in self._requests.values()):
            self._intake.add(self._link.drain(), tuple(self._running))
            self._drained = time.monotonic()

    def cleared(self, recording: Recording) -> None:
        """A function that stayed dropped would be missing from the new data, with no mark."""
        plan = self._running.get(recording)
        if self._link and isinstance(plan, TracingPlan) and plan.adaptive:
            self._link.call("tracing", "undrop")

    def wind_up(self, seconds: float) -> None:
        """Stop everything, which books the calls that are under way, and wait so long for that."""
        if link := self._link:
            stops = [link.stop(KINDS[each]) for each in {*self._running, *self._requests}]
            futures.wait(stops, seconds)

    def close(self) -> None:
        """Take the rest, which works after the process has died or called exec too."""
        try:
            self._take_answers()
            self._requests.clear()
            self.drain()
        finally:
            self.dismiss()

    def dismiss(self) -> None:
        if self._link:
            self._link.close()
        else:
            self._loading.cancel()

    def _ask(self, link: Link, recording: Recording, plan: Plan | None) -> None:
        if plan and self._running:
            self.drain()  # the last chance until the answer, which may be long in coming
        kind, asked_ns = KINDS[recording], time.time_ns()
        answer = link.start(kind, plan) if plan else link.stop(kind)
        self._requests[recording] = _Request(
            plan, answer, asked_ns, _Deadline.after(self._patience)
        )
        answer.add_done_callback(lambda _: self._wake())

    def _take_answers(self) -> dict[Recording, AttachError]:
        answered = {each: r for each, r in self._requests.items() if r.answer.done()}
        failures, stopped = {}, []
        for recording, request in answered.items():
            error = request.answer.exception()
            if not request.plan:
                stopped.append(recording)
                continue
            del self._requests[recording]
            if isinstance(error, AttachError):
                failures[recording] = error
            else:
                self._running[recording] = request.plan
                began_ns = max(request.asked_ns, time.time_ns() - _ANSWER_DELAY_NS)
                self._intake.began(recording, request.plan, began_ns)
        if stopped and not any(request.plan for request in self._requests.values()):
            self.drain()
            for recording in stopped:
                del self._requests[recording], self._running[recording]
        return failures

    def _awaits_exit(self, link: Link) -> bool:
        """The agent leaves as the interpreter shuts down. If the exit follows, all is well."""
        if link.is_exiting and not self._exit_deadline:
            self._exit_deadline = _Deadline.after(_EXIT_PATIENCE_SECONDS)
        return bool(self._exit_deadline and not self._exit_deadline.passed)

    def _too_late(self, request: _Request) -> bool:
        return request.deadline.passed and not request.answer.done()

    def _overdue_stop(self, recording: Recording) -> bool:
        request = self._requests.get(recording)
        return bool(request and time.time_ns() - request.asked_ns > _STOP_PATIENCE_SECONDS * 1e9)
