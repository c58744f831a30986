"""The handlers of ProfilerService. They only translate."""

import threading
from collections.abc import Iterator

from grpc import ServicerContext

from ynp.v1 import (
    analysis_pb2,
    common_pb2,
    episode_pb2,
    library_pb2,
    process_pb2,
    service_pb2_grpc,
    session_pb2,
    telemetry_pb2,
    timeline_pb2,
    trigger_pb2,
    view_pb2,
)
from ynpd.server.messages import dump_messages, session_message
from ynpd.server.options.parsing import parse_session_options
from ynpd.server.splitting import PART_BYTES, split, split_coverage, split_view
from ynpd.sessions.dumps import dump_family, dump_process
from ynpd.sessions.host import Host
from ynpd.sessions.settings import TextFile

_MAX_NAME_LENGTH = 4095
_THREAD_DATA = {common_pb2.RECORDING_RECORDER, common_pb2.RECORDING_SAMPLING}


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
        if request.children:
            return dump_messages(dump_family(*asked, locals=request.locals, tasks=request.tasks))
        return dump_messages([dump_process(*asked, locals=request.locals, tasks=request.tasks)])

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
        session = self._registry.get(request.session_id)
        session.start_recording(request.recording, request.sampling)
        return session_pb2.StartRecordingResponse(session=session_message(session.status()))

    def StopRecording(
        self, request: session_pb2.StopRecordingRequest, context: ServicerContext
    ) -> session_pb2.StopRecordingResponse:
        session = self._registry.get(request.session_id)
        session.stop_recording(request.recording)
        return session_pb2.StopRecordingResponse(session=session_message(session.status()))

    def ClearRecording(
        self, request: session_pb2.ClearRecordingRequest, context: ServicerContext
    ) -> session_pb2.ClearRecordingResponse:
        session = self._registry.get(request.session_id)
        session.clear_recording(request.recording)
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

    def WatchSnapshots(
        self, request: library_pb2.WatchSnapshotsRequest, context: ServicerContext
    ) -> Iterator[library_pb2.WatchSnapshotsResponse]:
        for snapshots, removed_ids in self._library.watch(_cancellation(context)):
            head = library_pb2.WatchSnapshotsResponse(removed_ids=removed_ids)
            parts = list(split(head, "snapshots", snapshots))
            for part in parts:
                part.partial = part is not parts[-1]
                yield part

    def AnalyzeSnapshot(
        self, request: library_pb2.AnalyzeSnapshotRequest, context: ServicerContext
    ) -> library_pb2.AnalyzeSnapshotResponse:
        snapshot = self._library.analyse(request.snapshot_id, _cancellation(context))
        return library_pb2.AnalyzeSnapshotResponse(snapshot=snapshot)

    def DeleteSnapshots(
        self, request: library_pb2.DeleteSnapshotsRequest, context: ServicerContext
    ) -> library_pb2.DeleteSnapshotsResponse:
        deleted = self._library.delete(request.snapshot_ids)
        return library_pb2.DeleteSnapshotsResponse(snapshots=deleted)

    def DownloadSnapshot(
        self, request: library_pb2.DownloadSnapshotRequest, context: ServicerContext
    ) -> Iterator[library_pb2.DownloadSnapshotResponse]:
        for data in self._library.download(request.snapshot_id, PART_BYTES):
            yield library_pb2.DownloadSnapshotResponse(data=data)

    def GetGrid(
        self, request: view_pb2.GetGridRequest, context: ServicerContext
    ) -> Iterator[view_pb2.GetGridResponse]:
        from ynpd.analysis.grid import grid

        selection = self._sources.select(request.source, request.selector)
        return split_view(grid(selection, request.limit))

    def GetTree(
        self, request: view_pb2.GetTreeRequest, context: ServicerContext
    ) -> Iterator[view_pb2.GetTreeResponse]:
        from ynpd.analysis.grouping import grouped
        from ynpd.analysis.tree import tree

        selection = self._sources.select(request.source, request.selector)
        return split_view(tree(grouped(selection, request.grouping), request.limit))

    def GetCallers(
        self, request: analysis_pb2.GetCallersRequest, context: ServicerContext
    ) -> Iterator[analysis_pb2.GetCallersResponse]:
        from ynpd.analysis.callers import callers

        selection = self._sources.select(request.source, request.selector)
        return split_view(callers(selection, request.function))

    def GetLines(
        self, request: analysis_pb2.GetLinesRequest, context: ServicerContext
    ) -> Iterator[analysis_pb2.GetLinesResponse]:
        from ynpd.analysis.lines import lines

        selection = self._sources.select(request.source, request.selector)
        return split_view(lines(selection, request.function, request.limit))

    def GetDiff(
        self, request: analysis_pb2.GetDiffRequest, context: ServicerContext
    ) -> Iterator[analysis_pb2.GetDiffResponse]:
        from ynpd.analysis.diff import diff

        # Filters that only one side has by default would show up as changes.
        request.old_selector.unfiltered = request.new_selector.unfiltered = True
        old = self._sources.select(request.old_source, request.old_selector)
        request.new_selector.clock = request.new_selector.clock or old.coverage.clock
        new = self._sources.select(request.new_source, request.new_selector)
        return split_view(diff(old, new, request.limit))

    def GetThreads(
        self, request: timeline_pb2.GetThreadsRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetThreadsResponse]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.select import select
        from ynpd.analysis.threads import threads

        profile, now_ns = self._sources.profile(request.source, _THREAD_DATA)
        selection = select(profile, request.selector, now_ns, Purpose.THREADS)
        return split_view(threads(profile, selection))

    def GetTimeline(
        self, request: timeline_pb2.GetTimelineRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetTimelineResponse]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.select import select
        from ynpd.analysis.timeline import timeline

        profile, now_ns = self._sources.profile(request.source, _THREAD_DATA)
        selector = self._sources.with_default_filters(request.source, request.selector)
        selection = select(profile, selector, now_ns, Purpose.THREADS)
        return split_view(timeline(profile, selection, request.buckets))

    def GetStacks(
        self, request: timeline_pb2.GetStacksRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetStacksResponse]:
        from ynpd.analysis.moment import stacks_at

        profile, now_ns = self._sources.profile(request.source, _THREAD_DATA)
        selector = self._sources.with_default_filters(request.source, request.selector)
        return split_view(stacks_at(profile, selector, now_ns, request.time))

    def GetFrozen(
        self, request: timeline_pb2.GetFrozenRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetFrozenResponse]:
        from ynpd.analysis.episodes import episodes

        profile, now_ns = self._sources.profile(request.source, _THREAD_DATA)
        coverage, rows = episodes(
            profile, request.selector, now_ns, episode_pb2.EPISODE_KIND_FROZEN
        )
        return split_view(timeline_pb2.GetFrozenResponse(coverage=coverage, rows=rows))

    def GetStalls(
        self, request: timeline_pb2.GetStallsRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetStallsResponse]:
        from ynpd.analysis.episodes import episodes

        profile, now_ns = self._sources.profile(request.source, _THREAD_DATA)
        coverage, rows = episodes(profile, request.selector, now_ns, episode_pb2.EPISODE_KIND_STALL)
        return split_view(timeline_pb2.GetStallsResponse(coverage=coverage, rows=rows))

    def GetTelemetry(
        self, request: telemetry_pb2.GetTelemetryRequest, context: ServicerContext
    ) -> Iterator[telemetry_pb2.GetTelemetryResponse]:
        from ynpd.analysis.telemetry import telemetry

        profile, now_ns = self._sources.profile(request.source, {common_pb2.RECORDING_TELEMETRY})
        return split_view(telemetry(profile, request.selector, now_ns, request.limit))

    def WatchTelemetry(
        self, request: telemetry_pb2.WatchTelemetryRequest, context: ServicerContext
    ) -> Iterator[telemetry_pb2.WatchTelemetryResponse]:
        from ynpd.analysis.telemetry import news

        session = self._registry.get(request.session_id)
        after_ns = min(max(request.after.seconds * 10**9 + request.after.nanos, 0), 2**62)
        readings = session.follow_telemetry(after_ns, _cancellation(context))
        yield from news(readings, after_ns, session.process)

    def Export(
        self, request: view_pb2.ExportRequest, context: ServicerContext
    ) -> Iterator[view_pb2.ExportResponse]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.excerpt import excerpt
        from ynpd.analysis.select import select
        from ynpd.export.registry import COUNTING_FORMATS, export

        selector = request.selector
        if request.format.lower() != "ynp":  # a snapshot keeps whole stacks unless asked otherwise
            selector = self._sources.with_default_filters(request.source, selector)
        profile, now_ns = self._sources.profile(request.source)
        counts = (
            request.format.lower() in COUNTING_FORMATS and selector.clock != common_pb2.CLOCK_CPU
        )
        selection = select(
            profile, selector, now_ns, Purpose.COUNTING if counts else Purpose.STACKS
        )
        pieces = export(selection, request.format, lambda: excerpt(profile, selector, now_ns))
        first, *later = split_coverage(selection.coverage)
        yield view_pb2.ExportResponse(coverage=first, data=next(pieces, b""))
        yield from (view_pb2.ExportResponse(coverage=part) for part in later)
        for data in pieces:
            yield view_pb2.ExportResponse(data=data)


def _cancellation(context: ServicerContext) -> threading.Event:
    cancelled = threading.Event()
    if not context.add_callback(cancelled.set):  # the client has gone already
        cancelled.set()
    return cancelled
