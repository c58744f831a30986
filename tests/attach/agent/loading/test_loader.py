"""Loading into real interpreters that work, wait, fork and exit."""

import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests import interpreters
from tests.attach.agent.loading.subject import Subject
from tests.waiting import until
from ynp_attach.agent.loader import _HOLD, Loading
from ynp_attach.agent.loading import library
from ynp_attach.agent.loading.waiting import is_lone
from ynp_attach.errors import AttachError
from ynp_attach.process.procfs import read_page, read_stat

QUEUES = ["3.8", "3.11", "3.12", "3.14t"]  # one of each design


@pytest.fixture(params=QUEUES)
def each_queue(request):
    return interpreters.require(request.param)


def test_a_signal_handler_that_raises_loses_nothing(launch, python):
    subject = Subject(launch, "interrupted", python)
    subject.load().close()
    subject.assert_unharmed()


def test_a_signal_that_comes_while_the_bootstrap_holds_the_thread_raises_after_it(
    launch, each_queue
):
    subject = Subject(launch, "awaiting_alarm", each_queue).blocked()
    loading = subject.pending("waiting to read")
    print(file=subject.process.stdin, flush=True)
    until(subject.has_had_a_thread)
    subject.process.send_signal(signal.SIGALRM)
    until(loading.poll).close()
    assert subject.process.stdout.readline() == "exit 7\n"
    subject.assert_unharmed()


def test_a_main_thread_in_join_is_woken_unseen(launch, python):
    subject = Subject(launch, "joining", python).blocked()
    subject.load().close()
    subject.assert_unharmed()


@pytest.mark.parametrize("mode", ["timed_event", "event_loop", "churning"])
@pytest.mark.parametrize("name", ["3.9", "3.14"])
def test_other_ways_to_wait(launch, name, mode):
    subject = Subject(launch, mode, interpreters.require(name)).blocked()
    subject.load().close()
    subject.assert_unharmed()


@pytest.mark.parametrize("name", ["3.12", "3.13", "3.14t"])
def test_any_thread_will_do_from_3_12(launch, name):
    subject = Subject(launch, "sleeping", interpreters.require(name)).blocked()
    subject.load().close()
    subject.assert_unharmed()


def test_a_process_whose_first_thread_has_ended(launch, recent):
    subject = Subject(launch, "reading", recent)
    ticking = "import time\nwhile True: time.sleep(0.002)"
    subject.run(f"import _thread; _thread.start_new_thread(exec, ({ticking!r}, {{}}))")
    leave = "import ctypes; ctypes.CDLL(None).syscall(60, 0)"  # exit, of this thread alone
    print(leave, file=subject.process.stdin, flush=True)
    until(lambda: read_stat(subject.folder).exiting)
    subject.load().close()


@pytest.mark.parametrize(("mode", "words"), [("sleeping", "is sleeping"), ("selecting", "I/O")])
def test_before_3_12_the_main_thread_is_needed(launch, mode, words):
    subject = Subject(launch, mode, interpreters.require("3.11")).blocked()
    loading = subject.pending(words)
    assert "before Python 3.12" in loading.reason
    loading.cancel()
    subject.assert_unharmed()


def test_the_deadline_names_the_reason(launch, recent):
    subject = Subject(launch, "reading", recent).blocked()
    loading = subject.pending("waiting to read")
    loading._deadline = time.monotonic()
    with pytest.raises(AttachError, match=r"within 30 s: .* waiting to read"):
        until(loading.poll)
    subject.assert_unharmed()


def test_an_idle_target_is_pending_until_it_runs_and_a_cancelled_load_does_nothing(
    launch, each_queue
):
    subject = Subject(launch, "reading", each_queue).blocked()
    loading = subject.pending("waiting to read")
    loading.cancel()
    with pytest.raises(AttachError, match="cancelled"):
        loading.poll()
    until(lambda: not loading._queue._calls())
    subject.run()
    assert (subject.count("task"), subject.count("fd"), subject.copies()) == (1, 3, 0)
    again = subject.pending("waiting to read")
    subject.wake_for(again).close()
    subject.assert_unharmed()


@pytest.mark.parametrize("late", [False, True])
def test_a_bootstrap_that_nobody_withdrew_does_nothing_once_it_is_late(
    launch, recent, monkeypatch, late
):
    an_hour_ago = SimpleNamespace(time=lambda: time.time() - 3600, monotonic=time.monotonic)
    monkeypatch.setattr("ynp_attach.agent.loader.time", an_hour_ago if late else time)
    subject = Subject(launch, "reading", recent).blocked()
    loading = subject.pending("waiting to read")
    subject.run()
    assert not loading._queue._calls()
    assert subject.has_had_a_thread() != late
    subject.await_agent_gone()
    loading.cancel()
    subject.assert_unharmed()


def test_a_forked_child_ignores_the_call_that_it_inherits(launch, tmp_path):
    subject = Subject(launch, "reading", interpreters.require("3.11")).blocked()
    os.mkfifo(gate := tmp_path / "gate")
    report = tmp_path / "report"
    subject.run(
        f"import os, threading; threading.Thread(target=lambda: (open({str(gate)!r}).read(),"
        "os.fork() or ([0 for _ in range(9999)],"
        f"os.symlink(str(len(os.listdir('/proc/self/task'))), {str(report)!r}), os._exit(0))"
        ")).start()"
    )
    loading = subject.blocked().pending("waiting to read")
    gate.write_text("")
    until(report.is_symlink)
    assert report.readlink() == Path("1")
    subject.wake_for(loading).close()
    subject.assert_unharmed()


@pytest.mark.parametrize("name", ["3.8", "3.12", "3.14t", "3.15"])
def test_a_lone_thread_that_forks_all_the_time_notices_no_load(launch, name):
    subject = Subject(launch, "forking", interpreters.require(name))
    for _ in range(3):
        subject.load().close()
    subject.assert_unharmed()


@pytest.mark.parametrize("step", ["_meet", "_hand_over"])
def test_a_held_target_goes_on_without_a_late_loader_which_tries_again(
    launch, recent, monkeypatch, step
):
    monkeypatch.setattr("ynp_attach.agent.loader._GREETING_SECONDS", 0.2)
    subject, original = Subject(launch, "forking", recent), getattr(Loading, step)

    def late(*arguments):
        began = time.monotonic()
        monkeypatch.setattr(Loading, step, original)
        until(lambda: subject.count("task") == 2 or time.monotonic() > began + 5)
        subject.await_agent_gone()
        return original(*arguments)

    monkeypatch.setattr(Loading, step, late)
    subject.load().close()
    subject.assert_unharmed()


def test_the_thread_of_a_dead_loader_does_not_count_as_the_applications(launch, recent):
    subject = Subject(launch, "joining", recent).blocked()
    until(lambda: is_lone(subject.pid) is False)
    subject = Subject(launch, "reading", recent).blocked()
    loading = subject.pending("waiting to read")
    print("pass", file=subject.process.stdin, flush=True)
    until(lambda: subject.count("fd") > 3)
    assert is_lone(subject.pid)
    loading.cancel()


def test_an_agents_thread_that_has_no_name_yet_is_waited_for(launch, recent, monkeypatch):
    subject = Subject(launch, "ticking", recent)
    link = subject.load()

    def before_it_ran(path):
        head, ours, tail = read_page(path).partition(b"(ynp agent) ")
        if not ours:
            return head
        fields = tail.split()
        fields[0], fields[11], fields[12] = b"R", b"0", b"0"  # its state and CPU times
        return head + b"(python) " + b" ".join(fields)

    until(lambda: subject.count("task") == 2)
    with monkeypatch.context() as patch:
        patch.setattr("ynp_attach.agent.loading.waiting.read_page", before_it_ran)
        loading = subject.pending("a thread of the process is starting")
    link.close()
    until(loading.poll).close()
    assert loading._errand.ticket & _HOLD
    subject.assert_unharmed()


def test_a_target_in_the_midst_of_an_import_is_loaded_once_that_is_over(launch, recent):
    subject = Subject(launch, "reading", recent)
    subject.run("import _imp; _imp.acquire_lock()")
    loading = subject.blocked().pending("waiting to read")
    link = subject.wake_for(loading)
    subject.run("import _imp; _imp.release_lock()")
    link.ready.result(30)
    link.close()
    subject.assert_unharmed()


@pytest.mark.parametrize("line", ["raise SystemExit", "import os; os.execvp('cat', ['cat'])"])
def test_a_target_that_leaves_meanwhile(launch, recent, line):
    subject = Subject(launch, "reading", recent).blocked()
    loading = subject.pending("waiting to read")
    print(line, file=subject.process.stdin, flush=True)
    until(lambda: not subject.target.current())
    with pytest.raises(AttachError, match=r"has exited|has been replaced"):
        loading.poll()
    assert subject.process.communicate() == ("", "")
    assert subject.process.returncode == 0


def test_a_suspended_target_stays_so(launch, recent):
    subject = Subject(launch, "ticking", recent)
    subject.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, subject.pid, os.WSTOPPED)
    stops = subject.stops()
    loading = subject.pending("is stopped")
    assert subject.stops() == stops
    subject.process.send_signal(signal.SIGCONT)
    until(loading.poll).close()
    subject.assert_unharmed()


def test_loads_reuse_the_library_but_not_another_build(launch, recent, tmp_path, monkeypatch):
    subject = Subject(launch, "ticking", recent)

    def load():
        subject.load().close()
        until(lambda: subject.count("task") == 1)
        return subject.copies(), subject.count("fd")

    assert [load(), load()] == [(1, 3)] * 2
    original = library.PATH.read_bytes()
    (newer := tmp_path / "newer.so").write_bytes(original.replace(b"ynp agent\0", b"ynp Agent\0"))
    monkeypatch.setattr(library, "PATH", newer)
    assert [load(), load()] == [(2, 3)] * 2
    subject.assert_unharmed()


def test_two_loaders_take_turns(launch, recent):
    subject = Subject(launch, "ticking", recent)
    first, second = Loading(subject.target, 30), Loading(subject.target, 30)
    assert "another session" in second.reason
    link = until(lambda: second.poll() or first.poll())
    link.ready.result(30)
    with pytest.raises(AttachError, match="Another session is using"):
        until(second.poll).ready.result(30)
    assert subject.copies() == 1
    link.close()
    subject.assert_unharmed()


def test_the_thread_takes_no_signal(launch, recent):
    subject = Subject(launch, "ticking", recent)
    link = subject.load()
    masks = {
        task.name: int((task / "status").read_text().partition("SigBlk:")[2].split()[0], 16)
        for task in (subject.folder / "task").iterdir()
    }
    assert masks.pop(str(subject.pid)) == 0
    (mask,) = set(masks.values())
    passing = {number for number in range(1, 65) if not mask >> number - 1 & 1}
    assert passing == {signal.SIGKILL, signal.SIGSTOP, 32, 33}
    link.close()
