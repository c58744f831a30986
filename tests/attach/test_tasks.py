"""Dumps of asyncio tasks, against what asyncio itself says of them."""

import json
import struct

import pytest

from tests import interpreters
from ynp_attach.cpython import asyncio_registry
from ynp_attach.errors import AttachError, BadMemory, UnsupportedPython
from ynp_attach.target import Target
from ynp_attach.tasks import UNREADABLE, TaskReader, dump_tasks


@pytest.fixture(params=interpreters.SUPPORTED[3:])
def python(request):
    return interpreters.require(request.param)


def calls(frames):
    return [frame.function.name for frame in frames]


def test_every_task_has_its_name_chain_and_awaiters(launch, python):
    process = launch("awaits.py", "everything", python=python)
    with Target.open(process.pid) as target:
        tasks = {task.id: task for task in dump_tasks(target)}
    named = {task.name: task for task in tasks.values()}

    for address, (name, chain) in json.loads(process.ready).items():
        task = tasks[int(address)]
        places = [[frame.function.name, frame.line] for frame in reversed(task.frames)]
        assert (task.name, task.running, task.tid) == (name, False, process.pid)
        assert name == "wrapped" or places[: len(chain)] == chain
        awaiters = [tasks[each].name for each in task.awaited_by]
        assert awaiters == ([name[3:]] if name.startswith("of ") else [])
    assert calls(named["wrapped"].frames) == [
        *("sleep", "leaf", "Awaitable.__await__", "items", "wrapped")
    ]
    assert named["of wait"].frames[1].source == "await asyncio.sleep(1000)"
    assert "in Python" in named

    running = {task.name: calls(task.frames) for task in tasks.values() if task.running}
    eager = {"eager": ["block", "blocker"]} if python.minor >= 12 else {}
    assert running == {"Task-1": ["block", "blocker", "everything"], **eager}
    assert len(tasks) == len(json.loads(process.ready)) + len(running)


def test_a_chain_that_keeps_changing_is_never_torn(launch, python):
    real = [["swing", side, f"{side}_inner", "sleep", "__sleep0"] for side in ("left", "right")]
    seen, looks = [], 0
    with Target.open(launch("awaits.py", "restless", python=python).pid) as target:
        reader = TaskReader(target)
        while looks < 200 or len(seen) < 40:  # from another CPU, few looks find it holding still
            looks += 1
            for chain in reader.census().chains.values():
                if chain.head.name == "swing" and chain.frames not in ((), (UNREADABLE,)):
                    seen.append(calls(chain.frames))
    assert [each for each in seen if each not in [*real, ["swing"]]] == []


def test_a_loop_in_another_thread_and_the_limit(launch, python, monkeypatch):
    process = launch("awaits.py", "crowd_in_thread", 200, python=python)
    with Target.open(process.pid) as target:
        tasks = dump_tasks(target)
        assert sum(task.tid not in (0, process.pid) for task in tasks) == 201
        assert len({task.name for task in tasks}) == 202
        monkeypatch.setattr(asyncio_registry, "MAX_TASKS", 180)
        with pytest.raises(AttachError, match="has more than"):
            dump_tasks(target)


def test_a_program_without_asyncio_has_no_tasks(launch):
    with Target.open(launch("service.py").pid) as target:
        assert dump_tasks(target) == []


def test_an_older_python_is_refused_by_name(launch):
    process = launch("awaits.py", "crowd", 1, python=interpreters.require("3.10"))
    with Target.open(process.pid) as target, pytest.raises(UnsupportedPython, match=r"3\.10\."):
        dump_tasks(target)


def test_a_broken_list_ends_the_walk(monkeypatch):
    class Knot:
        def read(self, address, size):
            return struct.pack("<QQ", 64, 64)[:size]

    monkeypatch.setattr(asyncio_registry, "MAX_TASKS", 100)
    with pytest.raises(BadMemory):
        asyncio_registry.walk_list(Knot(), 8)
