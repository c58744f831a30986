"""Finds each planted fault with the commands that the README shows."""

import json
import re
import time

import psutil
import pytest


def rows(ynp, *arguments):
    return json.loads(ynp(*arguments, "--json"))["rows"]


def rows_once(ynp, enough, *arguments):
    """Ask a live session until it has seen enough, however slow the machine is."""
    while not enough(found := rows(ynp, "report", *arguments)):
        time.sleep(0.1)
    return found


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi", "celery", "pool"])
def test_a_hot_spot_in_a_worker(ynp, plant, name):
    program = plant(name, "hot_spot")
    ynp("record", program.root, "--children", "-d", "0.5", "-o", "slow.ynp")
    # The master and the other workers may still be busy starting.
    hottest = rows(ynp, "report", "slow.ynp", "--thread", program.worker)[0]
    assert (hottest["module"], hottest["name"]) == ("faults", "checksum")


def test_a_master_points_to_its_workers(ynp, start_ynp, plant):
    program = plant("uwsgi", "hot_spot")
    parents = dict(line.split()[:2] for line in ynp("ps").splitlines() if line)
    assert parents[str(program.worker)] == str(program.root)

    def notes(*arguments):
        process = start_ynp(*arguments)
        _, err = process.communicate()
        assert process.returncode == 0, err
        return err

    left_out = rf"The Python children of {program.root} are left out: .*\b{program.worker}\b"
    assert re.search(f"{left_out}.*--children", notes("record", program.root, "-d", "0.1"))
    assert re.search(left_out, notes("heap", program.root, "-O", "max_pause=60s"))
    assert "left out" not in notes("record", program.root, "-d", "0.1", "--children")
    assert "left out" not in notes("record", program.worker, "-d", "0.1")


@pytest.mark.parametrize("name", ["uvicorn", "uwsgi", "celery", "pool"])
def test_a_deadlock(ynp, daemon, plant, name):
    program = plant(name, "deadlock")
    session = ynp("attach", program.worker, "frozen_after=300ms").strip()

    def in_cycle(found):
        return [row for row in found if row.get("lock", {}).get("deadlock")]

    frozen = rows_once(ynp, lambda found: len(in_cycle(found)) >= 2, session, "--view", "frozen")
    one, other = in_cycle(frozen)
    assert (one["lock"]["owner_tid"], other["lock"]["owner_tid"]) == (other["tid"], one["tid"])
    assert one["frames"][0]["function"] == other["frames"][0]["function"] == "transfer"
    assert "2 in a deadlock" in ynp("report", session, "--view", "frozen")


@pytest.mark.parametrize("name", ["celery", "pool"])
def test_workers_that_wait_for_work_are_not_frozen(ynp, daemon, plant, name):
    program = plant(name, "leak")
    workers = [child.pid for child in psutil.Process(program.root).children()]
    assert len(workers) >= 2
    for worker in workers:
        while '"MainThread": lock' not in (dump := ynp("dump", worker)) and "_recv (" not in dump:
            time.sleep(0.05)
    for session in [ynp("attach", worker, "frozen_after=300ms").strip() for worker in workers]:
        threads = session, "--view", "threads"
        rows_once(ynp, lambda found: any(int(row["samples"]) > 10 for row in found), *threads)
        assert not rows(ynp, "report", session, "--view", "frozen")


@pytest.mark.parametrize("name", ["uvicorn", "uwsgi"])
def test_gil_contention(ynp, daemon, plant, name):
    program = plant(name, "contention")
    session = ynp("attach", program.worker, "sampling").strip()

    def both_wait(found):
        return sum(int(row["gil_wait_ns"]) > 300e6 for row in found) >= 2

    waiting = rows_once(ynp, both_wait, session, "--view", "threads")
    assert any(row["name"] == "indexer" and int(row["gil_wait_ns"]) for row in waiting)
    summary = ynp("record", program.worker, "-d", "1", "-o", "slow.ynp")
    assert "of the busy time was spent waiting for the GIL" in summary
    assert rows(ynp, "report", "slow.ynp", "--clock", "gil")[0]["name"] == "checksum"


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi", "celery"])
def test_a_slow_query(ynp, daemon, plant, name):
    program = plant(name, "slow_query")
    session = ynp("attach", program.worker, "probe_on=sql").strip()
    rows_once(ynp, lambda found: len(found) >= 10, session, "--view", "probes")
    by_subject = ynp("report", session, "--probe", "sql", "--by", "subject", "--json")
    slowest = json.loads(by_subject)["groups"][0]
    assert slowest["subject"].startswith("WITH RECURSIVE days")
    stacks = ynp("report", session, "--probe", "sql", "--stacks", "--limit", 1)
    assert "slow_query" in stacks


@pytest.mark.parametrize("name", ["gunicorn", "uwsgi", "pool"])
def test_a_leak(ynp, plant, name):
    program = plant(name, "leak")
    biggest = ynp("heap", program.worker, "-O", "max_pause=60s").splitlines()[1]
    assert re.fullmatch(r" *40\.\d MB +[\d.]+ +faults\.receipts", biggest)


def test_a_numpy_job(ynp, plant):
    pid = plant("numpy", "").worker
    summary = ynp("record", pid, "-d", "0.5")
    assert "rank" in summary.splitlines()[1].split() and "the GIL" not in summary
    # Nine batches are kept by their views alone. The tenth is in use.
    biggest = ynp("heap", pid, "-O", "max_pause=60s").splitlines()[1]
    assert re.fullmatch(r" *36\.0 MB +[\d.]+ +__main__\.previews", biggest)
