"""Handles on what can be viewed and exported: any source, and a saved snapshot."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Unpack

from google.protobuf.message import Message

from ynp import output, requests, times
from ynp.connection import Connection, Reply
from ynp.errors import InvalidArgument
from ynp.pieces import join_stacks
from ynp.requests import Selectors
from ynp.v1 import (
    agent_pb2,
    analysis_pb2,
    heap_pb2,
    host_pb2,
    library_pb2,
    telemetry_pb2,
    timeline_pb2,
    view_pb2,
)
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
        return self._view(GetGridRequest(limit=limit), GetGridResponse(), selectors)

    def tree(
        self, *, by: str | None = None, limit: int = 0, **selectors: Unpack[Selectors]
    ) -> view_pb2.GetTreeResponse:
        """The call tree as rows, depth first: merged, or `by` thread, process or host."""
        return self._view(
            view_pb2.GetTreeRequest(limit=limit, grouping=requests.grouping(by)),
            view_pb2.GetTreeResponse(),
            selectors,
        )

    def callers(
        self, of: str = "", **selectors: Unpack[Selectors]
    ) -> analysis_pb2.GetCallersResponse:
        """The callers and callees of a function; by default, of the one with the most self time."""
        return self._view(
            analysis_pb2.GetCallersRequest(function=of),
            analysis_pb2.GetCallersResponse(),
            selectors,
        )

    def lines(
        self, of: str = "", *, limit: int = 0, **selectors: Unpack[Selectors]
    ) -> analysis_pb2.GetLinesResponse:
        """Self and total time by line, of every function or of one."""
        return self._view(
            analysis_pb2.GetLinesRequest(function=of, limit=limit),
            analysis_pb2.GetLinesResponse(),
            selectors,
        )

    def diff(
        self,
        old: "Source",
        old_selectors: Selectors | None = None,
        *,
        limit: int = 0,
        **selectors: Unpack[Selectors],
    ) -> analysis_pb2.GetDiffResponse:
        """What grew and shrank since `old`, of the same daemon. That may have its own range."""
        selector = requests.selector(**selectors)
        request = analysis_pb2.GetDiffRequest(
            old_source=old.id,
            old_selector=selector if old_selectors is None else requests.selector(**old_selectors),
            new_source=self.id,
            new_selector=selector,
            limit=limit,
        )
        return self._fetch(request, analysis_pb2.GetDiffResponse())

    def allocations(
        self,
        breakdown: str = "function",
        *,
        by: str | None = None,
        limit: int = 0,
        **selectors: Unpack[Selectors],
    ) -> agent_pb2.GetAllocationsResponse:
        """Allocations for each `function` or `line`, or as a `tree`, merged or `by` thread.

        The selector `measure` orders them: by `bytes`, `count` or `live_bytes`.
        """
        request = agent_pb2.GetAllocationsRequest(
            breakdown=requests.breakdown(breakdown), grouping=requests.grouping(by), limit=limit
        )
        return self._view(request, agent_pb2.GetAllocationsResponse(), selectors)

    def exceptions(
        self,
        *,
        stacks: bool = False,
        buckets: int = 0,
        limit: int = 0,
        **selectors: Unpack[Selectors],
    ) -> agent_pb2.GetExceptionsResponse:
        """Exceptions by class and by thread, their rate and, with `stacks`, where they arose."""
        request = agent_pb2.GetExceptionsRequest(stacks=stacks, buckets=buckets, limit=limit)
        return self._view(request, agent_pb2.GetExceptionsResponse(), selectors)

    def probes(
        self,
        names: Iterable[str] = (),
        *,
        order: str = "time",
        stacks: bool = False,
        subject: str = "",
        limit: int = 0,
        **selectors: Unpack[Selectors],
    ) -> agent_pb2.GetProbesResponse:
        """The events of some probes or all, and their sums: by `time`, `duration` or `count`.

        `subject` keeps the events that have this text in theirs.
        """
        request = agent_pb2.GetProbesRequest(
            probes=requests.several(names),
            order=requests.probe_order(order),
            stacks=stacks,
            subject=subject,
            limit=limit,
        )
        return self._view(request, agent_pb2.GetProbesResponse(), selectors)

    def threads(self, **selectors: Unpack[Selectors]) -> timeline_pb2.GetThreadsResponse:
        """Each thread's CPU time and time by state, the most CPU time first."""
        return self._view(
            timeline_pb2.GetThreadsRequest(), timeline_pb2.GetThreadsResponse(), selectors
        )

    def hosts(self, **selectors: Unpack[Selectors]) -> host_pb2.GetHostsResponse:
        """Each host's time and hottest function, the most time first, and those that failed."""
        return self._view(host_pb2.GetHostsRequest(), host_pb2.GetHostsResponse(), selectors)

    def timeline(
        self, *, buckets: int = 0, **selectors: Unpack[Selectors]
    ) -> timeline_pb2.GetTimelineResponse:
        """Each thread's state, CPU time and top function in at most `buckets` steps, or 500."""
        return self._view(
            timeline_pb2.GetTimelineRequest(buckets=buckets),
            timeline_pb2.GetTimelineResponse(),
            selectors,
        )

    def stacks(
        self, time: datetime | timedelta | str | None = None, **selectors: Unpack[Selectors]
    ) -> timeline_pb2.GetStacksResponse:
        """Every thread's stack at one moment; by default the last that was recorded."""
        reply = self._view(
            timeline_pb2.GetStacksRequest(time=None if time is None else times.point(time)),
            timeline_pb2.GetStacksResponse(),
            selectors,
        )
        join_stacks(reply.threads)
        return reply

    def frozen(self, **selectors: Unpack[Selectors]) -> timeline_pb2.GetFrozenResponse:
        """The threads whose stack stood still. The waiters of one lock are together."""
        reply = self._view(
            timeline_pb2.GetFrozenRequest(), timeline_pb2.GetFrozenResponse(), selectors
        )
        join_stacks(reply.rows)
        return reply

    def stalls(self, **selectors: Unpack[Selectors]) -> timeline_pb2.GetStallsResponse:
        """Each time that one callback held an event loop for too long."""
        reply = self._view(
            timeline_pb2.GetStallsRequest(), timeline_pb2.GetStallsResponse(), selectors
        )
        join_stacks(reply.rows)
        return reply

    def telemetry(
        self, *, limit: int = 0, **selectors: Unpack[Selectors]
    ) -> telemetry_pb2.GetTelemetryResponse:
        """The counters over time: at most `limit` points, with their peaks, or every reading."""
        return self._view(
            telemetry_pb2.GetTelemetryRequest(limit=limit),
            telemetry_pb2.GetTelemetryResponse(),
            selectors,
        )

    def classes(self, *, limit: int = 0) -> heap_pb2.GetClassesResponse:
        """A memory snapshot's objects by class, those that retain most first."""
        request = heap_pb2.GetClassesRequest(source=self.id, limit=limit)
        return self._fetch(request, heap_pb2.GetClassesResponse())

    def dominators(
        self, node_id: int = 0, *, depth: int = 0, limit: int = 0
    ) -> heap_pb2.GetDominatorsResponse:
        """The dominator tree below a node, depth first: its `limit` largest rows, or 200."""
        request = heap_pb2.GetDominatorsRequest(
            source=self.id, node_id=node_id, depth=depth, limit=limit
        )
        return self._fetch(request, heap_pb2.GetDominatorsResponse())

    def paths(
        self, *, class_name: str | None = None, object: int | str | None = None, limit: int = 0
    ) -> heap_pb2.GetPathsResponse:
        """The paths from the roots to the biggest retainers, a class's instances or one object.

        `class_name` is a glob over NAME or MODULE.NAME. `object` is a node's id, or an address as
        `hex(id(value))` gives it in the process.
        """
        if class_name is not None and object is not None:
            raise InvalidArgument("Paths lead to a class or to an object.", "Name only one.")
        request = heap_pb2.GetPathsRequest(source=self.id, limit=limit)
        if class_name is not None:
            request.class_name = class_name
        if object is not None:
            request.object = str(object)
        return self._fetch(request, heap_pb2.GetPathsResponse())

    def heap_diff(self, old: "Source", *, limit: int = 0) -> heap_pb2.GetHeapDiffResponse:
        """What grew and shrank since the memory snapshot `old`, by class and by retainer."""
        request = heap_pb2.GetHeapDiffRequest(old_source=old.id, new_source=self.id, limit=limit)
        return self._fetch(request, heap_pb2.GetHeapDiffResponse())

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

    def _view(self, request: Any, reply: Reply, selectors: Selectors) -> Reply:
        """Ask for a view of the selected part of this source."""
        request.source = self.id
        request.selector.CopyFrom(requests.selector(**selectors))
        return self._fetch(request, reply)

    def _fetch(self, request: Message, reply: Reply) -> Reply:
        """Make the call that the request is named for, and merge its parts into `reply`."""
        link = self._connection
        method = getattr(link.stub, request.DESCRIPTOR.name.removesuffix("Request"))
        return link.merge(method, request, reply, link.bulk_timeout)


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
