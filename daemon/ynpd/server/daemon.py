"""Runs the daemon, from taking its state and socket to saving its sessions."""

import logging
import os
import signal
from contextlib import ExitStack

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from ynp.v1 import service_pb2
from ynpd.server.listeners import listening
from ynpd.server.locks import exclusive
from ynpd.server.options.table import DaemonSettings
from ynpd.server.rpc_server import create_server
from ynpd.server.service import Service
from ynpd.sessions.library import Library
from ynpd.sessions.registry import Registry
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.sources import Sources

_log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_GRACE_SECONDS = 1.0


def serve(settings: DaemonSettings, defaults: SessionSettings) -> None:
    logging.basicConfig(format="ynpd: %(message)s", level=logging.INFO)
    stop_requests = _catch_stop_signals()
    with ExitStack() as held:
        state = settings.state_dir
        held.enter_context(exclusive(state / "lock", f"the state directory {state}", "state_dir"))
        library = Library(settings.dir)
        library.prepare()
        registry = Registry(library)
        server = create_server(Service(registry, library, Sources(registry, library), defaults))
        health_service = _add_health_and_reflection(server)
        held.enter_context(listening(server, settings.socket, settings.socket_group))
        server.start()
        _log.info("listening on unix:%s", settings.socket)

        os.read(stop_requests, 1)
        health_service.enter_graceful_shutdown()
        try:
            registry.close(save=True)
        finally:
            server.stop(_GRACE_SECONDS).wait(2 * _GRACE_SECONDS)


def _catch_stop_signals() -> int:
    """Return a pipe that gets a byte for each one, whichever thread the kernel gives it to."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, lambda *_: None)
    return reader


def _add_health_and_reflection(server: grpc.Server) -> health.HealthServicer:
    profiler = service_pb2.DESCRIPTOR.services_by_name["ProfilerService"].full_name
    service = health.HealthServicer()
    service.set(profiler, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(service, server)
    reflection.enable_server_reflection(
        [profiler, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    return service
