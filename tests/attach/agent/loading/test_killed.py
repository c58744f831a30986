"""The loader and its helper may be killed at any step."""

import itertools
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests import interpreters
from tests.attach.agent.loading.subject import Subject
from ynp_attach.agent.loader import Loading
from ynp_attach.agent.loading import helper, library
from ynp_attach.agent.loading.queue import QueueBusy
from ynp_attach.agent.loading.stub import make_stub
from ynp_attach.process import freeze

DRIVER = Path(__file__).with_name("driver.py")
WRITES = {(101, 4), (101, 6)}  # ptrace's POKETEXT and POKEUSER


def die_before_write(errand, count):
    """Do the helper's work in a child. Tell whether it got as far as that write."""
    # gRPC starts threads in the child of a process that has used it, which would take the signal.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    if child := os.fork():
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    call, writes = freeze._call, itertools.count()

    def counting(*arguments):
        if (arguments[0] == 311 or arguments[:2] in WRITES) and next(writes) == count:
            os.kill(os.getpid(), signal.SIGKILL)
        return call(*arguments)

    try:
        freeze._call, freeze._STOP_SECONDS = counting, 10
        os._exit(helper.attempt(errand))
    finally:
        os._exit(1)


def idle_subject(launch, python):
    subject = Subject(launch, "reading", python).blocked()
    loading = Loading(subject.target, 30)
    loading.cancel()
    stub = make_stub(subject.target, library.read_library(library.PATH).bootstrap)
    # With a deadline long past, the call is made and starts no thread.
    return subject, loading._queue, replace(loading._errand, stub=stub, ticket=1 << 32)


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("name", ["3.8", "3.11", "3.12", "3.13", "3.11-dbg"])
def test_the_helper_is_killed_before_each_write(launch, name):
    subject, queue, errand = idle_subject(launch, interpreters.require(name))
    for words in (1, 40):  # of the code
        assert die_before_write(errand, words)
        subject.run()
    assert not die_before_write(errand, -1)
    for withdrawing in (False, True):
        for count in itertools.count():
            subject.run()
            assert not queue._calls()
            subject.blocked()
            if withdrawing:
                assert not die_before_write(errand, -1)
            if not die_before_write(replace(errand, stub=None) if withdrawing else errand, count):
                break
            assert withdrawing or not queue._calls()
        assert count >= 2
    loading = subject.pending("waiting to read")
    subject.wake_for(loading).close()
    subject.assert_unharmed()


@pytest.mark.parametrize("name", ["3.8", "3.12", "3.13"])
def test_a_locked_queue_is_left_alone(launch, name):
    subject, queue, errand = idle_subject(launch, interpreters.require(name))
    layout = errand.layout
    if queue._counted:
        lock, locked = queue._ceval + layout.pending_mutex, b"\1"
    else:
        lock, locked = queue._get(layout.pending_lock, 8), b"\0"
    with (subject.folder / "mem").open("r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), locked, lock)
    with pytest.raises(QueueBusy):
        queue.post(None, errand.stub.address, errand.ticket)


def test_the_loader_is_killed_at_each_step(launch):
    steps = ["Loading._check_outcome", "Link.__init__", "Handover.send", "Handover.answer"]
    steps.append("Link.close")
    subjects = [Subject(launch, "ticking", interpreters.require("3.12")) for _ in steps]
    for subject, step in zip(subjects, steps, strict=True):
        driver = subprocess.run([sys.executable, DRIVER, str(subject.pid), step])
        assert driver.returncode == -signal.SIGKILL
    for subject in subjects:
        subject.await_agent_gone()
        subject.load().close()
        assert subject.copies() == 1
        subject.assert_unharmed()
