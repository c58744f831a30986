"""The handlers of ProfilerService. They only translate."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grpc import ServicerContext

from ynp.v1 import (
    common_pb2,
    library_pb2,
    process_pb2,
    service_pb2_grpc,
    session_pb2,
    trigger_pb2,
    view_pb2,
)
from ynpd.server.messages import dump_messages, session_message
from ynpd.server.options.parsing import parse_session_options
from ynpd.server.splitting import PART_BYTES, split, split_coverage
from ynpd.sessions.dumps import dump_family, dump_process
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.host import Host
from ynpd.sessions.settings import TextFile

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_MAX_NAME_LENGTH = 4095


class Service(service_pb2_grpc.ProfilerServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._registry = host.registry
        self._library = host.library
        self._sources = host.sources

    def ListProcesses(
        self, request: process_pb2.ListProcessesRequest, context: ServicerContext
    ) -> Iterator[process_pb2.ListProcessesResponse]:
        return split(process_pb2.ListProcessesResponse(), "processes", self._registry.processes())

    def Dump(
        self, request: process_pb2.DumpRequest, context: ServicerContext
    ) -> Iterator[process_pb2.DumpResponse]:
        asked = request.pid, request.blocking, self._host.defaults.share_cpu
        return dump_messages(dump_family(*asked) if request.children else [dump_process(*asked)])

    def Attach(
        self, request: session_pb2.AttachRequest, context: ServicerContext
    ) -> session_pb2.AttachResponse:
        session = self._registry.attach(
            request.pid,
            parse_session_options(request.options, request.files),
            shared=request.shared,
            while_watched=request.while_watched and not request.shared,
            wait=request.wait.ToNanoseconds() / 1e9,
        )
        if not request.shared and not context.is_active():  # nobody will learn its id
            self._registry.detach(session, discard=True)
        return session_pb2.AttachResponse(session=session_message(session.status()))

    def Detach(
        self, request: session_pb2.DetachRequest, context: ServicerContext
    ) -> session_pb2.DetachResponse:
        session = self._registry.get(request.session_id)
        snapshot = self._registry.detach(session, discard=request.discard)
        message = session_message(session.status())
        return session_pb2.DetachResponse(session=message, snapshot=snapshot)

    def ListSessions(
        self, request: session_pb2.ListSessionsRequest, context: ServicerContext
    ) -> Iterator[session_pb2.ListSessionsResponse]:
        sessions = (session_message(session.status()) for session in self._registry.sessions())
        return split(session_pb2.ListSessionsResponse(), "sessions", sessions)

    def GetSession(
        self, request: session_pb2.GetSessionRequest, context: ServicerContext
    ) -> session_pb2.GetSessionResponse:
        session = self._registry.get(request.session_id)
        return session_pb2.GetSessionResponse(session=session_message(session.status()))

    def WatchSession(
        self, request: session_pb2.WatchSessionRequest, context: ServicerContext
    ) -> Iterator[session_pb2.WatchSessionResponse]:
        session = self._registry.get(request.session_id)
        feed = session.watch()
        if context.add_callback(feed.close):  # false if the client has gone already
            with self._registry.keeper.watching(session):
                for status in feed:
                    yield session_pb2.WatchSessionResponse(session=session_message(status))

    def StartRecording(
        self, request: session_pb2.StartRecordingRequest, context: ServicerContext
    ) -> session_pb2.StartRecordingResponse:
        session = self._sampling_session(request.session_id, request.recording)
        session.start_sampling(request.sampling)
        return session_pb2.StartRecordingResponse(session=session_message(session.status()))

    def StopRecording(
        self, request: session_pb2.StopRecordingRequest, context: ServicerContext
    ) -> session_pb2.StopRecordingResponse:
        session = self._sampling_session(request.session_id, request.recording)
        session.stop_sampling()
        return session_pb2.StopRecordingResponse(session=session_message(session.status()))

    def ClearRecording(
        self, request: session_pb2.ClearRecordingRequest, context: ServicerContext
    ) -> session_pb2.ClearRecordingResponse:
        session = self._sampling_session(request.session_id, request.recording)
        session.clear_sampling()
        return session_pb2.ClearRecordingResponse(session=session_message(session.status()))

    def SetTriggers(
        self, request: trigger_pb2.SetTriggersRequest, context: ServicerContext
    ) -> trigger_pb2.SetTriggersResponse:
        session = self._registry.get(request.session_id)
        file = TextFile(request.text, request.name[:_MAX_NAME_LENGTH] or "triggers")
        self._registry.configure(session, {"triggers": file})
        return trigger_pb2.SetTriggersResponse(triggers=self._host.automation.triggers(session))

    def ListTriggers(
        self, request: trigger_pb2.ListTriggersRequest, context: ServicerContext
    ) -> trigger_pb2.ListTriggersResponse:
        session = self._registry.get(request.session_id)
        return trigger_pb2.ListTriggersResponse(triggers=self._host.automation.triggers(session))

    def Capture(
        self, request: session_pb2.CaptureRequest, context: ServicerContext
    ) -> session_pb2.CaptureResponse:
        snapshot = self._registry.get(request.session_id).capture()
        return session_pb2.CaptureResponse(snapshot=snapshot)

    def ListSnapshots(
        self, request: library_pb2.ListSnapshotsRequest, context: ServicerContext
    ) -> Iterator[library_pb2.ListSnapshotsResponse]:
        return split(library_pb2.ListSnapshotsResponse(), "snapshots", self._library.snapshots())

    def DownloadSnapshot(
        self, request: library_pb2.DownloadSnapshotRequest, context: ServicerContext
    ) -> Iterator[library_pb2.DownloadSnapshotResponse]:
        for data in self._library.download(request.snapshot_id, PART_BYTES):
            yield library_pb2.DownloadSnapshotResponse(data=data)

    def GetGrid(
        self, request: view_pb2.GetGridRequest, context: ServicerContext
    ) -> Iterator[view_pb2.GetGridResponse]:
        from ynpd.analysis.grid import grid

        whole = grid(self._sources.select(request.source, request.selector), request.limit)
        *earlier, last = split_coverage(whole.coverage)
        yield from (view_pb2.GetGridResponse(coverage=part) for part in earlier)
        head = view_pb2.GetGridResponse(coverage=last, total_rows=whole.total_rows)
        yield from split(head, "rows", whole.rows)

    def Export(
        self, request: view_pb2.ExportRequest, context: ServicerContext
    ) -> Iterator[view_pb2.ExportResponse]:
        from ynpd.export.registry import export

        selection = self._sources.select(request.source, request.selector)
        pieces = export(selection, request.format)
        first, *later = split_coverage(selection.coverage)
        yield view_pb2.ExportResponse(coverage=first, data=next(pieces, b""))
        yield from (view_pb2.ExportResponse(coverage=part) for part in later)
        for data in pieces:
            yield view_pb2.ExportResponse(data=data)

    def _sampling_session(
        self, session_id: str, recording: common_pb2.Recording.ValueType
    ) -> "Session":
        if recording != common_pb2.RECORDING_SAMPLING:
            cause = "The request names no recording that this daemon has."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Name sampling.")
        return self._registry.get(session_id)
