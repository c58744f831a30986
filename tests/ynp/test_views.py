"""The recorder's views, from the client through a real daemon to a real target."""

from contextlib import closing
from itertools import pairwise

import ynp
from ynp.pieces import join_stacks
from ynp.v1.common_pb2 import RECORDING_RECORDER, THREAD_STATE_SLEEP
from ynp.v1.timeline_pb2 import GetFrozenResponse
from ynpd.server.embedded import Embedded
from ynpd.server.splitting import PART_BYTES, split_view

QUICK = ["telemetry_period=50ms", "recorder_rate=50"]


def follow(session, count):
    points = []
    with closing(session.follow_telemetry()) as replies:
        while len(points) < count:
            points += next(replies).points
    return points


def test_every_view_answers_though_nobody_profiled_and_again_from_a_file(launch, tmp_path):
    with Embedded() as daemon, ynp.connect(daemon.address) as client:
        session = client.attach(launch("doings.py", "spin", "sleep").pid, QUICK)
        follow(session, 10)
        session.export(tmp_path / "all.ynp")
        for source in session, client.source(daemon.open_file(tmp_path / "all.ynp")):
            reply = source.threads()
            assert (reply.coverage.data, reply.rows[0].name) == (RECORDING_RECORDER, "spin")
            (row,) = source.timeline(buckets=4, threads="sleep").rows
            assert row.states[-1] == THREAD_STATE_SLEEP
            (stack,) = source.stacks(functions="spin").threads
            assert stack.frames[0].function == source.tree(threads="spin").rows[-1].name == "spin"
            (point,) = source.telemetry(limit=1).points
            assert point.peak.threads == 3
            assert not source.frozen().rows
            assert not source.stalls().rows


def test_following_telemetry_resumes_at_each_deadline_without_gaps(client, launch):
    session = client.attach(launch("doings.py", "sleep").pid, QUICK)
    with ynp.connect(client.address, timeout=2) as hasty:
        points = follow(hasty.session(session.id), 50)
    assert all(a.time.ToNanoseconds() < b.time.ToNanoseconds() for a, b in pairwise(points))
    assert points == list(session.telemetry().points)[: len(points)]


def test_a_large_reply_is_split_and_joined_again():
    deep = {"name": "deep", "frames": [{"function": "f" * 500}] * 10_000}
    whole = GetFrozenResponse(coverage={"samples": 3}, rows=[{"name": "a"}, deep, {"name": "z"}])
    merged = GetFrozenResponse()
    for part in split_view(whole):
        assert part.ByteSize() < 2 * PART_BYTES
        merged.MergeFrom(part)
    join_stacks(merged.rows)
    assert merged == whole


def test_many_rows_are_split_in_order_whatever_their_sizes():
    names = [f"{n}" * (500 if 2500 < n < 4500 else 1) for n in range(7000)]
    whole = GetFrozenResponse(rows=[{"name": name} for name in names])
    parts = list(split_view(whole))
    assert max(part.ByteSize() for part in parts) <= PART_BYTES
    assert [row.name for part in parts for row in part.rows] == names
