"""The outlet that, each period, queues the new samples for every server."""

import logging
import os
import random
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ynpd.fleet.push.access import trusting
from ynpd.fleet.push.dialects import Dialect, Labels, Otlp, Pyroscope, packed
from ynpd.fleet.push.endpoint import Endpoint
from ynpd.fleet.push.harvest import Harvest
from ynpd.fleet.push.pieces import by_clock, pieces
from ynpd.fleet.push.sender import Sender
from ynpd.fleet.push.spool import Push
from ynpd.profile.selection import Selection
from ynpd.server.outlet import Context, Figure, Outlet
from ynpd.server.settings import DaemonSettings
from ynpd.sessions.errors import refusing_os_errors
from ynpd.sessions.text import valid_text

_log = logging.getLogger(__name__)

_LAST_HARVEST_SECONDS = 30.0
_LAST_PUSH_SECONDS = 2.0


class Pusher(Outlet):
    def __init__(self, settings: DaemonSettings) -> None:
        """This reads the files that the options name, and changes nothing."""
        self._settings = settings
        self._host = valid_text(settings.broker_name or os.uname().nodename)
        trust = trusting(settings.push_ca)
        servers: list[tuple[Dialect, str | None, Path | None]] = [
            (Pyroscope(), settings.pyroscope_url, settings.pyroscope_headers_file),
            (Otlp(), settings.otlp_url, settings.otlp_headers_file),
        ]
        self._senders = [
            Sender(
                Endpoint(dialect, url, headers_file, trust),
                settings.state_dir / "push" / dialect.name,
                settings.push_queue_limit,
            )
            for dialect, url, headers_file in servers
            if url
        ]
        self._due = threading.Event()
        self._closing = False
        self._harvest = Harvest(self._due.set)
        self._thread = threading.Thread(target=self._run, name="push", daemon=True)

    def open(self, context: Context) -> Iterator[str]:
        context.host.registry.on_begin.append(self._harvest.follow)
        for sender in self._senders:
            action = f"keep the queue of pushes in {self._settings.state_dir / 'push'}"
            with refusing_os_errors(action, "Fix that, or choose another state_dir."):
                sender.spool.open()
            waiting = f", with {len(sender.spool)} waiting" if len(sender.spool) else ""
            yield f"pushing profiles to {sender.endpoint.url}{waiting}"

    def start(self) -> None:
        for sender in self._senders:
            sender.start()
        self._thread.start()

    def figures(self) -> Iterator[Figure]:
        for sender in self._senders:
            yield from sender.figures()
        meaning = "Ticks that were sampled faster than they could be queued."
        yield Figure("push_lost_ticks", meaning, self._harvest.lost_ticks, cumulative=True)

    def close(self) -> None:
        """The sessions have ended, so this gets their last samples. What is not sent is kept."""
        self._closing = True
        self._due.set()
        if self._thread.is_alive():
            self._thread.join(_LAST_HARVEST_SECONDS)
        deadline = time.monotonic() + _LAST_PUSH_SECONDS
        for sender in self._senders:
            sender.finish()
        for sender in self._senders:
            sender.wait(deadline - time.monotonic())

    def _run(self) -> None:
        period = self._settings.push_period
        pause = random.uniform(period / 2, period)  # hosts that start together do not push together
        while True:
            self._due.wait(pause)
            self._due.clear()
            began, last = time.monotonic(), self._closing
            try:
                self._queue_news()
            except Exception:
                _log.exception("Preparing a push failed")
            if last:
                return
            pause = max(period - (time.monotonic() - began), period / 2)

    def _queue_news(self) -> None:
        more = dict(self._settings.push_label)
        for series, samples in self._harvest.gather():
            labels = Labels(series.app_name, self._host, series.unit, more)
            for selection in by_clock(samples):
                for sender in self._senders:
                    _queue(sender, selection, labels)


def _queue(sender: Sender, selection: Selection, labels: Labels) -> None:
    dialect = sender.endpoint.dialect
    for part, profile in enumerate(pieces(selection, partial(dialect.encode, labels=labels)), 1):
        if profile:
            sender.put(Push(dialect.query(selection, labels, part), packed(profile)))
        else:
            sender.drop("too_large", "one stack is larger than a server takes")
