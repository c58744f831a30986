"""Passes the page's calls to one daemon, and connects again after losing it."""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from ynp import addresses, errors

_QUICK = ("ListProcesses", "ListSessions", "ListSnapshots", "GetSession", "ListTriggers")
_QUICK_SECONDS = 15  # the page repeats these, and they tell it that the daemon hangs
_BULK_SECONDS = 600
_MAX_CALLS = 64  # each waits in a thread, and asyncio's own pool is sized for computing


class Relay:
    """Making one raises `ynp.Error` if the daemon cannot be reached."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._channel: grpc.Channel | None = addresses.open_channel(address)
        self._threads = ThreadPoolExecutor(_MAX_CALLS)

    def close(self) -> None:
        self._disconnect()
        self._threads.shutdown()

    def _disconnect(self) -> None:
        with self._lock:
            if self._channel:
                self._channel.close()
            self._channel = None

    async def call(self, method: MethodDescriptor, request: Message) -> list[bytes]:
        """The parts of the reply, unparsed. Cancelling this cancels the RPC."""
        abandoned: Future[None] = Future()
        try:
            return await asyncio.wrap_future(
                self._threads.submit(self._call, method, request, abandoned)
            )
        finally:
            abandoned.set_result(None)

    def _call(
        self, method: MethodDescriptor, request: Message, abandoned: Future[None]
    ) -> list[bytes]:
        path = f"/{method.containing_service.full_name}/{method.name}"
        seconds = _QUICK_SECONDS if method.name in _QUICK else _BULK_SECONDS
        with self._lock:
            if abandoned.done():
                return []
            channel = self._channel = self._channel or addresses.open_channel(self._address)
            # On the wire, a single reply is a stream of one.
            start: Any = channel.unary_stream(path)
            replies = start(request.SerializeToString(), timeout=seconds)
        abandoned.add_done_callback(lambda _: replies.cancel())
        try:
            return list(replies)
        except grpc.RpcError as error:
            # The old channel would wait ever longer between attempts, and trust an old certificate.
            if error.code() == grpc.StatusCode.UNAVAILABLE and channel is self._channel:
                self._disconnect()
            raise errors.from_rpc(error, self._address) from error
