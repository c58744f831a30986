"""The moment for which a load stops the target: it loses no signal, and leaves nothing frozen."""

import os
import signal
import time

import psutil

from tests import interpreters
from tests.attach.agent.loading.subject import Subject
from tests.waiting import until
from ynp_attach.agent.loader import Loading
from ynp_attach.target import Target

PIPE_BYTES = 65536  # the target notes each signal in a pipe


def test_no_signal_is_lost(launch):
    process = launch("signals.py", python=interpreters.require("3.11"))
    sent = 0
    with Target.open(process.pid) as target:
        loading = Loading(target, 60)
        while not (link := loading.poll()):
            if sent < PIPE_BYTES // 2:
                process.send_signal(signal.SIGRTMIN)
                sent += 1
            time.sleep(0.0001)
        link.close()
    process.terminate()
    assert int(process.communicate()[0]) == sent > 0


def test_a_thread_in_uninterruptible_sleep_is_not_left_frozen(launch, tmp_path):
    subject = Subject(launch, "reading", interpreters.require("3.11"))
    os.mkfifo(fifo := tmp_path / "fifo")
    opening = f"[(os.POSIX_SPAWN_OPEN, 9, '{fifo}', 0, 0)]"
    line = f"import os; os.posix_spawnp('true', ['true'], {{}}, file_actions={opening})"
    print(line, file=subject.process.stdin, flush=True)
    until(psutil.Process(subject.pid).children)
    subject.pending("a thread does not stop").cancel()
    fifo.write_bytes(b"")
    assert subject.process.stdout.readline() == "done\n"
    subject.run()
    assert subject.copies() == 0
    subject.assert_unharmed()
