"""The ring of events: what does not fit is counted, and garbage does no harm."""

import os
import random
import struct

from tests.attach.agent.probes.probed import told
from ynp_attach.agent.events import Events
from ynp_attach.agent.harvest import Names
from ynp_attach.agent.region import Region, constants
from ynp_attach.probe_names import PROBES
from ynp_attach.target import Target


def test_a_full_ring_counts_what_it_drops_and_goes_on(shared_probed):
    target = shared_probed()
    target.run("import sqlite3; execute = sqlite3.connect(':memory:').cursor().execute")
    target.start("sql")
    for _ in range(2):
        target.run("for _ in range(3000): execute('select 1 as ' + 'x' * 5000)")
        target.drain()
    assert target.lost > 0
    assert len(target.events) + target.lost == 6000
    (subject,) = {event.subject for event in target.events}
    assert len(subject) <= 2048
    assert subject.endswith("xx…")
    target.run("execute('select 2')")
    assert told(target.drain()) == [("execute", "select ?", "", None)]


def test_stacks_stay_right_when_their_table_starts_afresh(shared_probed):
    target = shared_probed()
    target.run("""
        import os
        def down(depth):
            return down(depth - 1) if depth else os.close(os.open(os.devnull, 0))
    """)
    target.start("files")
    target.run("down(500)\n" * 150)
    stacks = [target.stack(e) for e in target.drain() if e.subject == os.devnull]
    assert constants.YNP_EVENT_STACKS < 150 * 500
    assert [stack[501] for stack in stacks] == [("<module>", n + 1) for n in range(150)]


def test_garbage_is_counted_and_gives_only_sound_events(launch):
    fd = os.memfd_create("test", os.MFD_ALLOW_SEALING)
    region = Region(fd, Target.open(launch("obedient.py").pid).runtime)
    os.close(fd)
    names, chance = Names(region), random.Random(1)
    events, ring = Events(region, names, lambda *_: 0), region.part("events")
    texts = b"sql\0execute\0select 1\0\0"
    sound = struct.pack("<IiQqqqiII4xIi", 64 + len(texts), 1, 1, 1, 1, 1, -1, 0, 1, 0, 0) + texts
    found = damaged = 0
    for at in range(0, 2000 * len(sound), len(sound)):
        record = bytearray(sound)
        record[chance.randrange(len(sound))] = chance.randrange(256)
        ring[at : at + len(sound)] = record
        region.header.events_written = at + len(sound)
        new, bad = events.read()
        assert all(e.probe in PROBES and e.stack >= 0 and e.duration_ns >= 0 for e in new)
        found, damaged = found + len(new), damaged + bad
    assert found > 0 < damaged
    assert found + damaged >= 2000
    for written in (2**64 - 1, 5):
        region.header.events_written = written
        assert events.read() == ([], 1)
