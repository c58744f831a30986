"""A target that runs the code it is sent, with the agent in it, and all that it has recorded."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import suppress

from tests import interpreters
from tests.conftest import TARGETS
from ynp_attach.agent.loader import Loading
from ynp_attach.agent.records import AllocationsPlan, ExceptionsPlan, Kind, ProbesPlan, TracingPlan
from ynp_attach.probe_names import PROBES
from ynp_attach.records import NO_PARENT
from ynp_attach.target import Target

OWN = interpreters.Interpreter(f"3.{sys.version_info.minor}", sys.executable)  # has our packages
EVERYTHING = {
    Kind.TRACING: TracingPlan(full=True),
    Kind.ALLOCATIONS: AllocationsPlan(each=1),
    Kind.EXCEPTIONS: ExceptionsPlan(),
    Kind.PROBES: ProbesPlan(PROBES),
}

_RESET = f"""
    import gc, sys, time
    while len(sys._current_frames()) > 1:
        time.sleep(0.001)
    sys.settrace(None), sys.setprofile(None)
    sys.setrecursionlimit(1000), sys.setswitchinterval(0.005), gc.enable()
    for name, module in list(sys.modules.items()):
        if name != "__main__" and str(getattr(module, "__file__", "")).startswith({str(TARGETS)!r}):
            del sys.modules[name]
    globals().clear()
    __name__ = "app"
"""


def load_while_reading(process, loading):
    """It reaches no safe point while it reads, and at one it waits for the loader."""
    while not (link := loading.poll()):
        print("pass", file=process.stdin, flush=True)
        while not select.select([process.stdout], [], [], 0.005)[0]:
            loading.poll()
        assert process.stdout.readline() == "done\n"
        time.sleep(0.01)
    return link


class Recorded:
    """The batches of one link, put together."""

    def __init__(self, link):
        self.link = link
        self.functions, self.stacks, self.threads = [], [], {}

    def start(self, kind, plan):
        self.link.start(kind, plan).result(30)

    def stop(self, *kinds):
        for answer in [self.link.stop(kind) for kind in kinds]:
            answer.result(30)

    def drain(self):
        batch = self.link.drain()
        self.functions += batch.functions
        self.stacks += batch.stacks
        self.threads |= batch.threads
        return batch

    def stack(self, number):
        """Functions and lines, innermost first."""
        frames = []
        while number != NO_PARENT:
            number, function, line = self.stacks[number]
            frames.append((self.functions[function], line))
        return tuple(frames)


class Host(Recorded):
    def __init__(self, python, loaded=True):
        self.python = python
        self._errors = tempfile.TemporaryFile("a+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors}
        command = python.path, TARGETS / "agent_host.py"
        self.process = subprocess.Popen(command, text=True, start_new_session=True, **pipes)
        self.link = None
        try:
            assert self.process.stdout.readline() == "ready\n"
            if loaded:
                self.load(self.process.pid)
        except BaseException:
            self.close()
            raise

    def load(self, pid):
        """Begin anew, in the process that reads the input now."""
        if self.link:
            self.link.close()
            self._target.close()
        self._target = Target.open(pid)
        super().__init__(load_while_reading(self.process, Loading(self._target, 30)))
        self.link.ready.result(30)

    def run(self, line):
        """Return what it printed. A failed assertion there fails the test."""
        print(line, file=self.process.stdin, flush=True)
        printed = []
        while (answer := self.process.stdout.readline()) != "done\n":
            assert answer, f"the target has ended\n{self.errors()}"
            printed.append(answer)
        return "".join(printed).strip()

    def script(self, source):
        """The same for several lines, as the file app.py."""
        return self.run(f"exec(compile({textwrap.dedent(source)!r}, 'app.py', 'exec'))")

    def use(self, module):
        self.run(f"import sys; from {module} import *")

    def start_everything(self):
        for answer in [self.link.start(*each) for each in EVERYTHING.items()]:
            answer.result(30)

    def errors(self):
        self._errors.seek(0)
        return self._errors.read()

    def reset(self):
        """Make it ready for another test."""
        self.stop(*Kind)
        self.script(_RESET)
        self.drain()

    def finish(self):
        """End its input, and check that it exits cleanly."""
        output, _ = self.process.communicate(timeout=30)
        ending = output, self.errors(), self.process.returncode
        assert ending == ("", "", 0), (self.python.name, *ending)

    def close(self):
        if self.link:
            self.link.close()
            self._target.close()
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(BrokenPipeError), self._errors, self.process:
            pass
