"""Whatever happens during the pause, the target runs on as it was."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests import interpreters
from tests.attach.agent.loading.policies import KILL, confining, policy
from tests.attach.heap.copying.subject import count, state
from tests.attach.staging import send, until
from ynp_attach.agent.loading import seccomp
from ynp_attach.errors import AccessDenied, AttachError, NoSuchProcess, NotRunning
from ynp_attach.heap.copying.copy import PauseTooLong, copy_memory
from ynp_attach.heap.copying.transfer import Transfer
from ynp_attach.process.handle import Process
from ynp_attach.target import Target

STUCK = Path(__file__).with_name("stuck.py")


@pytest.fixture
def in_pause(monkeypatch):
    """Have something happen once all pages are read, before the release."""
    run = Transfer.run
    return lambda act: monkeypatch.setattr(Transfer, "run", lambda *args: (run(*args), act())[0])


def holder_of(subject):
    return psutil.Process(count(subject.pid, "status", "TracerPid"))


def test_all_threads_are_held_while_they_come_and_go(subject, in_pause):
    subject.run("""
def churn():
    while True:
        thread = threading.Thread(target=time.sleep, args=[0.001])
        thread.start()
        thread.join()
for _ in range(4): start(churn)
""")
    running = []

    def look():
        for task in Path(f"/proc/{subject.pid}/task").iterdir():
            try:
                fields = (task / "stat").read_text().rpartition(")")[2].split()
            except (FileNotFoundError, ProcessLookupError):
                continue
            if fields[0] != "t" and not int(fields[6]) & 4:  # PF_EXITING
                running.append(task)

    in_pause(look)
    for _ in range(8):
        subject.copy().close()
    assert not running
    subject.assert_unharmed()


def test_the_main_thread_may_have_exited(subject):
    subject.run("data = bytearray(b'kept'); start(lambda: time.sleep(3600))")
    data = subject.value("address(data)")
    send(subject.process, "libc.syscall(60, 0)")
    until(lambda: state(subject.pid) == "Z")
    with subject.copy() as copy:
        assert copy.read(data, 4) == b"kept"


def test_no_signal_is_lost_and_job_control_still_works(launch, subject, in_pause):
    process = launch("signals.py")

    def pester():
        for _ in range(100):
            process.send_signal(signal.SIGRTMIN)

    in_pause(pester)
    with Target.open(process.pid) as target:
        for _ in range(2):
            copy_memory(target, max_pause=60, tmpdir=subject.tmpdir).close()
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
            copy_memory(target, max_pause=60, tmpdir=subject.tmpdir).close()
            until(lambda: state(process.pid) == "T")
            process.send_signal(signal.SIGCONT)
    process.terminate()
    assert process.communicate()[0] == "400\n"


def test_a_job_stop_during_the_pause_takes_effect_after_it(subject, in_pause):
    in_pause(lambda: subject.process.send_signal(signal.SIGSTOP))
    subject.copy().close()
    until(lambda: state(subject.pid) == "T")
    subject.process.send_signal(signal.SIGCONT)
    subject.assert_unharmed()


def test_a_killed_copier_releases_the_target(subject, spawn):
    copier = spawn(sys.executable, STUCK, str(subject.pid), "3600")
    assert copier.stdout.readline() == "HELD\n"
    assert state(subject.pid) == "t"
    holder = Process.open(holder_of(subject).pid)
    copier.kill()
    subject.assert_unharmed()
    assert holder.wait(None)
    holder.close()


def test_max_pause_holds_when_a_read_blocks(subject, spawn):
    copier = spawn(sys.executable, STUCK, str(subject.pid), "0.5")
    assert "released after max_pause (0.5 s)" in copier.communicate()[0]
    subject.assert_unharmed()


def test_max_pause_holds_when_the_copier_and_its_helper_are_suspended(subject, spawn):
    copier = spawn(sys.executable, STUCK, str(subject.pid), "3", "stop")
    os.waitid(os.P_PID, copier.pid, os.WSTOPPED)
    subject.assert_unharmed()
    copier.send_signal(signal.SIGCONT)
    assert "released after max_pause" in copier.communicate()[0]


@pytest.mark.parametrize("max_pause", [0, 1e-12, 0.0001])
def test_a_max_pause_that_is_too_short_fails_clearly(subject, max_pause):
    with pytest.raises(PauseTooLong, match=r"(?s)% of its memory copied.*Raise max_pause"):
        subject.copy(max_pause)
    subject.assert_unharmed()


def test_a_copy_is_refused_if_the_target_was_let_go_too_early(subject, in_pause):
    in_pause(lambda: holder_of(subject).kill())
    with pytest.raises(AttachError, match="ptrace helper ended with status -9"):
        subject.copy()
    subject.assert_unharmed()


def test_a_target_that_is_killed_in_the_pause_gives_no_copy(subject, in_pause):
    in_pause(subject.process.kill)
    with pytest.raises((NoSuchProcess, NotRunning)):
        subject.copy()
    assert subject.process.wait() == -signal.SIGKILL


def test_a_target_that_calls_exec_first_gives_no_copy(subject, before_pause):
    before_pause(lambda: subject.run("os.execlp('sh', 'sh', '-c', 'echo DONE; read line')"))
    with pytest.raises(NotRunning, match="replaced its program"):
        subject.copy()
    until(lambda: state(subject.pid) == "S")


def test_a_thread_in_uninterruptible_sleep_is_not_left_frozen(subject, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    opening = f"[(os.POSIX_SPAWN_OPEN, 9, '{fifo}', 0, 0)]"
    send(subject.process, f"os.posix_spawnp('true', ['true'], {{}}, file_actions={opening})")
    until(psutil.Process(subject.pid).children)
    with pytest.raises(AttachError, match="did not stop"):
        subject.copy()
    fifo.write_bytes(b"")
    assert subject.process.stdout.readline() == "DONE\n"
    subject.assert_unharmed()


@pytest.mark.parametrize("late", [False, True])
def test_another_tracer_is_named(subject, spawn, before_pause, late):
    if not shutil.which("strace"):
        interpreters.lacking("strace")

    def trace():
        strace = spawn("strace", "-o", os.devnull, "-p", str(subject.pid), stderr=subprocess.PIPE)
        assert "attached" in strace.stderr.readline()

    before_pause(trace) if late else trace()
    with pytest.raises(AccessDenied, match=r"\('strace'\) is tracing it.\nDetach that tracer, and"):
        subject.copy()


def test_the_stop_does_not_trip_a_seccomp_policy(subject):
    confine = confining(policy([seccomp.RESTART.number], KILL))
    source = f"{confine}; import select; select.poll().poll(3600000)"
    subject.run(f"thread = threading.Thread(target=exec, args=[{source!r}, {{}}]); thread.start()")
    call = Path(f"/proc/{subject.pid}/task/{subject.value('thread.native_id')}/syscall")
    until(lambda: call.read_text().startswith("7 "))
    subject.copy().close()
    until(lambda: call.read_text().startswith("7 "))
    subject.assert_unharmed()
