"""Runs the daemon, from taking its state and listeners to saving its sessions."""

import logging
import os
import resource
import select
import signal
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from ynp.v1 import service_pb2
from ynpd.server.audit import AuditLog
from ynpd.server.credentials import server_credentials
from ynpd.server.entrance import open_entrance
from ynpd.server.gate import Gate
from ynpd.server.listeners import listening, private_socket
from ynpd.server.locks import exclusive
from ynpd.server.notify import supervised
from ynpd.server.outlet import Context, Outlet
from ynpd.server.rpc_server import create_server
from ynpd.server.service import Service
from ynpd.server.settings import DaemonSettings
from ynpd.server.state_files import keep
from ynpd.server.tcp import listen_on_tcp, local_addresses
from ynpd.server.tokens import Tokens
from ynpd.sessions.durable import check_writable
from ynpd.sessions.errors import Refusal, refusing_os_errors
from ynpd.sessions.host import Host
from ynpd.sessions.reclaiming import trim_heap, tune_malloc
from ynpd.sessions.settings import SessionSettings

_log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_GRACE_SECONDS = 1.0
_TRIM_SECONDS = 60.0


def serve(settings: DaemonSettings, defaults: SessionSettings, outlets: Sequence[Outlet]) -> None:
    logging.basicConfig(format="ynpd: %(message)s", level=logging.INFO)
    # gRPC would write a line for each failed handshake, as often as a stranger likes.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or NumPy starts a thread for each core
    tune_malloc()
    # The cap on connections is a share of the hard limit.
    _, open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))
    stop_requests = _catch_stop_signals()
    with ExitStack() as held:
        state = settings.state_dir
        held.enter_context(exclusive(state / "lock", f"the state directory {state}", "state_dir"))
        _withdraw(state / "address")
        if settings.host.tmpdir:
            _keep_temporary_files_in(settings.host.tmpdir)
        tokens = Tokens.kept_in(state)
        audit = AuditLog(state / "audit.log", tokens.redact)
        held.callback(audit.end_period)

        notes = []
        if settings.listen != "none":
            hosts = local_addresses(settings.listen)  # first: a typo must not renew the certificate
        if remote := settings.listen != "none" or settings.broker_url:
            credentials = server_credentials(settings)
            notes.append(credentials.description)
        host = Host(settings.host, defaults)
        gate = Gate(tokens, audit)
        server = create_server(Service(host), gate)
        health_service = _add_health_and_reflection(server)
        held.enter_context(listening(server, settings.socket, settings.socket_group))
        addresses = [f"unix:{settings.socket}"]
        if remote:
            entrance = held.enter_context(open_entrance(server, gate, credentials))
        if settings.listen != "none":
            bound = listen_on_tcp(entrance, hosts, settings.ports)
            _publish(state / "address", bound.local)
            held.callback(_withdraw, state / "address")
            addresses += bound.addresses

        def secure_socket() -> Path:
            return held.enter_context(private_socket(entrance.listen_on_path))

        for outlet in outlets:
            held.callback(outlet.close)
            notes += outlet.open(Context(settings, host, outlets, secure_socket))

        host.start()
        held.callback(lambda: server.stop(_GRACE_SECONDS).wait(2 * _GRACE_SECONDS))
        held.callback(host.close)
        held.callback(health_service.enter_graceful_shutdown)
        server.start()
        if remote:
            entrance.start()
        for outlet in outlets:
            outlet.start()
            held.callback(outlet.finish)
        for line in [f"listening on {address}" for address in addresses] + notes:
            _log.info("%s", line)
        with supervised(host.healthy, f"Listening on {', '.join(addresses)}"):
            while not select.select([stop_requests], [], [], _TRIM_SECONDS)[0]:
                trim_heap()


def _catch_stop_signals() -> int:
    """Return a pipe that gets a byte for each one, whichever thread the kernel gives it to."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, lambda *_: None)
    return reader


def _keep_temporary_files_in(folder: Path) -> None:
    remedy = "Choose a folder that you can write to with tmpdir=."
    with refusing_os_errors(f"keep temporary files in {folder}", remedy):
        check_writable(folder)
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)  # the second for child processes


def _publish(path: Path, address: str) -> None:
    try:
        keep(path, f"{address}\n".encode(), public=True)
    except Refusal as refusal:  # a full disk must not keep the daemon from starting
        _log.warning("%s", refusal.cause)


def _withdraw(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _add_health_and_reflection(server: grpc.Server) -> health.HealthServicer:
    profiler = service_pb2.DESCRIPTOR.services_by_name["ProfilerService"].full_name
    service = health.HealthServicer()
    service.set(profiler, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(service, server)
    reflection.enable_server_reflection(
        [profiler, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    return service
