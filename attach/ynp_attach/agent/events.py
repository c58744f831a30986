"""Reads the events that an agent's probes have put in its ring."""

import struct
from collections.abc import Callable

from ynp_attach.agent.harvest import Names
from ynp_attach.agent.records import ProbeEvent
from ynp_attach.agent.redaction import redact
from ynp_attach.agent.region import Region, constants
from ynp_attach.agent.text import decode
from ynp_attach.probe_names import PROBES
from ynp_attach.records import NO_PARENT

_HEAD = struct.Struct("<IiQqqqiII4x")  # struct ynp_event
_FRAME = struct.Struct("<Ii")  # struct ynp_event_frame
_RING: int = constants.YNP_EVENT_BYTES
_MAX_RECORD = 1 << 14
_MAX_LABEL, _MAX_SUBJECT = 64, 2048
_MAX_DURATION_NS = 1 << 60
_MAX_START_NS = 1 << 62


class Events:
    def __init__(self, region: Region, names: Names, thread: Callable[[int, int], int]) -> None:
        """`thread` numbers a thread, given its tid in the target's namespace and its pthread."""
        self._region, self._names, self._thread = region, names, thread
        self._read = 0
        self._stacks: list[int] = []  # ours, by the agent's number

    def read(self) -> tuple[list[ProbeEvent], int]:
        """Return the new events, and the number of records that made no sense."""
        written = self._region.header.events_written
        size, start = written - self._read, self._read % _RING
        ring = self._region.part("events")
        sound, wrapped = 0 <= size <= _RING, max(start + size - _RING, 0)
        data = b"".join((ring[start : start + size], ring[:wrapped])) if sound else b""
        self._region.header.events_read = self._read = written
        self._names.read()  # now, so that every event has its names
        events: list[ProbeEvent] = []
        damaged, at = int(not sound), 0
        while at < len(data):
            size = int.from_bytes(data[at : at + 4], "little")
            if not _HEAD.size <= size <= min(_MAX_RECORD, len(data) - at):
                return events, damaged + 1
            if event := self._event(data[at : at + size]):
                events.append(event)
            else:
                damaged += 1
            at += size
        return events, damaged

    def _event(self, record: bytes) -> ProbeEvent | None:
        _, tid, pthread, start, duration, amount, known, before, count = _HEAD.unpack_from(record)
        texts_at = _HEAD.size + count * _FRAME.size
        texts = decode(record[texts_at:]).split("\0")
        del self._stacks[before:]  # the agent starts afresh when its table is full
        if len(texts) != 5 or before != len(self._stacks) or not NO_PARENT <= known < before:
            return None
        if before + count > constants.YNP_EVENT_STACKS:
            return None
        stack = NO_PARENT if known == NO_PARENT else self._stacks[known]
        for name, line in _FRAME.iter_unpack(record[_HEAD.size : texts_at]):
            stack = self._names.stack(stack, name, line)
            self._stacks.append(stack)
        probe, operation, subject, outcome, _ = texts
        timely = 0 <= start < _MAX_START_NS and 0 <= duration < _MAX_DURATION_NS
        if stack == NO_PARENT or probe not in PROBES or not timely:
            return None
        subject, outcome = redact(probe, subject[:_MAX_SUBJECT], outcome[:_MAX_LABEL])
        thread = self._thread(tid, pthread)
        known_amount = amount if amount >= 0 else None
        return ProbeEvent(
            probe,
            operation[:_MAX_LABEL],
            subject,
            outcome,
            start,
            duration,
            thread,
            stack,
            known_amount,
        )
