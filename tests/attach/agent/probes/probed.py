"""Collects the events of the probes in a process."""

from tests.waiting import until
from ynp_attach.agent.records import Kind, ProbesPlan
from ynp_attach.probe_names import PROBES


class Probed:
    def __init__(self, host):
        self.host, self.events, self.lost = host, [], 0

    def run(self, source):
        return self.host.script(source)

    def start(self, *names):
        self.host.start(Kind.PROBES, ProbesPlan(names or PROBES))

    def stop(self):
        self.host.stop(Kind.PROBES)

    def drain(self):
        batch = self.host.drain()
        self.events += batch.events
        self.lost += sum(batch.lost[Kind.PROBES].values())
        return batch.events

    def wait_for(self, count):
        """A server finishes a request a moment after its client has the answer."""

        def arrived():
            self.drain()
            return len(self.events) >= count

        until(arrived)
        return self.events

    def stack(self, event):
        """Names and lines, innermost first."""
        return [(function.name, line) for function, line in self.host.stack(event.stack)]


def told(events):
    return [(e.operation, e.subject, e.outcome, e.amount) for e in events]
