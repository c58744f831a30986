"""Finds each planted fault with the commands that the README shows."""

import json
import re

import psutil
import pytest

from tests.programs.against_pystack import assert_same_stacks
from tests.waiting import until


def rows(ynp, *arguments):
    return json.loads(ynp("report", *arguments, "--json"))["rows"]


def has_seen(function):
    return lambda session: session.grid(data="sampling", functions=function).coverage.samples >= 10


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi", "celery", "pool"])
def test_a_hot_spot_in_a_worker(ynp, record_until, plant, name):
    program = plant(name, "hot_spot")
    record_until(has_seen("checksum"), program.root, "--children", "-o", "slow.ynp")
    program.mend()
    # The master and the other workers may still be busy starting.
    hottest = rows(ynp, "slow.ynp", "--thread", program.worker)[0]
    assert (hottest["module"], hottest["name"]) == ("faults", "checksum")


def test_a_master_points_to_its_workers(ynp, plant):
    program = plant("uwsgi", "leak")
    parents = dict(line.split()[:2] for line in ynp("ps").splitlines() if line)
    assert parents[str(program.worker)] == str(program.root)

    def notes(*arguments):
        ynp(*arguments)
        return ynp.err

    left_out = rf"The Python children of {program.root} are left out: .*\b{program.worker}\b"
    assert re.search(left_out, notes("heap", program.root, "-O", "max_pause=60s"))
    for command in ["dump"], ["record", "-d", "0.1"]:
        assert re.search(f"{left_out}.*--children", notes(*command, program.root))
        assert not notes(*command, program.root, "--children")
        assert not notes(*command, program.worker)
    assert not notes("record", program.root, "-d", "0.1", "-O", "children=on")


@pytest.mark.parametrize("name", ["celery", "pool"])
def test_workers_that_wait_for_work_are_not_frozen(ynp, daemon, plant, name):
    program = plant(name, "leak")
    workers = [child.pid for child in psutil.Process(program.root).children()]
    assert len(workers) >= 2
    for worker in workers:
        until(lambda pid=worker: re.search(r'"MainThread": lock|_recv \(', ynp("dump", pid)))
    options = "frozen_after=200ms,recorder_rate=20"
    for session in [ynp("attach", worker, options).strip() for worker in workers]:
        view = session, "--view", "threads"
        until(lambda view=view: any(int(row["samples"]) > 10 for row in rows(ynp, *view)))
        assert not rows(ynp, session, "--view", "frozen")


@pytest.mark.parametrize("name", ["uvicorn", "uwsgi"])
def test_gil_contention(ynp, record_until, plant, name):
    def both_waited(session):
        waiters = session.threads(data="sampling", states="gil_wait").rows
        return sum(row.samples >= 10 for row in waiters) >= 2

    program = plant(name, "contention")
    summary = record_until(both_waited, program.worker, "-o", "slow.ynp")
    program.mend()
    assert "of the busy time was spent waiting for the GIL" in summary
    threads = rows(ynp, "slow.ynp", "--view", "threads")
    waiters = [row["name"] for row in threads if int(row["gil_wait_ns"])]
    assert len(waiters) >= 2 and "indexer" in waiters
    assert rows(ynp, "slow.ynp", "--clock", "gil")[0]["name"] == "checksum"


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi", "pool"])
def test_a_leak(ynp, plant, name):
    program = plant(name, "leak")
    biggest = ynp("heap", program.worker, "-O", "max_pause=60s").splitlines()[1]
    assert re.fullmatch(r" *38\.\d MiB +[\d.]+ +faults\.receipts", biggest)


@pytest.mark.parametrize(
    ("name", "fault"), [("gunicorn", "contention"), ("uwsgi", "slow_query"), ("celery", "hot_spot")]
)
def test_the_stacks_are_pystacks(ynp, plant, name, fault):
    assert_same_stacks(ynp, plant(name, fault), fault)


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi", "celery"])
def test_a_slow_query(ynp, daemon, plant, name):
    program = plant(name, "slow_query")
    session = ynp("attach", program.worker, "probe_on=sql").strip()
    until(lambda: len(rows(ynp, session, "--view", "probes")) >= 10)
    program.mend()
    by_subject = ynp("report", session, "--probe", "sql", "--by", "subject", "--json")
    slowest = json.loads(by_subject)["groups"][0]
    assert slowest["subject"].startswith("WITH RECURSIVE days")
    stacks = ynp("report", session, "--probe", "sql", "--stacks", "--limit", 1)
    assert "slow_query" in stacks


def test_a_numpy_job(ynp, record_until, plant):
    program = plant("numpy", "")
    summary = record_until(has_seen("rank"), program.worker)
    assert "rank" in summary.splitlines()[1].split() and "the GIL" not in summary
    # Nine batches are kept by their views alone. The tenth is in use.
    biggest = ynp("heap", program.worker, "-O", "max_pause=60s").splitlines()[1]
    assert re.fullmatch(r" *34\.3 MiB +[\d.]+ +__main__\.previews", biggest)
    assert_same_stacks(ynp, program, "main")


# Last, since a program that has deadlocked must be started again.
@pytest.mark.parametrize("name", ["uvicorn", "uwsgi", "celery", "pool"])
def test_a_deadlock(ynp, daemon, plant, name):
    program = plant(name, "deadlock")
    session = ynp("attach", program.worker, "frozen_after=300ms").strip()

    def cycle():
        frozen = rows(ynp, session, "--view", "frozen")
        found = [row for row in frozen if row.get("lock", {}).get("deadlock")]
        return len(found) >= 2 and found

    one, other = until(cycle)
    assert (one["lock"]["owner_tid"], other["lock"]["owner_tid"]) == (other["tid"], one["tid"])
    assert one["frames"][0]["function"] == other["frames"][0]["function"] == "transfer"
    assert "2 in a deadlock" in ynp("report", session, "--view", "frozen")
    assert_same_stacks(ynp, program, "deadlock")
