"""The handle on a session: the daemon's attachment to one process."""

from collections.abc import Collection, Generator, Iterable
from contextlib import closing
from datetime import datetime, timedelta
from typing import Self

from google.protobuf.timestamp_pb2 import Timestamp

from ynp import requests
from ynp.connection import Connection
from ynp.errors import Error, Unavailable
from ynp.sources import Snapshot, Source
from ynp.v1 import common_pb2, telemetry_pb2, trigger_pb2
from ynp.v1 import session_pb2 as pb

_BY_AGENT = (
    common_pb2.RECORDING_TRACING,
    common_pb2.RECORDING_ALLOC,
    common_pb2.RECORDING_EXCEPTIONS,
    common_pb2.RECORDING_PROBES,
)


class Session(Source):
    """A session. `info` is its state as of the last call. Leaving a `with` block detaches."""

    def __init__(self, connection: Connection, info: pb.Session) -> None:
        super().__init__(connection, info.id)
        self.info = info
        self._captured: list[pb.RecordingStatus] | None = None
        self._detached = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._detached or failure is Unavailable:
            return
        try:
            self.detach(discard=self._captured == self._profiled())
        except Error:
            if failure is None:  # or it would hide what ended the block
                raise

    def status(self) -> pb.Session:
        """Ask the daemon for the session's state."""
        link = self._connection
        self.info = link.call(
            link.stub.GetSession, pb.GetSessionRequest(session_id=self.id)
        ).session
        return self.info

    def renew(self) -> pb.Session:
        """Like `status`, but it counts as watching: a `while_watched` session gets more time."""
        link = self._connection
        request = pb.WatchSessionRequest(session_id=self.id)
        with closing(link.stream(link.stub.WatchSession, request)) as changes:
            self.info = next((change.session for change in changes), self.info)
        return self.info

    def start(
        self,
        recording: str = "sampling",
        *,
        duration: float | timedelta | str | None = None,
        rate: float | None = None,
        clock: str | None = None,
        blocking: bool | None = None,
        tasks: bool | None = None,
        mode: str | None = None,
        adaptive: bool | None = None,
        no_inlining: bool | None = None,
        concrete_classes: bool | None = None,
        from_main: bool = False,
        each: int | None = None,
        size_limit: int | None = None,
        count_only: bool | None = None,
        probes: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Start a recording, which adds to what it holds.

        A setting left out stays as it was for sampling, and else comes from the session's options.
        `rate`, `blocking` and `tasks` are for sampling; `mode` ("dynamic" or "full"), `adaptive`,
        `no_inlining` and `concrete_classes` for tracing; `clock` for both; `each`, `size_limit` and
        `count_only` for alloc. `probes` has rules such as `("on", "sql")`. A recording of the
        agent's may still be pending when this returns: see `wait_started`. With `from_main`,
        tracing waits for the first line of a program that has not reached it yet.
        """
        link = self._connection
        kind = requests.recording(recording)
        traces, by_agent = kind == common_pb2.RECORDING_TRACING, kind in _BY_AGENT
        request = pb.StartRecordingRequest(
            session_id=self.id,
            recording=kind,
            sampling=requests.sampling(
                None if by_agent else duration, rate, None if traces else clock, blocking, tasks
            ),
            duration=requests.length(duration) if by_agent else None,
        )
        for field, settings in {
            "tracing": requests.tracing(
                mode, clock if traces else None, adaptive, no_inlining, concrete_classes, from_main
            ),
            "alloc": requests.alloc(each, size_limit, count_only),
            "probes": requests.probes(probes),
        }.items():
            if settings.ListFields():
                getattr(request, field).CopyFrom(settings)
        self.info = link.call(link.stub.StartRecording, request).session

    def stop(self, recording: str = "sampling") -> None:
        """Stop a recording, and keep what it holds."""
        link = self._connection
        kind = requests.recording(recording)
        request = pb.StopRecordingRequest(session_id=self.id, recording=kind)
        self.info = link.call(link.stub.StopRecording, request).session

    def clear(self, recording: str = "sampling") -> None:
        """Forget what a recording holds. If it is running, it goes on."""
        link = self._connection
        kind = requests.recording(recording)
        request = pb.ClearRecordingRequest(session_id=self.id, recording=kind)
        self.info = link.call(link.stub.ClearRecording, request).session

    def wait(self, recording: str = "sampling") -> None:
        """Wait until a recording stops: at its duration, at the target's exit, or on request.

        Raises `Error` if a failure stopped it. What it recorded until then can still be read.
        """
        self._wait_while(recording, (pb.RECORDING_STATE_RUNNING, pb.RECORDING_STATE_PENDING))

    def wait_started(self, recording: str) -> None:
        """Wait until a recording is no longer pending. Raises `Error` if it could not begin."""
        self._wait_while(recording, (pb.RECORDING_STATE_PENDING,))

    def _wait_while(self, recording: str, states: Collection[int]) -> None:
        link = self._connection
        kind = requests.recording(recording)
        request = pb.WatchSessionRequest(session_id=self.id)
        with closing(link.watch(link.stub.WatchSession, request)) as changes:
            for change in changes:
                self.info = change.session
                found = (each for each in self.info.recordings if each.recording == kind)
                status = next(found, pb.RecordingStatus())
                if status.state in states:
                    continue
                if status.failure:
                    cause, _, remedy = status.failure.partition("\n")
                    raise Error(cause, remedy)
                return

    def sample(
        self,
        duration: float | timedelta | str,
        *,
        rate: float | None = None,
        clock: str | None = None,
        blocking: bool | None = None,
        tasks: bool | None = None,
    ) -> None:
        """Sample for this long, or until the target exits, and return when that is done."""
        self.start(duration=duration, rate=rate, clock=clock, blocking=blocking, tasks=tasks)
        self.wait()

    def follow_telemetry(
        self, after: datetime | Timestamp | None = None
    ) -> Generator[telemetry_pb2.WatchTelemetryResponse, None, None]:
        """Yield the readings later than `after`, or all that are held, and then new ones.

        Each reading comes once. It ends with the session, and outlasts a connection that is lost
        for less than the client's timeout. `missed` in a reply says that readings are missing.
        """
        link = self._connection
        request = telemetry_pb2.WatchTelemetryRequest(session_id=self.id)
        if isinstance(after, datetime):
            request.after.FromDatetime(after.astimezone())
        elif after is not None:
            request.after.CopyFrom(after)
        with closing(link.watch(link.stub.WatchTelemetry, request, reconnect=True)) as replies:
            for reply in replies:
                if reply.points:
                    request.after.CopyFrom(reply.points[-1].time)  # where a new call resumes
                    yield reply

    def set_triggers(self, text: str, *, name: str = "triggers") -> list[trigger_pb2.Trigger]:
        """Replace the triggers with those in the text of a triggers file, which errors call `name`.

        Empty text removes them. After an error the earlier ones stay.
        """
        link = self._connection
        request = trigger_pb2.SetTriggersRequest(session_id=self.id, text=text, name=name)
        return list(link.call(link.stub.SetTriggers, request).triggers)

    def triggers(self) -> list[trigger_pb2.Trigger]:
        """The triggers, each with how often it has fired and what failed."""
        link = self._connection
        request = trigger_pb2.ListTriggersRequest(session_id=self.id)
        return list(link.call(link.stub.ListTriggers, request).triggers)

    def capture(self, *, memory: bool = False, dict_keys: bool = False) -> Snapshot:
        """Save what the session holds as a snapshot in the daemon's folder.

        `memory` adds the heap of its process, which stands still for up to `max_pause`. With it,
        `dict_keys` keeps the keys of dicts, which may be secret.
        """
        link = self._connection
        before = self._profiled()
        request = pb.CaptureRequest(session_id=self.id, memory=memory, dict_keys=dict_keys)
        reply = link.call(link.stub.Capture, request, link.bulk_timeout)
        self._captured = before
        return Snapshot(link, reply.snapshot)

    def detach(self, *, discard: bool = False) -> Snapshot | None:
        """End the session. Returns the snapshot of what was profiled, if one was saved."""
        link = self._connection
        request = pb.DetachRequest(session_id=self.id, discard=discard)
        reply = link.call(link.stub.Detach, request, link.bulk_timeout)
        self.info = reply.session
        self._detached = True
        return Snapshot(link, reply.snapshot) if reply.HasField("snapshot") else None

    def _profiled(self) -> list[pb.RecordingStatus]:
        """The recordings that somebody started. The others grow all the time."""
        always_on = common_pb2.RECORDING_RECORDER, common_pb2.RECORDING_TELEMETRY
        return [each for each in self.status().recordings if each.recording not in always_on]
