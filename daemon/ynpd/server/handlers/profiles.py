"""Handles the views of where the time went, and exports."""

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING

from grpc import ServicerContext

from ynp.v1 import (
    analysis_pb2,
    common_pb2,
    host_pb2,
    view_pb2,
)
from ynpd.server.handlers.area import Area
from ynpd.server.splitting import split_coverage, split_view

if TYPE_CHECKING:
    from ynp.v1.snapshot_pb2 import SnapshotManifest
    from ynpd.profile.selection import Selection


class Profiles(Area):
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

        selection = self._sources.select(request.source, request.selector, traced=False)
        return split_view(lines(selection, request.function, request.limit))

    def GetHosts(
        self, request: host_pb2.GetHostsRequest, context: ServicerContext
    ) -> Iterator[host_pb2.GetHostsResponse]:
        from ynpd.analysis.hosts import hosts

        selected = self._sources.select_with_profile(request.source, request.selector)
        return split_view(hosts(*selected))

    def GetDiff(
        self, request: analysis_pb2.GetDiffRequest, context: ServicerContext
    ) -> Iterator[analysis_pb2.GetDiffResponse]:
        from ynpd.analysis.diff import diff

        # Filters that only one side has by default would show up as changes.
        request.old_selector.unfiltered = request.new_selector.unfiltered = True

        def sides(traced: bool) -> tuple["Selection", "Selection"]:
            old = self._sources.select(request.old_source, request.old_selector, traced)
            selector = copy(request.new_selector)
            selector.clock = selector.clock or old.coverage.clock
            return old, self._sources.select(request.new_source, selector, traced)

        old, new = sides(traced=True)
        # So would what tracing costs.
        if old.traced != new.traced and not (
            request.old_selector.data or request.new_selector.data
        ):
            old, new = sides(traced=False)
        return split_view(diff(old, new, request.limit))

    def Export(
        self, request: view_pb2.ExportRequest, context: ServicerContext
    ) -> Iterator[view_pb2.ExportResponse]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.excerpt import excerpt
        from ynpd.analysis.grid import grid
        from ynpd.analysis.select import select
        from ynpd.analysis.tree import tree
        from ynpd.export import html
        from ynpd.export.registry import (
            COUNTING_FORMATS,
            ORDERED_FORMATS,
            check_format,
            export,
            in_pieces,
        )

        selector = request.selector
        if request.format.lower() != "ynp":  # a snapshot keeps whole stacks unless asked otherwise
            selector = self._sources.with_default_filters(request.source, selector)
        elif whole := self._sources.whole_with_heap(request.source, selector):
            yield from _copied(*whole)
            return
        profile, now_ns = self._sources.profile(request.source, hosts=selector.hosts)
        name, purpose = request.format.lower(), Purpose.STACKS
        if name == "ynp":
            purpose = Purpose.SAVING
        elif name in COUNTING_FORMATS and selector.clock != common_pb2.CLOCK_CPU:
            purpose = Purpose.COUNTING
        elif name in ORDERED_FORMATS and not (selector.data or selector.measure):
            purpose = Purpose.SAMPLES
        selection = select(profile, selector, now_ns, purpose)
        if name == "html":  # it holds views, which an export cannot compute
            check_format(name, selection.coverage.data)
            pieces = in_pieces(html.write(tree(selection, 0), grid(selection)))
        else:
            pieces = export(selection, request.format, lambda: excerpt(profile, selector, now_ns))
        first, *later = split_coverage(selection.coverage)
        yield view_pb2.ExportResponse(coverage=first, data=next(pieces, b""))
        yield from (view_pb2.ExportResponse(coverage=part) for part in later)
        for data in pieces:
            yield view_pb2.ExportResponse(data=data)


def _copied(
    manifest: "SnapshotManifest", pieces: Iterator[bytes]
) -> Iterator[view_pb2.ExportResponse]:
    coverage = view_pb2.Coverage(samples=manifest.samples, processes=manifest.processes)
    if manifest.HasField("start_time"):
        coverage.start_time.CopyFrom(manifest.start_time)
        coverage.end_time.CopyFrom(manifest.end_time)
    yield from (view_pb2.ExportResponse(coverage=part) for part in split_coverage(coverage))
    yield from (view_pb2.ExportResponse(data=data) for data in pieces)
