"""Fuzzes what the daemon reads from an agent, on its way to a snapshot that must be readable."""

import os
import struct
from concurrent.futures import Future
from contextlib import closing, suppress

import numpy as np

from tests.fuzz import damage, snapshots
from ynp.v1.common_pb2 import Process
from ynp_attach.agent import events, harvest, link, records, threads
from ynp_attach.agent.records import Kind
from ynp_attach.agent.region import constants
from ynp_attach.errors import AttachError
from ynp_attach.probe_names import PROBES
from ynp_attach.target import Target
from ynpd.profile.errors import BadRequest
from ynpd.profile.snapshot import read_snapshot, write_snapshot
from ynpd.sessions.agent_intake import RECORDINGS, AgentIntake
from ynpd.sessions.holdings import OF_THE_AGENT, Holdings
from ynpd.sessions.settings import SessionSettings

_START_NS = 1_700_000_000 * 10**9
_NO_TID = 1 << 23  # above any that Linux gives
_BLOCKS = 6
_PLANS = {
    Kind.TRACING: records.TracingPlan(),
    Kind.ALLOCATIONS: records.AllocationsPlan(),
    Kind.EXCEPTIONS: records.ExceptionsPlan(),
}
_SUBJECTS = ["SELECT 'a' /* b */ FROM $x$c$x$", "GET http://a:b@[::1]:7/c?d=e", "/tmp/a", "ls -l"]


class FakeAgent:
    """Writes sound records, but for one number in `1 / odds`."""

    def __init__(self, rng, region):
        self._rng, self._region, self._odds = rng, region, rng.choice([0.002, 0.01, 0.05])
        self._names = self._events = self._stacks = self._told = 0

    def _maybe(self, value, size):
        if self._rng.random() < self._odds:
            return damage.number(self._rng, value, size)
        return value % 256**size

    def _record(self, layout, *values):
        """`layout` is the struct that the daemon reads it with."""
        sizes = [struct.calcsize(f"<{code}") for code in layout.format if code in "iIqQ"]
        pairs = zip(values, sizes, strict=True)
        packed = b"".join(self._maybe(*pair).to_bytes(pair[1], "little") for pair in pairs)
        return packed.ljust(layout.size, b"\0")

    def _texts(self, *texts):
        data = "".join(f"{text}\0" for text in texts).encode()
        return damage.binary(self._rng, data) if self._rng.random() < 3 * self._odds else data

    def _append(self, part, at, data):
        self._region.part(part)[at : at + len(data)] = data
        end = at + len(data)
        # Rarely: a far end makes the reader go through all the names that there is room for.
        claimed = self._maybe(end, 8) if self._rng.random() < 0.05 else end
        setattr(self._region.header, f"{part}_written", claimed)
        return end

    def work(self):
        rng, header = self._rng, self._region.header
        for number in range(4):
            text = self._texts(f"call_{number}", "app", "app.py")
            head = self._record(harvest._NAME, harvest._NAME.size + len(text), rng.randrange(5), 7)
            self._names = self._append("names", self._names, head + text)
            self._event()
        told = self._record(threads._TOLD, 1, _NO_TID)[:12] + self._texts("worker")
        at = self._told * threads._TOLD.size
        self._region.part("thread_names")[at : at + len(told)] = told
        self._told += 1
        header.thread_names_written = self._maybe(self._told, 8)
        for number in range(_BLOCKS):
            self._block(number)
        header.blocks_used = self._maybe(_BLOCKS, 4)
        header.lost[rng.randrange(len(Kind))][rng.randrange(3)] = self._maybe(self._told, 8)

    def _event(self):
        rng = self._rng
        subject = damage.text(rng, rng.choice(_SUBJECTS))
        body = self._record(events._FRAME, rng.randrange(7), 9)
        body += self._texts(rng.choice(PROBES), "open", subject, "ok")
        facts = _NO_TID, 1, _START_NS + self._events, 1000, 5, self._stacks - 1, self._stacks, 1
        head = self._record(events._HEAD, events._HEAD.size + len(body), *facts)
        self._events = self._append("events", self._events, head + body)
        self._stacks += 1

    def _block(self, number):
        rng = self._rng
        block = np.frombuffer(self._region.part("blocks"), harvest._BLOCK)[number]
        if block["state"] == constants.YNP_FREE:
            block["count"], block["tree"], block["nodes"] = 0, rng.getrandbits(30), 0
        count = min(int(block["count"]), 20)
        state = rng.choice([constants.YNP_IN_USE, constants.YNP_FINISHED])
        facts = {"state": state, "kind": number % 3, "ordinal": 0, "count": count + 3}
        for name, value in (facts | {"tid": _NO_TID + number % 2}).items():
            block[name] = np.uint32(self._maybe(value, 4)).view(block[name].dtype)
        words = block["nodes"].view(np.uint32).reshape(constants.YNP_BLOCK_NODES, -1)
        for row in range(count, count + 3):
            node = rng.randrange(-1, row), rng.randrange(7), 9, 0
            words[row, :4] = [self._maybe(value, 4) for value in node]
        amounts = block["nodes"]["amounts"].view(np.uint64)
        for row in range(count + 3):
            amounts[row] = [self._maybe(int(value) + 3, 8) for value in amounts[row]]


def _record(rng, target):
    holdings = Holdings(1 << 24, SessionSettings(), ())
    intake = AgentIntake(holdings)
    for kind, plan in _PLANS.items():
        intake.began(RECORDINGS[kind], plan, _START_NS)
    fd = os.memfd_create("fake", os.MFD_ALLOW_SEALING)
    with os.fdopen(fd, "rb"), closing(link.Link(target, fd)) as linked:
        agent = FakeAgent(rng, linked._region)
        for _ in range(rng.randint(1, 4)):
            agent.work()
            intake.add(linked.drain(), OF_THE_AGENT)
    return holdings


def regions(folder):
    path = folder / "agent.ynp"

    def case(rng):
        link._settle(answer := Future(), damage.binary(rng, b"-The cause.\nThe remedy."))
        with suppress(AttachError):
            answer.result(0).encode()
        profile = _record(rng, target).profile(Process(pid=1), OF_THE_AGENT)
        with path.open("wb") as file:
            write_snapshot(profile, file)
        with suppress(BadRequest):
            snapshots.show(read_snapshot(path), rng.choice(OF_THE_AGENT))
        return "saved"

    with Target.open(os.getpid()) as target:
        yield case
