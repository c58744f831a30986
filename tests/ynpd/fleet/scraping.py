"""Starts a daemon with metrics, and reads them as a scraper does."""

import http.client
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.interpreters import lacking
from tests.waiting import until
from tests.ynpd.server.harness import running

DOC = (Path(__file__).parents[3] / "docs/reference/metrics.md").read_text()
# A short ring is drained often, so that readings come at once.
BRISK = "telemetry_period=50ms", "telemetry_limit=2s"


@contextmanager
def daemon_with_metrics(*options, state=None):
    with (
        tempfile.TemporaryDirectory() as folder,
        running(state or Path(folder), "metrics_port=0", *options) as daemon,
    ):
        line = next(line for line in daemon.process.stderr if "metrics at" in line)
        daemon.host, port = re.search(r"http://(.*):(\d+)/metrics", line).groups()
        daemon.port = int(port)
        yield daemon


def fetch(daemon, path="/metrics", method="GET", **headers):
    connection = http.client.HTTPConnection(daemon.host, daemon.port, timeout=60)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as reply:
        reply.body = reply.read()
    return reply


class Scrape:
    def __init__(self, body):
        self.text = body.decode()
        families = text_string_to_metric_families(self.text)
        self.samples = [sample for family in families for sample in family.samples]

    def find(self, name="", **labels):
        return [
            each
            for each in self.samples
            if each.name.startswith(f"ynpd_{name}") and labels.items() <= each.labels.items()
        ]

    def value(self, name, **labels):
        """Of the one such series, or None."""
        found = [each.value for each in self.find(name, **labels) if each.name == f"ynpd_{name}"]
        assert len(found) <= 1, found
        return found[0] if found else None


def scrape(daemon, when=lambda page: True):
    return until(lambda: when(page := Scrape(fetch(daemon).body)) and page)


def fresh(daemon, session):
    """A page with a reading that is later than this call."""
    now = time.time()
    name = "target_last_reading_timestamp_seconds"
    return scrape(daemon, lambda page: (page.value(name, session=session.id) or 0) > now)


def program(name):
    return shutil.which(name) or lacking(name)


def promtool(*arguments, text=None):
    command = [program("promtool"), *arguments]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def example(start):
    """The doc's block of code that begins so."""
    return next(
        each for each in re.findall(r"```\w+\n(.*?)```", DOC, re.S) if each.startswith(start)
    )
