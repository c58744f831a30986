"""Handles the views of where the time went."""

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING

from grpc import ServicerContext

from ynp.v1 import analysis_pb2, host_pb2, view_pb2
from ynpd.server.handlers.area import Area
from ynpd.server.splitting import split_view

if TYPE_CHECKING:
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
