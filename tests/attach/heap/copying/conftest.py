"""Targets to copy, and ways to steer the copier."""

import contextlib
import ctypes

import pytest

from tests.attach.heap.copying.subject import Subject
from ynp_attach.heap.copying import copy, pages
from ynp_attach.heap.copying.pause import Pause
from ynp_attach.heap.copying.room import Room

PR_SET_DUMPABLE = 4


@pytest.fixture
def subject_on(launch, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(python=None):
            found = Subject(launch("obedient.py", python=python), tmp_path)
            stack.enter_context(found.target)
            return found

        yield start
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, ctypes.c_ulong(1))


@pytest.fixture
def subject(subject_on):
    return subject_on()


@pytest.fixture
def room(monkeypatch):
    """Say how much memory and disk the copier is to find."""
    return lambda *sizes: monkeypatch.setattr(copy, "measure_room", lambda _: Room(*sizes))


@pytest.fixture(params=["memory", "file"])
def place(request, room):
    if request.param == "file":
        room(129 << 20, 1 << 40)
    return request.param


@pytest.fixture(params=["new", "old"])
def kernel(request, monkeypatch):
    """An old one does not know the request that scans page tables."""
    if request.param == "old":
        monkeypatch.setattr(pages, "_PAGEMAP_SCAN", 0xC06066FF)


@pytest.fixture
def before_pause(monkeypatch):
    """Have something happen between the preparation and the pause."""
    run = Pause.run
    return lambda act: monkeypatch.setattr(Pause, "run", lambda *args: (act(), run(*args))[1])
