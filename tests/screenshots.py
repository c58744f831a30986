"""Takes a screenshot of Home and of every view of the web page, on a realistic target.

usage: python -m tests.screenshots FOLDER [--seconds N] [--looks LOOK ...]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import ynp
from tests.ynpd.server.harness import running
from tests.ynpd.web.conftest import CHROMIUM_FLAGS, serving

TARGET = Path(__file__).with_name("targets") / "storefront.py"
LOOKS = {
    "light": ("light", 1440, 900),
    "dark": ("dark", 1440, 900),
    "light-small": ("light", 900, 700),
    "dark-small": ("dark", 900, 700),
}
AGENT_VIEWS = {
    "tracing": {"data": "tracing"},
    "tracing-callers": {"data": "tracing", "view": "callers"},
    "allocations-flame": {"view": "allocations", "as": "flame"},
    "allocations-lines": {"view": "allocations", "as": "lines", "measure": "live"},
    "probes-summary": {"view": "probes", "rows": "summary"},
}


def record(client, pid, seconds):
    """Return a session that is still attached, and an earlier snapshot of it to compare with."""
    session = client.attach(pid, ["frozen_after=3s", "telemetry_period=250"], shared=True)
    for _ in range(2):
        session.start(duration=seconds / 2)
        session.wait()
        session.capture()
    session.start("exceptions")
    session.start("probes")
    session.start("alloc", each=100)
    session.start("tracing", duration=seconds / 2)
    session.wait("tracing")
    for recording in "alloc", "exceptions", "probes":
        session.stop(recording)
    return session, client.snapshots()[0]


def shoot(page, path):
    page.wait_for_timeout(700)  # for the view's module, and then for what it asks
    expect(page.locator("[aria-busy=true], .state-loading")).to_have_count(0, timeout=20_000)
    page.screenshot(path=path)
    print(path)


def tour(page, ui, session, old, prefix):
    page.goto(ui.at(find="storefront"))
    shoot(page, f"{prefix}-home.png")
    page.goto(ui.at(source=session.id, old=old.id, old_place="daemon", data="sampling"))
    page.get_by_role("tablist", name="Views").wait_for()
    for tab in page.locator("#tabs a").all():
        tab.click()
        shoot(page, f"{prefix}-{tab.get_attribute('id').removeprefix('tab-')}.png")
    page.get_by_role("grid", name="Events").locator(".rows-shown > *").first.click()
    shoot(page, f"{prefix}-probes-event.png")
    page.get_by_role("button", name="Trace and more").click()
    shoot(page, f"{prefix}-agent.png")
    for name, route in AGENT_VIEWS.items():
        page.goto(ui.at(source=session.id, **route))
        shoot(page, f"{prefix}-{name}.png")
    recorded = session.status().recordings[0]
    start, end = recorded.start_time.ToMilliseconds(), recorded.end_time.ToMilliseconds()
    middle = {"from": start + (end - start) // 4, "to": end - (end - start) // 3}
    for view in ("telemetry", "timeline"):
        page.goto(ui.at(source=session.id, view=view, left=start, right=end, follow=0, **middle))
        shoot(page, f"{prefix}-{view}-range.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=20, help="how long to record")
    parser.add_argument("--looks", nargs="+", choices=LOOKS, default=list(LOOKS))
    asked = parser.parse_args()
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = f"unix:{stack.enter_context(running(state)).socket}"
        client = stack.enter_context(ynp.connect(address))
        ui = stack.enter_context(serving(address=address))
        command = [sys.executable, TARGET]
        target = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(target.kill)
        target.stdout.readline()
        session, old = record(client, target.pid, asked.seconds)
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for look in asked.looks:
            scheme, width, height = LOOKS[look]
            size = {"width": width, "height": height}
            with browser.new_context(viewport=size, color_scheme=scheme) as context:
                tour(context.new_page(), ui, session, old, asked.folder / look)


if __name__ == "__main__":
    main()
