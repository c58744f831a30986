"""What the agent recorded stays exact in a full buffer, a snapshot and the next daemon."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.ynpd.agent_batches import START, STEP, Agent, shop
from ynp.v1.view_pb2 import Selector
from ynp_attach.agent.records import AllocationsPlan, ExceptionsPlan, Kind, ProbesPlan, TracingPlan
from ynpd.analysis.allocations import allocations
from ynpd.analysis.exceptions import exceptions
from ynpd.analysis.grid import grid
from ynpd.analysis.probes import probes
from ynpd.analysis.select import select
from ynpd.profile.archive import read_manifest
from ynpd.profile.cutting import cut
from ynpd.profile.errors import BadSnapshot
from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES, TRACING
from ynpd.profile.snapshot import read_snapshot, write_snapshot
from ynpd.sessions.analysis_job import analyse

STORED = Path(__file__).with_name("version-1-agent.ynp")


def views(profile):
    return (
        grid(select(profile, Selector())),
        allocations(profile, select(profile, Selector(data=ALLOC))),
        exceptions(select(profile, Selector(data=EXCEPTIONS)), stacks=True),
        probes(select(profile, Selector(data=PROBES)), stacks=True),
    )


def test_a_stored_snapshot_still_opens():
    assert views(read_snapshot(STORED)) == views(shop().profile())
    manifest = read_manifest(STORED)
    assert (manifest.version, manifest.samples) == (1, 61)
    assert manifest.data_sets["probes"].lost == {"sql_table_full": 1}
    assert b'"calls": "40"' in analyse(STORED)["grid.json"]


def test_the_next_daemon_takes_everything_back(tmp_path):
    before, after = shop(), Agent(now=START + 100 * STEP)
    with (tmp_path / "x.ynp").open("wb") as file:
        write_snapshot(before.profile(), file)
    after.holdings.load(read_snapshot(tmp_path / "x.ynp"))
    assert views(after.profile()) == views(before.profile())
    assert after.holdings.extent() == before.holdings.extent()
    after.start(ALLOC, AllocationsPlan()).send(Kind.ALLOCATIONS, ("leak", 0, 1, 8, 8, 1))
    reply = views(after.profile())[1]
    assert (reply.bytes, reply.live_bytes, reply.untracked_bytes) == (980_008, 8, 80_000)


@pytest.mark.parametrize(
    ("member", "dtype", "value"),
    [
        ("calls/runs.wall_self_ns", "<i8", -1),
        ("calls/runs.wall_calls", "<i8", 77),
        ("allocations/runs.growth_bytes", "<i8", 2**62),
        ("exceptions/runs.stack", "<i4", 99),
        ("probes/runs.subject", "<i4", 99),
        ("probes/runs.amount", "<i8", -2),
    ],
)
def test_a_wrong_value_is_refused(tmp_path, member, dtype, value):
    with zipfile.ZipFile(STORED) as good, zipfile.ZipFile(tmp_path / "x.ynp", "w") as bad:
        for name in good.namelist():
            head = np.array([value] * (name == member), dtype).tobytes()
            bad.writestr(name, head + good.read(name)[len(head) :])
    with pytest.raises(BadSnapshot, match=f"damaged: .*{member.partition('/')[0]}"):
        read_snapshot(tmp_path / "x.ynp")


def test_a_full_buffer_loses_resolution_and_no_call():
    agent = Agent(limit_bytes=40_000).start(TRACING, TracingPlan())
    for step in range(1000):
        agent.send(Kind.TRACING, *((f"main f{n}", n % 2, n, 10, 0) for n in range(10)))
        if step == 122:
            agent.holdings.keep_apart({TRACING: agent.now})
    profile, summary = agent.profile(), agent.holdings.summary(TRACING)
    rows = grid(select(profile, Selector())).rows
    assert {row.name: row.calls for row in rows} == {f"f{n}": n * 1000 for n in range(10)} | {
        "main": 0
    }
    assert (summary.samples, summary.lost) == (45_000, {})
    assert summary.size_bytes < 50_000
    ticks = profile.data_sets[TRACING].ticks
    assert (ticks.elapsed_ns, ticks.weight_ns[-1]) == (1000 * STEP, STEP)
    assert START + 123 * STEP in ticks.time_ns


def test_each_later_part_of_allocations_knows_what_is_live():
    whole = shop().profile().data_sets[ALLOC]
    for step in 2, 3, 4:
        whole = cut(whole, whole.ticks.time_ns > START + step * STEP)
        assert (whole.runs.bytes.sum(), whole.runs.live_change.sum()) == (0, 80_000)


def test_what_cannot_be_joined_is_counted_as_it_goes():
    agent = Agent(limit_bytes=10_000)
    for _ in range(50):
        agent.now += STEP
        agent.start(EXCEPTIONS, ExceptionsPlan()).send(Kind.EXCEPTIONS, ("f KeyError", 0, 2))
    summary = agent.holdings.summary(EXCEPTIONS)
    assert 0 < summary.samples == 100 - summary.lost["buffer_full"] < 100


def test_long_events_are_bounded_by_size():
    agent = Agent(limit_bytes=20_000).start(PROBES, ProbesPlan(("sql",)))
    agent.send(events=[agent.event("sql", "x" * 1000, n, 1) for n in range(100)])
    summary = agent.holdings.summary(PROBES)
    assert summary.size_bytes <= 20_000
    assert 0 < summary.samples == 100 - summary.lost["sql_table_full"]


def test_amounts_that_cannot_be_true_are_counted_and_left_out():
    agent = Agent().start(TRACING, TracingPlan())
    agent.send(Kind.TRACING, ("f", 0, -1, 5, 0), ("g", 0, 1, 2**62, 0), ("h", 0, 1, 5, 0))
    reply = grid(select(agent.profile(), Selector()))
    assert ([row.name for row in reply.rows], reply.coverage.lost) == (["h"], {"implausible": 2})
