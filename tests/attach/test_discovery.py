"""Listing finds Pythons by what they have loaded, and says why one cannot be attached."""

import shutil

import psutil
import pytest

from tests import interpreters
from tests.attach.staging import BECOME_NOBODY, as_root, ask, version_of
from ynp_attach.discovery import python_processes


def listing(monkeypatch, *processes):
    monkeypatch.setattr(psutil, "pids", lambda: [process.pid for process in processes])
    return {found.info.pid: found for found in python_processes()}


def test_pythons_are_listed_and_others_are_not(launch, spawn, monkeypatch, tmp_path):
    builds = [interpreters.require(name) for name in ("3.8", "3.8", "3.13", "3.14t")]
    pythons = [launch("obedient.py", python=python) for python in builds]
    impostor = spawn(shutil.copy(shutil.which("cat"), tmp_path / "python3"))
    gone = spawn("true")
    gone.wait()
    found = listing(monkeypatch, *pythons, impostor, gone)
    assert {pid: entry.python_version for pid, entry in found.items()} == {
        process.pid: version_of(process) for process in pythons
    }
    assert {(each.attachable, each.problem, each.info.app_name) for each in found.values()} == {
        (True, "", "obedient")
    }
    assert found[pythons[-1].pid].python_flavor == "free-threaded"


def test_an_old_python_is_listed_with_its_version(launch, monkeypatch):
    python = interpreters.find("3.7") or pytest.skip("no Python 3.7")
    process = launch("obedient.py", python=python)
    found = listing(monkeypatch, process)[process.pid]
    assert (found.python_version, found.attachable) == (version_of(process), False)
    assert "not supported" in found.problem


@as_root
def test_unreadable_processes_are_listed_if_they_look_like_python(launch, spawn):
    rows = "[(f.info.user, f.attachable, f.problem) for f in discovery.python_processes()]"
    answer = ask(rows, launch("obedient.py").pid, setup=BECOME_NOBODY)
    assert answer.startswith("[('root', False, 'No permission")
    assert ask(rows, spawn("cat").pid, setup=BECOME_NOBODY) == "[]"
