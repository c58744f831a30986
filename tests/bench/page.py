"""How soon the web page shows an hour of 200 threads, and how fast it zooms and pans."""

import contextlib
import shutil
import statistics
import sys

from playwright.sync_api import sync_playwright

import ynp
from tests.bench import rig
from tests.bench.timeline import HOUR_TICKS, hour
from tests.ynpd.web.conftest import CHROMIUM_FLAGS, serving
from tests.ynpd.web.screen import PAINTED
from ynpd.server.embedded import Embedded

BAR_FIRST_MS, BAR_MOVE_MS = 1500, 50
THREADS, WAKING = 200, 20
VISITS = 3
WINDOW_START_MS = 2000  # a new window starts processes of its own, whatever it shows
MOVES = "+++aad+a-dd---"

WATCH_FIRST = f"""
window.firstPicture = new Promise((found) => {{
  const watcher = new MutationObserver(async () => {{
    if (!document.querySelector(".lane")) return;
    watcher.disconnect();
    await {PAINTED};
    found(performance.now());
  }});
  watcher.observe(document, {{childList: true, subtree: true}});
}});
"""
MOVE = f"""async (key) => {{
  const shown = () => document.querySelector(".scrubber-window").ariaValueText;
  const [before, started] = [shown(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", {{key, bubbles: true}}));
  if (shown() === before) throw new Error(`${{key}} moved nothing`);
  await {PAINTED};
  const drawn = performance.now() - started;
  do await {PAINTED}; while (document.querySelector(".time-plot").dataset.refined !== "true");
  return [drawn, performance.now() - started];
}}"""


def run():
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH. Run `make tools`.")
    with live_hour() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        firsts = []
        for visit in range(VISITS):
            # A new context has nothing in its cache.
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                page = context.new_page()
                page.add_init_script(WATCH_FIRST)
                page.wait_for_timeout(WINDOW_START_MS)
                page.goto(url)
                firsts.append(page.evaluate("firstPicture"))
                if visit == VISITS - 1:
                    page.get_by_label("Auto-scroll").uncheck()
                    drawn, refined = zip(*(page.evaluate(MOVE, key) for key in MOVES), strict=True)
    yield (
        statistics.median(firsts) < BAR_FIRST_MS,
        f"first picture of a live hour of {THREADS} threads, {WAKING} waking at every tick: "
        f"{_spread(firsts)} (bar {BAR_FIRST_MS})",
    )
    yield (
        max(drawn) < BAR_MOVE_MS,
        f"a zoom or pan is drawn in {_spread(drawn)} (bar {BAR_MOVE_MS}), "
        f"and refined in {_spread(refined)}",
    )


@contextlib.contextmanager
def live_hour():
    """Give the URL of the timeline of a session that holds the hour and goes on recording."""
    with (
        Embedded() as daemon,
        ynp.connect(daemon.address) as client,
        rig.target("3.13", "dozing.py") as process,
        serving(address=daemon.address) as ui,
    ):
        session = client.attach(process.pid, ["telemetry_limit=2h", f"dead_thread_limit={THREADS}"])
        session.stop("recorder")
        daemon._host.registry.get(session.id).holdings.load(hour(THREADS, WAKING))
        session.start("recorder")
        session.sample(1)
        held = session.threads()
        if held.coverage.samples < THREADS * HOUR_TICKS or len(held.rows) < THREADS:
            raise RuntimeError("The session does not hold the hour.")
        yield ui.at(source=session.id, view="timeline")


def _spread(times):
    return f"{statistics.median(times):.0f} ms, at worst {max(times):.0f}"
