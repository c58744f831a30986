"""Makes calls to the daemon, each with a deadline, and turns their failures into typed errors."""

import time
from collections.abc import Generator
from contextlib import contextmanager
from typing import TypeVar

import grpc
from google.protobuf.message import Message

from ynp import errors
from ynp.broker.urls import is_brokered
from ynp.v1.service_pb2_grpc import ProfilerServiceStub

Request = TypeVar("Request", bound=Message)
Reply = TypeVar("Reply", bound=Message)

YEARS = 1e8  # seconds


class Connection:
    def __init__(self, address: str, channel: grpc.Channel, timeout: float) -> None:
        self.address = address
        self.timeout = timeout
        # Saving, analysing and sending a profile take longer the larger it is.
        self.bulk_timeout = 20 * timeout
        self._channel = channel
        self.stub = ProfilerServiceStub(self._channel)

    def close(self) -> None:
        self._channel.close()

    def call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[Request, Reply]",
        request: Request,
        timeout: float | None = None,
    ) -> Reply:
        with self._translating():
            return method(request, timeout=timeout or self.timeout)

    def stream(
        self,
        method: "grpc.UnaryStreamMultiCallable[Request, Reply]",
        request: Request,
        timeout: float | None = None,
    ) -> Generator[Reply, None, None]:
        replies = method(request, timeout=timeout or self.timeout)
        try:
            with self._translating():
                yield from replies
        finally:
            replies.cancel()

    def merge(
        self,
        method: "grpc.UnaryStreamMultiCallable[Request, Reply]",
        request: Request,
        whole: Reply,
        timeout: float | None = None,
    ) -> Reply:
        """Merge a streamed reply into `whole`, and return that."""
        for part in self.stream(method, request, timeout):
            whole.MergeFrom(part)
        return whole

    def watch(
        self,
        method: "grpc.UnaryStreamMultiCallable[Request, Reply]",
        request: Request,
        *,
        reconnect: bool = False,
    ) -> Generator[Reply, None, None]:
        """Follow a Watch call for as long as the daemon lives.

        Such a call answers at once and may then be silent for hours. Making it again at each
        deadline tells that silence from a daemon that hangs. With `reconnect`, a daemon that goes
        away has one timeout's time to come back.

        Through a broker the call is made once. The tunnel notices a daemon that is gone, and a
        deadline that fell in an outage would leave the session unwatched.
        """
        again = {grpc.StatusCode.DEADLINE_EXCEEDED}
        if reconnect:
            again.add(grpc.StatusCode.UNAVAILABLE)
        patient = False
        while True:
            seconds = YEARS if is_brokered(self.address) and not patient else self.timeout
            answered, deadline = False, time.monotonic() + seconds
            replies = method(request, timeout=seconds, wait_for_ready=patient)
            try:
                for reply in replies:
                    answered = True
                    yield reply
                # The daemon may see the deadline first, and end the call as if it were complete.
                if not answered or time.monotonic() < deadline - self.timeout / 100:
                    return
            except grpc.RpcError as error:
                if not answered or error.code() not in again:
                    raise errors.from_rpc(error, self.address) from error
                patient = reconnect
            finally:
                replies.cancel()

    @contextmanager
    def _translating(self) -> Generator[None, None, None]:
        try:
            yield
        except grpc.RpcError as error:
            raise errors.from_rpc(error, self.address) from error
