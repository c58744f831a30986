"""Handles the calls about processes, which need no session."""

from collections.abc import Iterator

from grpc import ServicerContext

from ynp.v1 import process_pb2
from ynpd.server.handlers.area import Area
from ynpd.server.messages import dump_messages
from ynpd.server.splitting import split
from ynpd.sessions.dumps import dump_family, dump_process


class Processes(Area):
    def ListProcesses(
        self, request: process_pb2.ListProcessesRequest, context: ServicerContext
    ) -> Iterator[process_pb2.ListProcessesResponse]:
        from ynpd.server.options.secrecy import without_secrets  # a dump does without the options

        processes = list(self._registry.processes(request.parent_pid))
        for process in processes:
            process.command[:] = without_secrets(process.command)
        return split(process_pb2.ListProcessesResponse(), "processes", processes)

    def Dump(
        self, request: process_pb2.DumpRequest, context: ServicerContext
    ) -> Iterator[process_pb2.DumpResponse]:
        asked = request.pid, request.blocking, self._host.defaults
        if request.children:
            return dump_messages(dump_family(*asked, locals=request.locals, tasks=request.tasks))
        return dump_messages([dump_process(*asked, locals=request.locals, tasks=request.tasks)])
