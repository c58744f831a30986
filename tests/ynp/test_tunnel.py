"""A tunnel's two ends, joined by a path that loses, repeats and reorders messages."""

import asyncio
import random
import socket

import pytest

from ynp.broker import tunnel
from ynp.broker.tunnel import WINDOW, Tunnel
from ynp.broker.wire import Flag, Here, Segment


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    monkeypatch.setattr(tunnel, "_ASK_SECONDS", 0.004)
    monkeypatch.setattr(tunnel, "_KEEPALIVE_SECONDS", 0.02)


class Pair:
    """`fate` gives the delay of each copy of a message that arrives."""

    def __init__(self, fate=lambda: [0], segment=tunnel.SEGMENT):
        self.fate, self.log, self.carried = fate, [], 0
        self.ended = [asyncio.Event(), asyncio.Event()]
        self.ends = [
            Tunnel(self._path(side), self.ended[side].set, opening=not side, segment=segment)
            for side in (0, 1)
        ]

    def _path(self, side):
        def arrive(message):
            if not self.ended[1 - side].is_set():
                self.ends[1 - side].receive(Segment.unpack(message))
            elif not self.ended[side].is_set():
                self.ends[side].receive(Segment(Flag.RESET))

        def send(segment):
            self.log.append((side, segment.offset + len(segment.data), segment.received))
            self.carried += len(segment.data)
            for delay in self.fate():
                asyncio.get_running_loop().call_later(delay, arrive, segment.pack())

        return send

    async def streams(self):
        made = []
        for end in self.ends:
            inner, outer = socket.socketpair()
            await asyncio.get_running_loop().connect_accepted_socket(lambda end=end: end, inner)
            made.append(await asyncio.open_connection(sock=outer))
        return made


@pytest.mark.parametrize("seed", range(6))
def test_both_streams_arrive_whole_and_then_the_end(seed):
    chance = random.Random(seed)
    segment = chance.choice([1000, tunnel.SEGMENT])
    there, back = chance.randbytes(50 * segment + seed), chance.randbytes(20 * segment)

    def fate():
        return chance.choices([[0], [], [0, 0.002], [0.003]], [14, 4, 1, 1])[0]

    async def exchange():
        pair = Pair(fate, segment)
        (near, near_writer), (far, far_writer) = await pair.streams()
        near_writer.write(there)
        far_writer.write(back)
        assert await near.readexactly(len(back)) == back
        near_writer.close()
        assert await far.read() == there
        far_writer.close()
        for ended in pair.ended:
            await ended.wait()

    asyncio.run(exchange())


def test_a_reader_that_stalls_holds_the_writer_back_and_loses_nothing():
    data = random.Random(0).randbytes(8 * WINDOW)

    async def exchange():
        pair = Pair()
        (_, writer), (reader, far_writer) = await pair.streams()
        writer.write(data)
        while len(pair.log) < 100 or len(set(pair.log[-20:])) > 2:  # only keep-alives are left
            await asyncio.sleep(0.01)
        assert max(sent for _, sent, _ in pair.log) < 2 * WINDOW
        assert writer.transport.get_write_buffer_size() > 4 * WINDOW
        assert await reader.readexactly(len(data)) == data
        writer.close()
        far_writer.close()

    asyncio.run(exchange())


def test_a_slow_path_carries_nothing_twice():
    data = random.Random(0).randbytes(WINDOW)

    async def exchange():
        pair = Pair(lambda: [0.03])  # many times the wait before a question
        (_, writer), (reader, far_writer) = await pair.streams()
        writer.write(data)
        assert await reader.readexactly(len(data)) == data
        assert pair.carried == len(data)
        writer.close()
        far_writer.close()

    asyncio.run(exchange())


@pytest.mark.parametrize("limit", ["SILENCE_SECONDS", "ABSENCE_SECONDS"])
def test_a_tunnel_ends_when_the_other_end_is_gone(monkeypatch, limit):
    monkeypatch.setattr(tunnel, limit, 0.05)

    async def exchange():
        pair = Pair(list)
        if limit == "ABSENCE_SECONDS":
            pair.fate = lambda: (
                asyncio.get_running_loop().call_soon(pair.ends[0].undelivered) and []
            )
        (reader, writer), (_, far_writer) = await pair.streams()
        async with asyncio.timeout(60):
            assert await reader.read() == b""
        assert pair.ended[0].is_set()
        pair.ends[1].abort()
        writer.close()
        far_writer.close()

    asyncio.run(exchange())


def test_a_receipt_for_what_was_never_sent_is_ignored():
    async def exchange():
        pair = Pair()
        (_, writer), (reader, far_writer) = await pair.streams()
        pair.ends[0].receive(Segment(Flag.GAP, 1 << 63, 1 << 63, 1 << 63, b"far ahead"))
        writer.write(b"hello")
        assert await reader.readexactly(5) == b"hello"
        writer.close()
        far_writer.close()

    asyncio.run(exchange())


@pytest.mark.parametrize("message", [b"", b"S", b"H", b"H\0", b"H\0a b", b"H\0\x1b[2J", b"H\0a\n"])
def test_other_messages_are_not_understood(message):
    assert Segment.unpack(message) is None
    assert Here.unpack(message) is None
