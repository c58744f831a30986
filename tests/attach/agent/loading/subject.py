"""A process to load the agent into, and what can be seen of that from outside."""

import os
import signal
import subprocess
from pathlib import Path

from tests.attach.agent.hosting import load_while_reading
from tests.waiting import until
from ynp_attach.agent.loader import Loading
from ynp_attach.hangs.kernel import blocked_in
from ynp_attach.target import Target


class Subject:
    def __init__(self, launch, mode, python, *, in_child=False, **options):
        self.process = launch("loadable.py", mode, python=python, stderr=subprocess.PIPE, **options)
        self.pid = self.process.pid
        if in_child:
            self.pid = int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())
        self.folder = Path(f"/proc/{self.pid}")
        self.target = Target.open(self.pid)
        self._first_size = self.size()

    def blocked(self):
        until(lambda: blocked_in(self.pid, self.pid))
        return self

    def load(self):
        link = until(Loading(self.target, 30).poll)
        link.ready.result(30)
        return link

    def pending(self, words):
        loading = Loading(self.target, 30)
        until(lambda: loading.poll() or words in loading.reason)
        assert not loading.poll()
        return loading

    def run(self, line="pass"):
        """For the mode `reading`."""
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def wake_for(self, loading):
        return load_while_reading(self.process, loading)

    def count(self, folder):
        return len(list((self.folder / folder).iterdir()))

    def await_agent_gone(self):
        until(lambda: (self.count("task"), self.count("fd")) == (1, 3))

    def copies(self):
        lines = (self.folder / "maps").read_text().splitlines()
        return len({line.split()[4] for line in lines if "ynp-library" in line})

    def size(self):
        return int((self.folder / "statm").read_text().split()[0]) * 4096

    def has_had_a_thread(self):
        """The C library keeps the stack of one that has ended, and the bootstrap's has 8 MiB."""
        return self.size() >= self._first_size + (8 << 20)

    def stops(self):
        """This stands still while a blocked process is not touched."""
        return (self.folder / "status").read_text().partition("\nvoluntary_ctxt")[2].split()[1]

    def assert_unharmed(self):
        os.kill(self.pid, signal.SIGTERM)
        self.process.wait(30)
        output = self.process.communicate()
        assert output == ("noticed []\n", ""), output
        assert self.process.returncode == 0
        self.target.close()
