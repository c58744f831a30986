"""Joining the profiles of many hosts, whose ids all collide, and splitting them again."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.recordings import EPOCH_NS, MS, SAMPLING, Run, profile_of, recordings, spelled
from ynp.v1.episode_pb2 import EPISODE_KIND_FROZEN, Episode
from ynp.v1.view_pb2 import GROUPING_HOST, GROUPING_PROCESS, GROUPING_THREAD, Selector
from ynpd.analysis.episodes import episodes
from ynpd.analysis.grouping import grouped
from ynpd.analysis.hosts import hosts, on_hosts
from ynpd.analysis.select import select
from ynpd.analysis.threads import threads
from ynpd.analysis.tree import tree
from ynpd.export import chrome, firefox
from ynpd.profile.errors import BadRequest, NotRecorded
from ynpd.profile.hosts import join_hosts
from ynpd.profile.model import RECORDER
from ynpd.profile.snapshot import read_snapshot, write_snapshot


@pytest.fixture
def fleet():
    frozen = Episode(kind=EPISODE_KIND_FROZEN, pid=7, tid=1, duration_ns=MS, lock={"id": 8})
    frozen.start.FromNanoseconds(EPOCH_NS + 20 * MS)
    runs = [Run(("main", "slow"), count=20, cpu_ns=90 * MS), Run(("main", "fast"), 20, 10)]
    first = profile_of(runs, lost={"late": 2})
    second = profile_of([Run(("main", "fast"), count=10, cpu_ns=40 * MS)])
    recorded = {"web-1": first, "web-2": second}
    return join_hosts(
        {name: [replace(each, episodes=(frozen,))] for name, each in recorded.items()},
        {"db": "It went away."},
    )


def test_each_host_has_a_row_and_one_that_failed_says_why(fleet, tmp_path):
    with (tmp_path / "all.ynp").open("wb") as file:
        write_snapshot(fleet, file)
    profile = read_snapshot(tmp_path / "all.ynp")
    reply = hosts(profile, select(profile, Selector()))
    assert [(r.name, r.samples, r.cpu_ns, r.top_function, r.top_self_ns) for r in reply.rows] == [
        ("web-1", 30, 90 * MS, "slow", 200 * MS),
        ("web-2", 10, 40 * MS, "fast", 100 * MS),
        ("db", 0, 0, "", 0),
    ]
    assert [dict(row.health.lost_ticks) for row in reply.rows] == [{"late": 2}, {}, {}]
    assert not reply.rows[2].HasField("cpu_ns")
    assert reply.rows[2].problem == reply.coverage.failed_hosts[0].problem == "It went away."


@given(st.lists(recordings(), min_size=2, max_size=3))
def test_a_host_comes_out_as_it_went_in(drawn):
    parts = {f"h{number}": [profile_of(*each)] for number, each in enumerate(drawn)}
    whole = join_hosts(parts, {})
    for name, (part,) in parts.items():
        alone = on_hosts(whole, [name.upper()])
        before, after = part.data_sets[SAMPLING], alone.data_sets[SAMPLING]
        assert [process.host for process in alone.processes] == [name]
        assert spelled(after) == spelled(before)
        assert after.runs.cpu_ns.sum() == before.runs.cpu_ns.sum()
        assert after.health.ticks == before.health.ticks
        assert {thread.process for thread in after.threads} <= {0}


def test_a_part_holds_nothing_of_the_other_hosts(fleet):
    part = on_hosts(fleet, ["*-2"])
    samples = part.data_sets[SAMPLING]
    assert {function.name for function in samples.functions} == {"main", "fast"}
    assert (len(samples.ticks), dict(samples.health.lost_ticks)) == (10, {})
    assert [each.host for each in part.episodes] == [each.name for each in part.hosts] == ["web-2"]


def test_a_part_has_its_own_ticks_and_losses_in_every_data_set(tmp_path):
    def recorded(count, **options):
        profile = profile_of([Run(("main",), count=count)], **options)
        return [replace(profile, data_sets={RECORDER: profile.data_sets[SAMPLING]})]

    whole = join_hosts({"a": recorded(3, lost={"late": 2}), "b": recorded(5)}, {})
    with (tmp_path / "all.ynp").open("wb") as file:
        write_snapshot(whole, file)
    profile = read_snapshot(tmp_path / "all.ynp")
    healths = (on_hosts(profile, [name]).data_sets[RECORDER].health for name in "ab*")
    assert [(each.ticks, dict(each.lost_ticks)) for each in healths] == [
        (3, {"late": 2}),
        (5, {}),
        (8, {"late": 2}),
    ]


def test_a_host_that_is_unknown_or_failed_is_refused(fleet):
    with pytest.raises(BadRequest, match="no host 'web-3'"):
        on_hosts(fleet, ["web-1", "web-3"])
    with pytest.raises(NotRecorded, match="It went away"):
        on_hosts(fleet, ["db"])


def test_equal_ids_stay_apart_in_views(fleet):
    selection = select(fleet, Selector())
    rows = threads(fleet, selection).rows
    assert [(row.host, row.pid, row.tid) for row in rows] == [("web-1", 7, 1), ("web-2", 7, 1)]
    _, frozen = episodes(fleet, Selector(), None, EPISODE_KIND_FROZEN)
    assert [each.host for each in frozen] == ["web-1", "web-2"]
    for by, title in {
        GROUPING_HOST: "{}",
        GROUPING_PROCESS: "app (7) on {}",
        GROUPING_THREAD: "t1 (1) on {}",
    }.items():
        roots = [row for row in tree(grouped(selection, by), 0).rows if not row.depth]
        assert [(row.name, row.total_samples) for row in roots] == [
            (title.format("web-1"), 30),
            (title.format("web-2"), 10),
        ]


def test_equal_ids_stay_apart_in_exports(fleet):
    selection = select(fleet, Selector())
    events = json.loads(b"".join(chrome.write(selection)))["traceEvents"]
    titles = {
        each["pid"]: each["args"]["name"] for each in events if each["name"] == "process_name"
    }
    assert sorted(titles.values()) == ["app on web-1", "app on web-2"]
    first, second = json.loads(b"".join(firefox.write(selection)))["threads"]
    assert first["pid"] != second["pid"] and first["tid"] != second["tid"]
