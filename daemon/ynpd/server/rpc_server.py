"""Builds the gRPC server that every listener shares."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

import grpc

from ynp.v1 import service_pb2_grpc
from ynpd.server.failures import FailureInterceptor
from ynpd.sessions.calls import fulfil

_MAX_CALLS = 1024

P = ParamSpec("P")
T = TypeVar("T")


class _ThreadPerCall(ThreadPoolExecutor):
    """Unlike a pool's, these threads are never all taken, and a stuck one cannot delay exit."""

    def submit(self, call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        work = (future, lambda: call(*args, **kwargs))
        threading.Thread(target=fulfil, args=work, name="rpc", daemon=True).start()
        return future


def create_server(service: service_pb2_grpc.ProfilerServiceServicer) -> grpc.Server:
    server = grpc.server(
        _ThreadPerCall(), interceptors=[FailureInterceptor()], maximum_concurrent_rpcs=_MAX_CALLS
    )
    service_pb2_grpc.add_ProfilerServiceServicer_to_server(service, server)
    return server
