"""The frozen view: threads that stood still, by the lock that they waited for."""

from collections.abc import Iterator
from itertools import groupby

import ynp
from ynp.v1.episode_pb2 import Episode, LockWait
from ynp.v1.timeline_pb2 import GetFrozenResponse
from ynpd.cli import wording
from ynpd.cli.terminal import plain, styled
from ynpd.cli.views.coverage import host_lines, range_line
from ynpd.cli.views.episodes import episode_lines, omission_lines
from ynpd.cli.views.query import Query


def fetch(source: ynp.Source, query: Query) -> GetFrozenResponse:
    reply = source.frozen(**query.selectors)
    if query.limit and query.json:  # the text's summary is of them all
        del reply.rows[query.limit :]
    return reply


def lines(reply: GetFrozenResponse, query: Query) -> Iterator[str]:
    with_pid = len(reply.coverage.processes) > 1
    rows = sorted(reply.rows[: query.limit or None], key=lambda row: not row.lock.id)
    for (_, lock), group in groupby(rows, _awaited):
        yield styled(plain(_title(lock)), bold=True)
        yield from (line and f"  {line}" for line in episode_lines(group, with_pid, query))
    yield from wording.more(len(reply.rows) - len(rows), "row")
    for row in rows:
        if row.lock.deadlock:
            waiter = wording.thread(row.tid, row.name, host=row.host)
            yield plain(f"Deadlock: thread {waiter} waits for {_owner(row.lock)}.")
    if rows:
        yield f"{summary(reply)}."
        yield from omission_lines(rows, query)
    else:
        yield "No thread was seen to stand still for frozen_after (10 s by default)."
        yield "Plain idling, such as a pool that waits for work, does not count."
    yield range_line(reply.coverage)
    yield from host_lines(reply.coverage)


def summary(reply: GetFrozenResponse) -> str:
    threads = {(row.host, row.pid, row.tid) for row in reply.rows}
    deadlocked = {(row.host, row.pid, row.tid) for row in reply.rows if row.lock.deadlock}
    cycle = f", {len(deadlocked):,} in a deadlock" if deadlocked else ""
    return wording.count(len(threads), "frozen thread") + cycle


def _awaited(row: Episode) -> tuple[tuple[str, int], LockWait]:
    """What the waiters of one lock have in common, though only some may be part of a cycle."""
    lock = LockWait()
    lock.CopyFrom(row.lock)
    lock.deadlock = False
    return (row.host, row.pid) if lock.id else ("", 0), lock


def _title(lock: LockWait) -> str:
    if not lock.id:
        return "Not waiting for a known lock:"
    owner = f"held by {_owner(lock)}" if lock.HasField("owner_tid") else "owner unknown"
    return f"Waiting for {lock.type} {lock.id:#x}, {owner}:"


def _owner(lock: LockWait) -> str:
    return f"thread {wording.thread(lock.owner_tid, lock.owner_name)}"
