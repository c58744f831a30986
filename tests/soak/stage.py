"""A daemon with every outlet open and short retention, its servers, and its targets."""

import os
import re
import secrets
import signal
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import ynp
from tests.conftest import TARGETS
from tests.ynpd.fleet import brokers, push_servers

ROUTES = "socket", "TLS", "broker"
_OPTIONS = (
    "listen=localhost,port=0,metrics_port=0,push_period=1s",
    "telemetry_limit=2s,telemetry_period=200ms,dead_thread_limit=5,keep_age=20s",
)


class Stage:
    """The rule matches only a command that ends in `word`, which is random."""

    def __init__(self, stack):
        self.word, self.tally, self.targets = secrets.token_hex(), Counter(), []
        self.collector = stack.enter_context(push_servers.Server()).serve()
        cluster = stack.enter_context(brokers.cluster())
        stack.enter_context(patch.dict(os.environ, YNP_BROKER_TOKEN=cluster.token))
        rule = f"auto_attach=command:*restless.py {self.word}"
        pushes = f"pyroscope_url={self.collector.url},otlp_url={self.collector.url}"
        self.daemon = stack.enter_context(brokers.daemon(cluster, "soak", rule, pushes, *_OPTIONS))
        metrics = re.search(r"http://(.*):(\d+)/metrics", self.daemon.await_line("metrics at"))
        self.host, self.port = metrics[1], int(metrics[2])
        stack.callback(self.end_targets)

    def connect(self, route):
        daemon = self.daemon
        self.tally[f"connections by {route}"] += 1
        if route == "socket":
            return ynp.connect(daemon.local)
        direct = (daemon.state / "address").read_text().strip()
        address = daemon.address if route == "broker" else direct
        return ynp.connect(address, token=daemon.token(), ca=daemon.ca)

    def launch(self, python, *, by_rule):
        command = [python.path, "-S", "-Wignore", TARGETS / "restless.py", *[self.word] * by_rule]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        target = subprocess.Popen(command, start_new_session=True, **pipes)
        self.targets.append(target)
        target.has_tasks = int(target.stdout.readline()) >= 11
        self.tally["targets"] += 1
        return target

    def end(self, target):
        """Kill it with its forks. It has not been waited for, so the group's id is still its."""
        self.targets.remove(target)
        with suppress(BrokenPipeError), target:
            os.killpg(target.pid, signal.SIGKILL)

    def end_targets(self, keep=None):
        for target in [each for each in self.targets if each is not keep]:
            self.end(target)

    def count_pushes(self):
        with self.collector.changed:
            self.tally["pushes"] += len(self.collector.pushes)
            self.collector.pushes.clear()
            self.collector.tries.clear()


@contextmanager
def opened():
    with ExitStack() as stack:
        yield Stage(stack)
