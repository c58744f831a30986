"""A target's own seccomp policy never kills it for the agent's sake."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ynp
from tests import interpreters
from tests.attach.agent.loading.policies import (
    ALLOW,
    EPERM,
    IF_EQUAL,
    IF_SET,
    KILL,
    LOAD,
    NOTIFY,
    RETURN,
    TRAP,
    confining,
    policy,
    program,
)
from tests.attach.agent.loading.subject import Subject
from tests.waiting import until
from tests.ynpd.sessions.unattended import daemon_with
from ynp_attach.agent.loader import Loading
from ynp_attach.agent.loading import refusals, seccomp
from ynp_attach.agent.records import AllocationsPlan, Kind
from ynp_attach.errors import AttachError
from ynp_attach.process.procfs import read_status

MEMFD_CREATE, CLONE, CLONE3, MADVISE, MOUNT, RESTART = 319, 56, 435, 28, 165, 219
TICK = "import select\nwhile not select.select([0], [], [], 0.002)[0]: bytearray(100)"


@pytest.fixture
def administrator():
    if not read_status(Path("/proc/self")).effective >> 21 & 1 or seccomp.modes(os.getpid()):
        pytest.skip("only CAP_SYS_ADMIN, under no filter, can read one")


@pytest.fixture(scope="module")
def daemon():
    with daemon_with() as client:
        yield client


def confined(launch, *filters, name="3.13"):
    subject = Subject(launch, "reading", interpreters.require(name))
    for each in filters:
        subject.run(confining(each))
    return subject


def ticking(subject):
    print(f"exec({TICK!r})", file=subject.process.stdin, flush=True)
    return subject


def assert_refused(subject, words, trust=False):
    with pytest.raises(AttachError, match=words):
        until(Loading(subject.target, 30, trust).poll)
    assert subject.copies() == 0


@pytest.mark.usefixtures("administrator")
@pytest.mark.parametrize(
    ("number", "action", "name"),
    [(MEMFD_CREATE, KILL, "memfd_create"), (CLONE3, TRAP, "clone3"), (MADVISE, 0, "madvise")],
)
def test_a_lethal_filter_is_refused_though_trusted(launch, number, action, name):
    harmless = policy([MOUNT], KILL)
    subject = ticking(confined(launch, harmless, policy([number], action), harmless))
    assert_refused(subject, f"could kill it for the agent.s {name}", trust=True)
    subject.assert_unharmed()


@pytest.mark.usefixtures("administrator")
def test_the_filter_of_any_thread_counts_and_the_stop_does_not_trip_it(launch):
    subject = confined(launch)
    source = f"{confining(policy([RESTART], KILL))}; import select; select.poll().poll(3600000)"
    thread = f"threading.Thread(target=exec, args=[{source!r}, {{}}], daemon=True)"
    subject.run(f"import threading; {thread}.start()")
    [tid] = until(lambda: seccomp.modes(subject.pid))
    until(lambda: (subject.folder / f"task/{tid}/syscall").read_text().startswith("7 "))
    assert_refused(subject, "could kill it for the agent.s restart_syscall")
    until(lambda: (subject.folder / f"task/{tid}/syscall").read_text().startswith("7 "))
    subject.assert_unharmed()


@pytest.mark.usefixtures("administrator")
@pytest.mark.parametrize("name", ["3.8", "3.13", "3.14t"])
def test_the_calls_that_are_checked_are_enough(daemon, launch, name):
    own = [15, 23, 231, 270]  # rt_sigreturn, select, exit_group and pselect6
    allowed = [*{call.number for call in seccomp.CALLS}, *own]
    subject = ticking(confined(launch, policy(allowed, ALLOW, KILL), name=name))
    session = daemon.attach(subject.pid, ["tracing=full", "alloc_each=1", "exceptions=on"])
    session.start("probes")
    for recording in ("tracing", "alloc", "exceptions", "probes"):
        session.wait_started(recording)
    assert subject.copies() == 1
    session.detach(discard=True)
    subject.await_agent_gone()
    subject.assert_unharmed()


@pytest.mark.usefixtures("administrator")
def test_a_filter_that_answers_with_an_error_only_fails_the_load(launch, monkeypatch):
    monkeypatch.setattr("ynp_attach.agent.loader._GREETING_SECONDS", 0.2)
    subject = ticking(confined(launch, policy([MEMFD_CREATE], EPERM)))
    assert_refused(subject, "could not start a thread or make a memfd")
    subject.assert_unharmed()


def test_an_unreadable_filter_needs_trust(launch, monkeypatch):
    monkeypatch.setattr(refusals, "_CAP_SYS_ADMIN", 0)
    subject = confined(launch, policy([MOUNT], KILL)).blocked()
    stops = subject.stops()
    assert_refused(subject, r"(?s)cannot check.*agent_trust_seccomp")
    assert subject.stops() == stops
    link = until(Loading(ticking(subject).target, 30, trust_seccomp=True).poll)
    link.start(Kind.ALLOCATIONS, AllocationsPlan(each=1)).result(30)
    link.close()
    subject.assert_unharmed()


def test_the_option_vouches_for_what_a_supervisor_decides(daemon, launch):
    subject = ticking(confined(launch, policy([204], NOTIFY)))
    with pytest.raises(ynp.Error, match="seccomp policy that ynpd cannot check"):
        daemon.attach(subject.pid, ["exceptions=on"]).wait_started("exceptions")
    session = daemon.attach(subject.pid, ["exceptions=on", "agent_trust_seccomp"])
    session.wait_started("exceptions")
    assert subject.copies() == 1
    subject.assert_unharmed()


def test_strict_mode_is_refused():
    source = "import ctypes, os; ctypes.PyDLL(None).prctl(22, 1); os.write(1, b'.'); os.read(0, 1)"
    if seccomp.modes(os.getpid()):
        pytest.skip("a process under a filter cannot enter strict mode")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", source], **pipes) as process:
        assert process.stdout.read(1) == b"."
        with pytest.raises(AttachError, match="could kill it"):
            refusals.has_filters_to_read(process.pid, trusted=True)


def on_argument(number, place, *test):
    """Kills for this call if the test of a word of its arguments holds."""
    head = (LOAD, 0, 0, 0), (IF_EQUAL, 0, len(test) + 2, number), (LOAD, 0, 0, place)
    return program(*head, *test, (RETURN, 0, 0, KILL), (RETURN, 0, 0, ALLOW))


@pytest.mark.parametrize(
    "test",
    [
        [(IF_SET, 0, 1, 0x10000000)],  # CLONE_NEWUSER
        [(0x54, 0, 0, 0x10000), (IF_EQUAL, 0, 1, 0)],  # A &= CLONE_THREAD
        [(0x02, 0, 0, 3), (0x61, 0, 0, 3), (0x1C, 0, 0, 0), (IF_EQUAL, 1, 0, 0)],  # A -= A, by X
    ],
)
def test_known_arguments_decide_and_unknown_ones_may_be_anything(test):
    seccomp.check({on_argument(CLONE, 16, *test)})
    with pytest.raises(seccomp.Lethal):
        seccomp.check({on_argument(CLONE, 24, *test)})
