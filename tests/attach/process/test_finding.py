"""Noticing new processes, late execs, descendants and units."""

import sys
import threading
import time

import pytest

from ynp_attach.process import census
from ynp_attach.process.lineage import Lineage
from ynp_attach.process.procfs import peek
from ynp_attach.process.suspects import Suspects
from ynp_attach.process.unit import unit_name


@pytest.mark.parametrize(
    ("cgroups", "unit"),
    [
        (b"0::/system.slice/shop.service\n", "shop.service"),
        (b"0::/system.slice/shop.service/workers\n", "shop.service"),
        (b"4:memory:/a.service\n1:name=systemd:/system.slice/b:c.service\n0::/\n", "b:c.service"),
        (b"0::/user.slice/user@1000.service/app.slice/mine.service\n", "mine.service"),
        (b"0::/user.slice/user-1000.slice/session-3.scope\n", "session-3.scope"),
        (b"0::/system.slice/_cpu.service\n", "cpu.service"),
        (b"0::/docker/abc\n", ""),
        (b"", ""),
    ],
)
def test_units(cgroups, unit):
    assert unit_name(cgroups) == unit


@pytest.mark.parametrize("threads", [1, 100])
def test_a_process_is_new_once_and_a_thread_never(spawn, threads):
    old = spawn("sleep", "60")
    counting, done = census.Census(), threading.Event()
    started = [threading.Thread(target=done.wait) for _ in range(threads)]
    for thread in started:
        thread.start()
    new = spawn("sleep", "60")
    seen = [stat.pid for _ in range(3) for stat in counting.newcomers()]
    done.set()
    assert seen.count(new.pid) == 1
    assert not {old.pid, *(thread.native_id for thread in started)} & set(seen)


def test_a_sleeper_is_left_alone_until_it_calls_exec(spawn):
    script = 'echo; read line; exec "$0" -ISc "print(flush=True); input()"'
    shell = spawn("sh", "-c", script, sys.executable)
    shell.stdout.readline()
    suspects = Suspects()
    suspects.add(before := peek(shell.pid))
    assert [stat.pid for stat in suspects.due()] == [shell.pid]
    time.sleep(0.1)  # past the pause after the first look
    assert not suspects.due()
    print(file=shell.stdin, flush=True)
    shell.stdout.readline()
    (after,) = suspects.due()
    assert after.placement != before.placement
    shell.kill()
    shell.wait()
    assert not suspects.due()


def test_the_rest_of_a_pipeline_is_no_descendant(spawn):
    shell = spawn("bash", "-c", "set -m; sh -c 'echo $$; exec cat' | cat")
    root = peek(int(shell.stdout.readline()))
    everyone = census.all_processes()
    assert sum(stat.group == root.pid for stat in everyone) == 2
    assert [stat.pid for stat in Lineage(root.pid, root.birth, [root]).admit(everyone)] == [
        root.pid
    ]
    shell.stdin.close()
    shell.wait()


def test_a_child_that_was_read_as_its_parent_exited_is_known_like_an_orphan(spawn):
    script = "sh -c 'sleep 60 & echo $!; read line'; echo; read line"
    shells = [spawn("sh", "-c", script) for _ in range(2)]
    root = peek(shells[0].pid)
    descendant, stranger = (peek(int(shell.stdout.readline())) for shell in shells)
    for shell in shells:
        print(file=shell.stdin, flush=True)
        shell.stdout.readline()
    assert Lineage(root.pid, root.birth, [root]).admit([descendant, stranger]) == [descendant]
