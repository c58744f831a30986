"""Builds the gRPC server that every listener shares."""

import resource
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

import grpc

from ynp.v1 import service_pb2_grpc
from ynpd.server.gate import MAX_CALLS, Gate
from ynpd.sessions.calls import fulfil

MAX_REQUEST_BYTES = 1 << 20
HANDSHAKE_SECONDS = 10
_MAX_CONNECTIONS = 2048  # each takes up to 100 kB

_OPTIONS = (
    # On by default, so that a taken port would look free.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Only "identity": a small compressed request could unpack to any size.
    ("grpc.compression_enabled_algorithms_bitset", 1),
    # On one connection. gRPC queues the rest, so the gate's refusal must come first.
    ("grpc.max_concurrent_streams", 2 * MAX_CALLS),
    ("grpc.server_handshake_timeout_ms", HANDSHAKE_SECONDS * 1000),
    ("grpc.max_connection_idle_ms", 60_000),
    # Ends the calls of a client whose host has vanished.
    ("grpc.keepalive_time_ms", 600_000),
    # As long as a tunnel waits for a broker to come back.
    ("grpc.keepalive_timeout_ms", 120_000),
    ("grpc.http2.ping_timeout_ms", 120_000),
)

P = ParamSpec("P")
T = TypeVar("T")


class _ThreadPerCall(ThreadPoolExecutor):
    """Unlike a pool's, these threads are never all taken, and a stuck one cannot delay exit."""

    def submit(self, call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        work = (future, lambda: call(*args, **kwargs))
        threading.Thread(target=fulfil, args=work, name="rpc", daemon=True).start()
        return future


def connection_limit(descriptors_each: int = 1) -> int:
    """For each listener, so strangers take neither the socket nor the samplers' descriptors."""
    share = resource.getrlimit(resource.RLIMIT_NOFILE)[1] // 8
    return min(_MAX_CONNECTIONS, share // descriptors_each)


def create_server(service: service_pb2_grpc.ProfilerServiceServicer, gate: Gate) -> grpc.Server:
    options = (*_OPTIONS, ("grpc.max_allowed_incoming_connections", connection_limit()))
    server = grpc.server(_ThreadPerCall(), interceptors=[gate], options=options)
    service_pb2_grpc.add_ProfilerServiceServicer_to_server(service, server)
    return server
