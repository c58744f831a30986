"""Handles on what can be viewed and exported: any source, and a saved snapshot."""

from datetime import datetime, timedelta
from typing import Unpack

from ynp import output, requests, times
from ynp.connection import Connection
from ynp.pieces import join_stacks
from ynp.requests import Selectors
from ynp.v1 import analysis_pb2, library_pb2, telemetry_pb2, timeline_pb2, view_pb2
from ynp.v1.view_pb2 import Coverage, ExportRequest, GetGridRequest, GetGridResponse


class Source:
    """A profile that the daemon holds, live or saved."""

    def __init__(self, connection: Connection, id: str) -> None:
        self._connection = connection
        self.id = id

    def __repr__(self) -> str:
        return f"<ynp.{type(self).__name__} {self.id}>"

    def grid(self, *, limit: int = 0, **selectors: Unpack[Selectors]) -> GetGridResponse:
        """Self and total time by function, the most self time first; `limit` rows, or all."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = GetGridRequest(source=self.id, selector=selector, limit=limit)
        return link.merge(link.stub.GetGrid, request, GetGridResponse(), link.bulk_timeout)

    def tree(
        self, *, by: str | None = None, limit: int = 0, **selectors: Unpack[Selectors]
    ) -> view_pb2.GetTreeResponse:
        """The call tree as rows, depth first: merged, or `by` thread or process."""
        link = self._connection
        request = view_pb2.GetTreeRequest(
            source=self.id,
            selector=requests.selector(**selectors),
            limit=limit,
            grouping=requests.grouping(by),
        )
        return link.merge(link.stub.GetTree, request, view_pb2.GetTreeResponse(), link.bulk_timeout)

    def callers(
        self, of: str = "", **selectors: Unpack[Selectors]
    ) -> analysis_pb2.GetCallersResponse:
        """The callers and callees of a function; by default, of the one with the most self time."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = analysis_pb2.GetCallersRequest(source=self.id, selector=selector, function=of)
        reply = analysis_pb2.GetCallersResponse()
        return link.merge(link.stub.GetCallers, request, reply, link.bulk_timeout)

    def lines(
        self, of: str = "", *, limit: int = 0, **selectors: Unpack[Selectors]
    ) -> analysis_pb2.GetLinesResponse:
        """Self and total time by line, of every function or of one."""
        link = self._connection
        request = analysis_pb2.GetLinesRequest(
            source=self.id, selector=requests.selector(**selectors), function=of, limit=limit
        )
        reply = analysis_pb2.GetLinesResponse()
        return link.merge(link.stub.GetLines, request, reply, link.bulk_timeout)

    def diff(
        self,
        old: "Source",
        old_selectors: Selectors | None = None,
        *,
        limit: int = 0,
        **selectors: Unpack[Selectors],
    ) -> analysis_pb2.GetDiffResponse:
        """What grew and shrank since `old`, of the same daemon. That may have its own range."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = analysis_pb2.GetDiffRequest(
            old_source=old.id,
            old_selector=selector if old_selectors is None else requests.selector(**old_selectors),
            new_source=self.id,
            new_selector=selector,
            limit=limit,
        )
        reply = analysis_pb2.GetDiffResponse()
        return link.merge(link.stub.GetDiff, request, reply, link.bulk_timeout)

    def threads(self, **selectors: Unpack[Selectors]) -> timeline_pb2.GetThreadsResponse:
        """Each thread's CPU time and time by state, the most CPU time first."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = timeline_pb2.GetThreadsRequest(source=self.id, selector=selector)
        return link.merge(
            link.stub.GetThreads, request, timeline_pb2.GetThreadsResponse(), link.bulk_timeout
        )

    def timeline(
        self, *, buckets: int = 0, **selectors: Unpack[Selectors]
    ) -> timeline_pb2.GetTimelineResponse:
        """Each thread's state, CPU time and top function in at most `buckets` steps, or 500."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = timeline_pb2.GetTimelineRequest(
            source=self.id, selector=selector, buckets=buckets
        )
        return link.merge(
            link.stub.GetTimeline, request, timeline_pb2.GetTimelineResponse(), link.bulk_timeout
        )

    def stacks(
        self, time: datetime | timedelta | str | None = None, **selectors: Unpack[Selectors]
    ) -> timeline_pb2.GetStacksResponse:
        """Every thread's stack at one moment; by default the last that was recorded."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = timeline_pb2.GetStacksRequest(
            source=self.id, selector=selector, time=None if time is None else times.point(time)
        )
        reply = link.merge(
            link.stub.GetStacks, request, timeline_pb2.GetStacksResponse(), link.bulk_timeout
        )
        join_stacks(reply.threads)
        return reply

    def frozen(self, **selectors: Unpack[Selectors]) -> timeline_pb2.GetFrozenResponse:
        """The threads whose stack stood still. The waiters of one lock are together."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = timeline_pb2.GetFrozenRequest(source=self.id, selector=selector)
        reply = link.merge(
            link.stub.GetFrozen, request, timeline_pb2.GetFrozenResponse(), link.bulk_timeout
        )
        join_stacks(reply.rows)
        return reply

    def stalls(self, **selectors: Unpack[Selectors]) -> timeline_pb2.GetStallsResponse:
        """Each time that one callback held an event loop for too long."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = timeline_pb2.GetStallsRequest(source=self.id, selector=selector)
        reply = link.merge(
            link.stub.GetStalls, request, timeline_pb2.GetStallsResponse(), link.bulk_timeout
        )
        join_stacks(reply.rows)
        return reply

    def telemetry(
        self, *, limit: int = 0, **selectors: Unpack[Selectors]
    ) -> telemetry_pb2.GetTelemetryResponse:
        """The counters over time: at most `limit` points, with their peaks, or every reading."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = telemetry_pb2.GetTelemetryRequest(source=self.id, selector=selector, limit=limit)
        return link.merge(
            link.stub.GetTelemetry, request, telemetry_pb2.GetTelemetryResponse(), link.bulk_timeout
        )

    def export(
        self, file: output.File, format: str = "ynp", **selectors: Unpack[Selectors]
    ) -> Coverage:
        """Write the selection in one of the export formats, and return what it covers."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = ExportRequest(source=self.id, selector=selector, format=format)
        coverage = Coverage()
        with output.writing(file) as opened:
            for part in link.stream(link.stub.Export, request, link.bulk_timeout):
                coverage.MergeFrom(part.coverage)
                opened.write(part.data)
        return coverage


class Snapshot(Source):
    """A snapshot in the daemon's folder. `info` describes it."""

    def __init__(self, connection: Connection, info: library_pb2.Snapshot) -> None:
        super().__init__(connection, info.id)
        self.info = info

    def analyze(self) -> library_pb2.Snapshot:
        """Add the tree and the grid to its file, unless it has them, and wait for that."""
        link = self._connection
        request = library_pb2.AnalyzeSnapshotRequest(snapshot_id=self.id)
        self.info = link.call(link.stub.AnalyzeSnapshot, request, link.bulk_timeout).snapshot
        return self.info

    def download(self, file: output.File) -> None:
        """Copy the snapshot's file, byte for byte."""
        link = self._connection
        request = library_pb2.DownloadSnapshotRequest(snapshot_id=self.id)
        with output.writing(file) as opened:
            for part in link.stream(link.stub.DownloadSnapshot, request, link.bulk_timeout):
                opened.write(part.data)
