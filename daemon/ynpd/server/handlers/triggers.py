"""Handles the calls about a session's triggers."""

from grpc import ServicerContext

from ynp.v1 import trigger_pb2
from ynpd.server.handlers.area import Area
from ynpd.sessions.settings import TextFile

_MAX_NAME_LENGTH = 4095


class Triggers(Area):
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
