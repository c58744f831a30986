"""Handles the calls about a process's counters."""

from collections.abc import Iterator

from grpc import ServicerContext

from ynp.v1 import common_pb2, telemetry_pb2
from ynpd.server.handlers.area import Area, cancellation
from ynpd.server.splitting import split_view


class Telemetry(Area):
    def GetTelemetry(
        self, request: telemetry_pb2.GetTelemetryRequest, context: ServicerContext
    ) -> Iterator[telemetry_pb2.GetTelemetryResponse]:
        from ynpd.analysis.telemetry import telemetry

        wanted = {common_pb2.RECORDING_TELEMETRY}
        profile, now_ns = self._sources.profile(request.source, wanted, request.selector.hosts)
        return split_view(telemetry(profile, request.selector, now_ns, request.limit))

    def WatchTelemetry(
        self, request: telemetry_pb2.WatchTelemetryRequest, context: ServicerContext
    ) -> Iterator[telemetry_pb2.WatchTelemetryResponse]:
        from ynpd.analysis.telemetry import news

        session = self._registry.get(request.session_id)
        after_ns = min(max(request.after.seconds * 10**9 + request.after.nanos, 0), 2**62)
        readings = session.telemetry.follow(after_ns, cancellation(context))
        yield from news(readings, after_ns, session.process)
