"""The cost and the series of a scrape with many sessions, and the cost of a flood of scrapes."""

import contextlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench import rig
from tests.ynpd.fleet.scraping import Scrape, daemon_with_metrics, fetch, scrape

TARGETS, SCRAPES, INTERVAL = 100, 5, 15
FLOODERS, FLOOD_SECONDS = 8, 10
BAR_LOAD, BAR_FLOOD_LOAD = 0.01, 0.15


def run():
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(daemon_with_metrics())
        base = len(scrape(daemon).samples)
        for _ in range(TARGETS):
            daemon.attach(stack.enter_context(rig.target("3.13", "dozing.py")).pid, shared=True)
        scrape(daemon, lambda page: len(page.find("target_threads")) == TARGETS)

        pages, waits = [], []
        for _ in range(SCRAPES + 1):
            time.sleep(3)  # so that each gets a new page
            started = time.monotonic()
            body = fetch(daemon).body
            waits.append(time.monotonic() - started)
            pages.append(Scrape(body))
        spent = [page.value("metrics_cpu_seconds_total") for page in pages]
        cost = (spent[-1] - spent[0]) / (len(set(spent)) - 1)
        series, packed = len(pages[-1].samples), fetch(daemon, Accept_Encoding="gzip").body
        yield (
            cost / INTERVAL < BAR_LOAD,
            f"{TARGETS} sessions: {series:,} series, {(series - base) / TARGETS:.0f} each, in "
            f"{len(body) / 1e3:.0f} kB or {len(packed) / 1e3:.0f} kB packed. A scrape takes "
            f"{statistics.median(waits) * 1e3:.0f} ms, and {cost * 1e3:.0f} ms of CPU: "
            f"{cost / INTERVAL:.2%} of a core every {INTERVAL} s (bar {BAR_LOAD:.0%})",
        )

        quiet, _ = load(daemon, 0)
        flooded, count = load(daemon, FLOODERS)
        yield (
            flooded - quiet < BAR_FLOOD_LOAD,
            f"{FLOODERS} scrapers that never pause get {count / FLOOD_SECONDS:.0f} pages a second, "
            f"for {flooded - quiet:.1%} of a core (bar {BAR_FLOOD_LOAD:.0%})",
        )


def load(daemon, scrapers):
    """The daemon's share of a core, and the pages that it served."""
    started, before = time.monotonic(), rig.cpu_seconds(daemon.process.pid)

    def flood():
        count = 0
        while time.monotonic() < started + FLOOD_SECONDS:
            count += fetch(daemon).status == 200
        return count

    with ThreadPoolExecutor(FLOODERS) as pool:
        floods = [pool.submit(flood) for _ in range(scrapers)]
        time.sleep(FLOOD_SECONDS)
    share = (rig.cpu_seconds(daemon.process.pid) - before) / (time.monotonic() - started)
    return share, sum(each.result() for each in floods)
