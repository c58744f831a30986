"""Keeps one connection to a broker, through whichever of its nodes is up."""

import asyncio
import logging
import os
import random
import ssl
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

import nats.errors
from nats.aio.client import Client, ErrorCallback
from nats.aio.msg import Msg

from ynp.broker import wire
from ynp.broker.urls import Broker
from ynp.errors import Unavailable

_CONNECT_SECONDS = 5
_PING_SECONDS = 4  # a node that misses two pings is left
_RETRY_SECONDS = (0.1, 2.0)
_CLOSE_SECONDS = 1
_QUEUE_BYTES = 16 << 20  # each way. What passes it is dropped, and tunnels send it again
_QUEUE_MESSAGES = 1 << 16
_MAX_LEARNED_NODES = 64
_FAILURES = (OSError, nats.errors.Error)

logging.getLogger("nats").addHandler(logging.NullHandler())
# The way in which nats-py starts TLS makes asyncio log this whenever a broker hangs up.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received()" not in str(record.msg))


class Refused(Exception):
    """The broker does not accept the token."""


class Listener(Protocol):
    def connected(self, node: str) -> None: ...

    def disconnected(self, failure: Exception) -> None:
        """The connection broke, or an attempt failed at every node."""

    def message(self, subject: str, reply: str, data: bytes) -> None: ...

    def undelivered(self, conversation: str) -> None:
        """The broker knows no subscriber for a message that we sent."""


class _Client(Client):
    """nats-py would stop reading at a subject that is not UTF-8, or at a damaged header.

    None of its callbacks hears of that, so this wraps a private method, which `Link` insists on.
    """

    async def _process_msg(self, *args: Any, **kwargs: Any) -> None:
        with suppress(ValueError, IndexError):
            await super()._process_msg(*args, **kwargs)


class Link:
    """nats-py can reconnect too, but gives up for good after most errors that a server reports."""

    def __init__(
        self, broker: Broker, token: str, label: str, listener: Listener, subjects: Sequence[str]
    ) -> None:
        if not hasattr(Client, "_process_msg"):
            raise Unavailable(
                "With this version of nats-py, one damaged message could cut off the broker.",
                "Run pip install 'nats-py==2.17.*'.",
            )
        self.inbox = wire.new_inbox()
        self.max_payload = 1 << 20
        self._seeds = broker.nodes
        self._learned: list[str] = []
        self._token = token
        self._label = label
        self._listener = listener
        self._subjects = (f"{self.inbox}.*", *subjects)
        self._client: Client | None = None
        self._outbox: deque[tuple[str, bytes, str]] = deque()
        self._outbox_bytes = 0
        self._wake = asyncio.Event()
        self._closing = False

    @property
    def up(self) -> bool:
        return self._client is not None

    def send(self, subject: str, conversation: str, data: bytes) -> None:
        """At most once, like the broker itself."""
        if self.up and self._outbox_bytes < _QUEUE_BYTES and len(self._outbox) < _QUEUE_MESSAGES:
            self._outbox.append((subject, data, f"{self.inbox}.{conversation}"))
            self._outbox_bytes += len(data)
            self._wake.set()

    async def run(self) -> None:
        """Until cancelled."""
        pause, lost = _RETRY_SECONDS[0], ""
        clock = asyncio.get_running_loop().time
        while not self._closing:
            nodes = list(dict.fromkeys([*self._seeds, *self._learned]))
            failures, began = [], clock()
            random.shuffle(nodes)
            for node in sorted(nodes, key=lost.__eq__):
                if (failure := await self._use(node)) is None:
                    lost = node
                    if clock() - began > _RETRY_SECONDS[1]:
                        pause = _RETRY_SECONDS[0]
                    break
                failures.append(failure)
            else:
                self._listener.disconnected(max(failures, key=lambda f: isinstance(f, Refused)))
            await asyncio.sleep(pause * random.uniform(0.5, 1))  # or all hosts would come at once
            pause = min(2 * pause, _RETRY_SECONDS[1])

    async def finish(self) -> None:
        """Hand the broker what is queued, if it takes that promptly."""
        self._closing = True
        if self._client:  # in a task, as nats-py can swallow the cancellation of a timeout
            flushing = asyncio.create_task(self._flush(self._client))
            await asyncio.wait([flushing], timeout=_CLOSE_SECONDS)

    async def _flush(self, client: Client) -> None:
        with suppress(*_FAILURES):
            await self._publish_queued(client)
            await client.flush()

    async def _use(self, node: str) -> Exception | None:
        """Return why the node cannot be used, or None once it has served and been lost."""
        client, noted = _Client(), deque[Exception](maxlen=1)

        async def note(error: Exception) -> None:
            noted.append(error)
            self._wake.set()

        try:
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    await self._connect(client, node, note)
            except Exception as error:  # nats-py does not check what a server tells it
                if "authorization violation" in str(error).lower():
                    return Refused()
                return noted[0] if noted and isinstance(error, nats.errors.Error) else error
            await self._serve(client, node)
            self._listener.disconnected(ConnectionError("the connection was lost"))
            return None
        finally:
            with suppress(Exception):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await client.close()

    async def _connect(self, client: Client, node: str, note: ErrorCallback) -> None:
        async def closed() -> None:
            self._wake.set()

        await client.connect(
            f"nats://{node}",
            token=self._token or None,
            name=self._label,
            error_cb=note,
            closed_cb=closed,
            allow_reconnect=False,
            max_reconnect_attempts=1,  # 0 would mean for ever
            reconnect_time_wait=0,
            connect_timeout=_CONNECT_SECONDS,
            ping_interval=_PING_SECONDS,
            max_outstanding_pings=2,
        )
        for subject in self._subjects:
            await client.subscribe(
                subject,
                cb=self._deliver,
                pending_bytes_limit=_QUEUE_BYTES,
                pending_msgs_limit=_QUEUE_MESSAGES,
            )
        await client.flush()

    async def _serve(self, client: Client, node: str) -> None:
        self._client, self.max_payload = client, client.max_payload
        writer = asyncio.create_task(self._write(client))
        try:
            self._listener.connected(node)
            # The writer can hang on a node that reads nothing, which only the pings reveal.
            while client.is_connected and not writer.done():
                await asyncio.wait([writer], timeout=_PING_SECONDS)
        finally:
            self._client = None
            writer.cancel()
            self._outbox.clear()
            self._outbox_bytes = 0
            learned = [url.netloc for url in client.discovered_servers]
            self._learned = list(dict.fromkeys(learned + self._learned))[:_MAX_LEARNED_NODES]

    async def _write(self, client: Client) -> None:
        with suppress(*_FAILURES):
            while client is self._client and client.is_connected:
                if not self._outbox:
                    self._wake.clear()
                    await self._wake.wait()
                await self._publish_queued(client)

    async def _publish_queued(self, client: Client) -> None:
        while self._outbox and client is self._client:
            subject, data, reply = self._outbox.popleft()
            self._outbox_bytes -= len(data)
            await client.publish(subject, data, reply)

    async def _deliver(self, message: Msg) -> None:
        if wire.is_end(message.reply):
            self._listener.message(message.subject, message.reply, message.data)
        elif message.headers and message.headers.get("Status") == "503":  # "no responders"
            self._listener.undelivered(wire.id_of(message.subject))


def describe(failure: Exception) -> str:
    """Why a broker cannot be reached, in words of ours or the system's: never the server's."""
    if isinstance(failure, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({failure.verify_message})"
    if isinstance(failure, TimeoutError):
        return "it does not answer"
    if isinstance(failure, ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(failure, OSError):
        # asyncio replaces the system's text with the address.
        known = failure.errno and failure.errno > 0
        return os.strerror(failure.errno or 0) if known else failure.strerror or str(failure)
    if "maximum connections" in str(failure).lower():
        return "it takes no more connections"
    return "it does not speak NATS, or hung up"
