"""Makes the page that a scrape gets: the daemon's own figures, its outlets' and its sessions'."""

import gzip
import logging
import os
import time
from importlib.metadata import version

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from ynpd.fleet.metrics.families import Families, label_text
from ynpd.fleet.metrics.of_sessions import add_sessions
from ynpd.server.outlet import Context, Outlet

_log = logging.getLogger(__name__)

_CPU_SHARE = 0.05  # of a core, at most, for making pages


class Page:
    """For one thread. Scrapes that follow each other closely get the same page."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._version = version("ynpd")
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._plain = self._packed = b""
        self._good_until = 0.0
        self._cpu_seconds = 0.0
        self._broken: set[Outlet] = set()

    def get(self, packed: bool) -> bytes:
        if time.monotonic() >= self._good_until:
            before = time.thread_time()
            self._plain = generate_latest(self._registry) + generate_latest(self._families())
            self._packed = gzip.compress(self._plain, compresslevel=1)
            cost = time.thread_time() - before
            self._cpu_seconds += cost
            self._good_until = time.monotonic() + cost / _CPU_SHARE - cost
        return self._packed if packed else self._plain

    def _families(self) -> Families:
        families, limits = Families(), self._context.settings.host
        sessions = self._context.host.registry.sessions()
        live = [each for each in sessions if not each.ending]
        held_bytes = sum(each.holdings.size_bytes for each in sessions)
        times = os.times()
        families.add("build_info", "The daemon's version. Always 1.", 1, {"version": self._version})
        for state, count in ("attached", len(live)), ("ended", len(sessions) - len(live)):
            families.add("sessions", "The sessions that the daemon holds.", count, {"state": state})
        for name, meaning, value in (
            ("max_sessions", "The option max_sessions.", limits.max_sessions),
            ("buffer_bytes", "What all sessions' buffers hold.", held_bytes),
            ("buffer_limit_bytes", "The option total_buffer_limit.", limits.total_buffer_bytes),
            ("cpu_budget_cores", "The option cpu_budget.", limits.cpu_budget),
            (
                "helper_cpu_seconds_total",
                "CPU time of the daemon's child processes that have ended.",
                times.children_user + times.children_system,
            ),
            ("metrics_cpu_seconds_total", "CPU time for making these pages.", self._cpu_seconds),
        ):
            families.add(name, meaning, value)
        for outlet in self._context.outlets:
            self._add_figures(families, outlet)
        add_sessions(families, live)
        return families

    def _add_figures(self, families: Families, outlet: Outlet) -> None:
        try:
            figures = list(outlet.figures())
        except Exception:  # the rest of the page is needed most when something is wrong
            if outlet not in self._broken:
                _log.exception("%s has no figures", type(outlet).__name__)
            self._broken.add(outlet)
            return
        for figure in figures:
            name = figure.name.removesuffix("_total") + "_total" * figure.cumulative
            labels = {label: label_text(text) for label, text in figure.labels.items()}
            families.add(name, figure.meaning, figure.value, labels)
