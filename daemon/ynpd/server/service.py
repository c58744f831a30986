"""ProfilerService, put together from the handlers of each area."""

from ynp.v1.service_pb2_grpc import ProfilerServiceServicer
from ynpd.server.handlers.agent_views import AgentViews
from ynpd.server.handlers.exports import Exports
from ynpd.server.handlers.heaps import Heaps
from ynpd.server.handlers.processes import Processes
from ynpd.server.handlers.profiles import Profiles
from ynpd.server.handlers.sessions import Sessions
from ynpd.server.handlers.snapshots import Snapshots
from ynpd.server.handlers.telemetry import Telemetry
from ynpd.server.handlers.threads import Threads
from ynpd.server.handlers.triggers import Triggers


class Service(
    AgentViews,
    Exports,
    Heaps,
    Processes,
    Profiles,
    Sessions,
    Snapshots,
    Telemetry,
    Threads,
    Triggers,
    ProfilerServiceServicer,
):
    """A new area is a file in `handlers` and a base class here."""
