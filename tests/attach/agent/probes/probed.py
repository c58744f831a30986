"""A process that runs the code it is sent, with probes that can be started in it."""

import textwrap
import time

from ynp_attach.agent.records import PROBES, Kind, ProbesPlan
from ynp_attach.records import NO_PARENT


class Probed:
    def __init__(self, process, link):
        self.process, self.link = process, link
        self.events, self.functions, self.stacks, self.threads = [], [], [], {}
        self.lost = 0

    def run(self, source):
        """Return what it printed. A failed assertion there fails the test."""
        code = f"exec(compile({textwrap.dedent(source)!r}, 'app.py', 'exec'))"
        print(code, file=self.process.stdin, flush=True)
        lines = []
        while (line := self.process.stdout.readline()) != "done\n":
            assert line, "the target has ended"
            lines.append(line)
        return "".join(lines).strip()

    def start(self, *names):
        self.link.start(Kind.PROBES, ProbesPlan(names or PROBES)).result(30)

    def stop(self):
        self.link.stop(Kind.PROBES).result(30)

    def drain(self):
        batch = self.link.drain()
        self.functions += batch.functions
        self.stacks += batch.stacks
        self.threads |= batch.threads
        self.events += batch.events
        self.lost += sum(batch.lost[Kind.PROBES].values())
        return batch.events

    def wait_for(self, count):
        """A server finishes a request a moment after its client has the answer."""
        deadline = time.monotonic() + 30
        while len(self.events) < count:
            assert time.monotonic() < deadline, self.events
            time.sleep(0.01)
            self.drain()
        return self.events

    def stack(self, event):
        """Names and lines, innermost first."""
        frames, at = [], event.stack
        while at != NO_PARENT:
            at, function, line = self.stacks[at]
            frames.append((self.functions[function].name, line))
        return frames


def told(events):
    return [(e.operation, e.subject, e.outcome, e.amount) for e in events]
