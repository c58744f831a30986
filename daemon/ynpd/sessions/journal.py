"""Words the events of a session's life for its log."""

import shlex
from collections.abc import Mapping

from ynp.v1 import common_pb2
from ynpd.sessions.agent.kinds import TITLES, Recording
from ynpd.sessions.agent.progress import STARTING, Progress
from ynpd.sessions.logs import SessionLog
from ynpd.sessions.sampling_plan import SamplingState
from ynpd.sessions.session_record import Ending, Origin
from ynpd.sessions.text import joined_lines


class Journal:
    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self._sampling = SamplingState()
        self._telemetry = True, ""
        self._agent = dict.fromkeys(TITLES, Progress())
        self._reasons: dict[Recording, set[str]] = {}  # those told of the wait that is going on

    def attached(self, origin: Origin, process: common_pb2.Process) -> None:
        why = f", by the rule {origin.rule}" if origin.rule else ""
        why += f", as a child of {origin.parent_id}" if origin.parent_id else ""
        self._log.info(f"Session {origin.id} attached to {origin.pid}{why}: {_program(process)}")

    def replaced(self, process: common_pb2.Process) -> None:
        self._log.info(f"The process called exec: {_program(process)}")

    def sampling(self, state: SamplingState) -> None:
        """Log what has changed since the last call, if anything has."""
        before, self._sampling = self._sampling, state
        plan = state.plan
        if state.running and state != before:
            duration = f", for {plan.duration_ns / 1e9:g} s" if plan.duration_ns else ""
            blocking = ", blocking" if plan.blocking else ""
            tasks = ", with tasks" if plan.tasks else ""
            self._log.info(f"Sampling started at {plan.rate_hz:g} Hz{blocking}{tasks}{duration}.")
        elif state.failure and state != before:
            self._log.error(f"Sampling failed. {joined_lines(state.failure)}")
        elif before.running and not state.running:
            self._log.info("Sampling stopped.")

    def telemetry(self, running: bool, failure: str) -> None:
        before, self._telemetry = self._telemetry, (running, failure)
        if failure and self._telemetry != before:
            self._log.error(f"The recorder failed. {joined_lines(failure)}")
        elif running != before[0]:
            self._log.info(f"Telemetry {'started' if running else 'stopped'}.")

    def agent(self, progress: Mapping[Recording, Progress]) -> None:
        for recording, now in progress.items():
            before, title = self._agent[recording], TITLES[recording]
            if now.stopping:
                continue
            self._agent[recording] = now
            told = self._reasons.pop(recording, {STARTING})
            if now.pending:
                self._reasons[recording] = told | {now.reason}
            if now.failure and now.failure != before.failure:
                self._log.error(f"{title} failed. {joined_lines(now.failure)}")
            elif now.pending and now.deadline_ns and now.reason not in told:
                self._log.info(f"{title} is pending. {now.reason}")
            elif now.running and now != before:
                names = f": {', '.join(now.probes)}" if now.probes else ""
                self._log.info(f"{title} {'changed' if before.running else 'started'}{names}.")
            elif (before.running or before.deadline_ns) and not (now.running or now.pending):
                self._log.info(f"{title} stopped.")

    def ended(self, ending: Ending) -> None:
        self._log.info(f"The session ended: {ending.reason}.")


def _program(process: common_pb2.Process) -> str:
    python = f"Python {process.python_version}" if process.python_version else "not Python"
    return f"{shlex.join(process.command)} ({python})"
