"""One end of a tunnel: carries a socket's bytes, in order, over messages that may get lost.

Bytes are kept until they are acknowledged, and sent again from where the other end reports a gap.
After a silence the sender only asks: the question follows the data on its path, and so tells a
loss from a slow path.
"""

import asyncio
from collections.abc import Callable
from typing import cast

from ynp.broker.wire import Flag, Segment

WINDOW = 1 << 20  # the bytes that an end holds for each direction
SEGMENT = 64 << 10
SILENCE_SECONDS = 120.0  # the longest outage that a tunnel outlives
ABSENCE_SECONDS = 15.0  # the same, while the broker says that the other end is not on it
_KEEPALIVE_SECONDS = 5.0
_ASK_SECONDS = 1.0


class Tunnel(asyncio.Protocol):
    """`send` takes segments for the other end, and `ended` is called once."""

    def __init__(
        self,
        send: Callable[[Segment], None],
        ended: Callable[[], None],
        *,
        opening: bool,
        segment: int = SEGMENT,
    ) -> None:
        self._send_segment, self._ended = send, ended
        self._opening, self._segment = opening, segment
        self._loop = asyncio.get_running_loop()
        self._socket: asyncio.Transport | None = None
        self._over = False

        self._unacknowledged = bytearray()
        self._acknowledged = 0  # the offset of that buffer
        self._sent = 0
        self._most_sent = 0
        self._limit = 0  # until the other end has a socket to write to
        self._flight = 4 * segment  # how much may be under way
        self._acknowledged_at_tick = 0
        self._rewound_at = -1
        self._drained = False  # the socket has no more to give

        self._received = 0
        self._answer_due = False

        self._heard = self._asked = self._moved = self._loop.time()
        self._absent_since: float | None = None
        self._timer = self._loop.call_later(_ASK_SECONDS / 2, self._tick)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)
        self._socket.set_write_buffer_limits(WINDOW // 2, WINDOW // 4)
        if self._over:
            self._socket.abort()
        else:
            self._signal(Flag.ASK)

    def data_received(self, data: bytes) -> None:
        if not self._unacknowledged:
            self._moved = self._loop.time()
        self._unacknowledged += data
        if self._socket and len(self._unacknowledged) >= WINDOW:
            self._socket.pause_reading()
        self._transmit()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained = True
        self._transmit()

    def resume_writing(self) -> None:
        self._signal(Flag.NONE)

    def receive(self, segment: Segment) -> None:
        if Flag.RESET in segment.flags:
            self._end()
            return
        self._heard, self._absent_since = self._loop.time(), None
        self._opening = False
        self._take_acknowledgement(segment)
        self._take_data(segment)
        if (segment.data or Flag.ASK in segment.flags) and not self._answer_due:
            self._answer_due = True
            self._loop.call_soon(self._answer)  # one for all that came together
        self._transmit()

    def undelivered(self) -> None:
        now = self._loop.time()
        if self._absent_since is None:
            self._absent_since = now
        elif now - self._absent_since > ABSENCE_SECONDS:
            self.abort()

    def reconnected(self) -> None:
        """Whatever was under way, in either direction, is lost."""
        self._absent_since = None
        self._rewound_at = -1
        self._signal(Flag.GAP | Flag.ASK)

    def abort(self) -> None:
        self._signal(Flag.RESET)
        if self._socket and not self._over:
            self._socket.abort()
        self._end()

    def _end(self) -> None:
        if not self._over:
            self._over = True
            self._timer.cancel()
            self._unacknowledged.clear()
            if self._socket:
                self._socket.close()  # after what it still has to write
            self._ended()

    def _take_acknowledgement(self, segment: Segment) -> None:
        if not self._acknowledged <= segment.received <= self._most_sent:
            return
        self._limit = max(self._limit, segment.limit)
        if done := segment.received - self._acknowledged:
            del self._unacknowledged[:done]
            self._acknowledged = segment.received
            self._sent = max(self._sent, segment.received)
            self._flight = min(WINDOW, self._flight + done)
            self._moved = self._heard
            if self._socket and len(self._unacknowledged) < WINDOW:
                self._socket.resume_reading()
        # Each segment behind one gap reports it.
        if Flag.GAP in segment.flags and self._rewound_at != self._acknowledged:
            self._rewind()

    def _take_data(self, segment: Segment) -> None:
        if segment.offset > self._received:
            self._signal(Flag.GAP)
        elif data := segment.data[self._received - segment.offset :][: self._room()]:
            self._received += len(data)
            if self._socket and not self._socket.is_closing():
                self._socket.write(data)

    def _room(self) -> int:
        return WINDOW - self._socket.get_write_buffer_size() if self._socket else 0

    def _transmit(self) -> None:
        held = self._acknowledged + len(self._unacknowledged)
        stop = min(held, self._limit, self._acknowledged + self._flight)
        while self._sent < stop and not self._over:
            start = self._sent - self._acknowledged
            size = min(self._segment, stop - self._sent)
            self._signal(Flag.NONE, bytes(self._unacknowledged[start : start + size]))
            self._sent += size
            self._most_sent = max(self._most_sent, self._sent)
        if self._drained and not self._unacknowledged:
            # All has arrived. Should this get lost, the other end's next message meets a reset.
            self._signal(Flag.RESET)
            self._end()

    def _rewind(self) -> None:
        self._sent = self._rewound_at = self._acknowledged
        self._flight = self._segment
        self._transmit()

    def _answer(self) -> None:
        if self._answer_due:
            self._signal(Flag.NONE)

    def _signal(self, flags: Flag, data: bytes = b"") -> None:
        if not self._over:
            self._answer_due = False
            flags |= Flag.OPEN if self._opening else Flag.NONE
            limit = self._received + self._room()
            self._send_segment(Segment(flags, self._sent, self._received, limit, data))

    def _tick(self) -> None:
        self._timer = self._loop.call_later(_ASK_SECONDS / 2, self._tick)
        now = self._loop.time()
        # A long queue before a slow path would hold up the pings of the broker's connection.
        if done := self._acknowledged - self._acknowledged_at_tick:
            self._flight = min(self._flight, max(2 * self._segment, 3 * done))
            self._acknowledged_at_tick = self._acknowledged
        if self._unacknowledged:
            due = max(self._moved, self._asked) + _ASK_SECONDS
        else:
            quiet = _ASK_SECONDS if self._absent_since else _KEEPALIVE_SECONDS
            due = max(self._heard, self._asked) + quiet
        if now - self._heard > SILENCE_SECONDS:
            self.abort()
        elif now > due:
            self._asked, self._rewound_at = now, -1
            self._signal(Flag.ASK)
