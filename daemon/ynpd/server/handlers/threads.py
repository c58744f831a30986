"""Handles the views of what each thread did, and when."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grpc import ServicerContext

from ynp.v1 import common_pb2, episode_pb2, timeline_pb2, view_pb2
from ynpd.server.handlers.area import Area
from ynpd.server.splitting import split_view

if TYPE_CHECKING:
    from ynpd.profile.model import Profile


class Threads(Area):
    def GetThreads(
        self, request: timeline_pb2.GetThreadsRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetThreadsResponse]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.select import select
        from ynpd.analysis.threads import threads

        profile, now_ns = self._thread_data(request.source, request.selector)
        selection = select(profile, request.selector, now_ns, Purpose.THREADS)
        return split_view(threads(profile, selection))

    def GetTimeline(
        self, request: timeline_pb2.GetTimelineRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetTimelineResponse]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.select import select
        from ynpd.analysis.timeline import timeline

        profile, now_ns = self._thread_data(request.source, request.selector)
        selector = self._sources.with_default_filters(request.source, request.selector)
        selection = select(profile, selector, now_ns, Purpose.THREADS)
        return split_view(timeline(profile, selection, request.buckets))

    def GetStacks(
        self, request: timeline_pb2.GetStacksRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetStacksResponse]:
        from ynpd.analysis.moment import stacks_at

        profile, now_ns = self._thread_data(request.source, request.selector)
        selector = self._sources.with_default_filters(request.source, request.selector)
        return split_view(stacks_at(profile, selector, now_ns, request.time))

    def GetFrozen(
        self, request: timeline_pb2.GetFrozenRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetFrozenResponse]:
        from ynpd.analysis.episodes import episodes

        profile, now_ns = self._thread_data(request.source, request.selector)
        coverage, rows = episodes(
            profile, request.selector, now_ns, episode_pb2.EPISODE_KIND_FROZEN
        )
        return split_view(timeline_pb2.GetFrozenResponse(coverage=coverage, rows=rows))

    def GetStalls(
        self, request: timeline_pb2.GetStallsRequest, context: ServicerContext
    ) -> Iterator[timeline_pb2.GetStallsResponse]:
        from ynpd.analysis.episodes import episodes

        profile, now_ns = self._thread_data(request.source, request.selector)
        coverage, rows = episodes(profile, request.selector, now_ns, episode_pb2.EPISODE_KIND_STALL)
        return split_view(timeline_pb2.GetStallsResponse(coverage=coverage, rows=rows))

    def _thread_data(
        self, source: str, selector: view_pb2.Selector
    ) -> tuple["Profile", int | None]:
        wanted = {common_pb2.RECORDING_RECORDER, common_pb2.RECORDING_SAMPLING}
        return self._sources.profile(source, wanted, selector.hosts)
