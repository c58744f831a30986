"""How far the agent has got with one recording in one process."""

from dataclasses import dataclass

from ynp.v1 import session_pb2 as pb

STARTING = "The agent is starting."


@dataclass(frozen=True, slots=True)
class Progress:
    state: pb.RecordingState.ValueType = pb.RECORDING_STATE_STOPPED
    reason: str = ""  # why it is pending
    deadline_ns: int | None = None  # since the Unix epoch; None while there is no Python to load
    stopping: bool = False  # the agent has yet to confirm it, and to hand over the rest
    failure: str = ""
    probes: tuple[str, ...] = ()  # those that record
    loading_since: float | None = None  # on the monotonic clock, until the agent is loaded

    @property
    def running(self) -> bool:
        return self.state == pb.RECORDING_STATE_RUNNING

    @property
    def pending(self) -> bool:
        return self.state == pb.RECORDING_STATE_PENDING

    @property
    def settled(self) -> bool:
        return not (self.deadline_ns or self.stopping)
