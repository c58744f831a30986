"""Handles the views of allocations, exceptions and probes."""

from collections.abc import Iterator

from grpc import ServicerContext

from ynp.v1 import agent_pb2, common_pb2
from ynpd.server.handlers.area import Area
from ynpd.server.splitting import split_view


class AgentViews(Area):
    def GetAllocations(
        self, request: agent_pb2.GetAllocationsRequest, context: ServicerContext
    ) -> Iterator[agent_pb2.GetAllocationsResponse]:
        from ynpd.analysis.allocations import allocations
        from ynpd.analysis.grouping import grouped

        data = common_pb2.RECORDING_ALLOC
        profile, selection = self._sources.select_of(data, request.source, request.selector)
        selection = grouped(selection, request.grouping)
        return split_view(allocations(profile, selection, request.breakdown, request.limit))

    def GetExceptions(
        self, request: agent_pb2.GetExceptionsRequest, context: ServicerContext
    ) -> Iterator[agent_pb2.GetExceptionsResponse]:
        from ynpd.analysis.exceptions import exceptions

        data = common_pb2.RECORDING_EXCEPTIONS
        _, selection = self._sources.select_of(data, request.source, request.selector)
        return split_view(exceptions(selection, request.limit, request.stacks, request.buckets))

    def GetProbes(
        self, request: agent_pb2.GetProbesRequest, context: ServicerContext
    ) -> Iterator[agent_pb2.GetProbesResponse]:
        from ynpd.analysis.probes import probes
        from ynpd.sessions.agent.probe_rules import KNOWN

        data = common_pb2.RECORDING_PROBES
        _, selection = self._sources.select_of(data, request.source, request.selector)
        return split_view(
            probes(
                selection,
                request.probes,
                request.order,
                request.limit,
                request.stacks,
                KNOWN,
                request.subject,
            )
        )
