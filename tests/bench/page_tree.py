"""The page's first picture of a 50,000-node tree, and its answer to a zoom, a pan or a key."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import sync_playwright

from tests.ynpd.web.conftest import CHROMIUM_FLAGS, serving
from tests.ynpd.web.screen import PAINTED
from ynp.v1 import common_pb2
from ynpd.profile.model import Function, Profile, Runs, Samples, Thread, Ticks
from ynpd.profile.snapshot import write_snapshot
from ynpd.profile.stacks import Stacks

NODES, FUNCTIONS, DEPTH, ROUNDS = 50_000, 5000, 10_000, 3
FIRST_SECONDS, CHANGE_MS = 1.5, 50
JSON = {"Content-Type": "application/json"}

FIRST = f"""async () => {{
  while (!document.querySelector("[role=treegrid] [aria-level], canvas[width]")) await {PAINTED};
  await {PAINTED};
  return performance.now() / 1000;
}}"""
# Reading a pixel back makes the canvas carry out what it has queued.
PRESS = f"""async (element, [key, shiftKey]) => {{
  const started = performance.now();
  element.dispatchEvent(new KeyboardEvent("keydown", {{ key, shiftKey }}));
  await {PAINTED};
  element.querySelector("canvas")?.getContext("2d").getImageData(0, 0, 1, 1);
  return performance.now() - started;
}}"""
ZOOM_IN, ZOOM_OUT, PAN = ("+", False), ("-", False), ("ArrowRight", True)
VIEWS = {
    "flame": (".flame", "a zoom or pan", ([ZOOM_IN, PAN] * 5 + [ZOOM_OUT] * 5) * 2),
    "profile": (
        "[role=treegrid]",
        "a move or opening a branch",
        [(key, False) for key in ("Home", "*", "End", "PageUp", "ArrowUp", "ArrowLeft") * 4],
    ),
}


def write(path, chain):
    """Every node has a sample. The first `chain` nodes call each other, and the rest branch off."""
    rng, number = np.random.default_rng(1), np.arange(NODES, dtype=np.int32)
    parent = number - 1
    parent[chain:] = rng.integers(0, number[chain:])
    # No two callees of one node are the same function, so none merge.
    order = np.argsort(parent, kind="stable")
    function = np.empty(NODES, np.int32)
    function[order] = number % FUNCTIONS
    data = Samples(
        threads=(Thread(100, 1, "MainThread"),),
        functions=tuple(
            Function(f"Service{n % 70}.handle_{n}", f"pkg.mod{n % 99}", f"/srv/mod{n % 99}.py", n)
            for n in range(FUNCTIONS)
        ),
        stacks=Stacks(parent, function, np.ones(NODES, np.int32)),
        ticks=Ticks(time.time_ns() + 10**7 * np.arange(NODES), np.full(NODES, 10**7)),
        runs=Runs(
            first_tick=number,
            count=np.ones(NODES, np.int32),
            thread=np.zeros(NODES, np.int32),
            stack=number,
            state=np.ones(NODES, np.uint8),
            holds_gil=np.ones(NODES, np.bool_),
            cpu_ns=np.full(NODES, 10**7),
        ),
        clock=common_pb2.CLOCK_WALL,
        health=common_pb2.SamplingHealth(),
    )
    with path.open("wb") as file:
        process = common_pb2.Process(pid=100, app_name="bench")
        write_snapshot(Profile((process,), {common_pb2.RECORDING_SAMPLING: data}), file)


def visit(browser, path, view):
    """With a new server and an empty cache: seconds to the picture, and milliseconds a key."""
    target, _, keys = VIEWS[view]
    size = {"width": 1440, "height": 900}
    with serving(path) as ui, browser.new_context(viewport=size) as context:
        page = context.new_page()
        origin = {"Origin": ui.url.rsplit("/", 2)[0]}
        overview = context.request.post(f"{ui.url}api/overview", data="{}", headers=origin | JSON)
        source = overview.json()["files"][0]["source"]
        page.goto(ui.at(place="files", source=source, view=view), wait_until="commit")
        seconds = page.evaluate(FIRST)
        page.wait_for_load_state("networkidle")
        return seconds, [page.locator(target).evaluate(PRESS, key) for key in keys]


def measure(browser):
    with tempfile.TemporaryDirectory() as folder:
        for shape, chain in {"bushy": 1, f"{DEPTH:,} deep": DEPTH}.items():
            path = Path(folder, f"{chain}.ynp")
            write(path, chain)
            for view, (_, change, _) in VIEWS.items():
                firsts, keys = zip(
                    *(visit(browser, path, view) for _ in range(ROUNDS)), strict=True
                )
                seconds, slowest = median(firsts), median(map(max, keys))
                yield (
                    seconds < FIRST_SECONDS and slowest < CHANGE_MS,
                    f"{view} view of {NODES:,} nodes, {shape}: first picture {seconds:.2f} s "
                    f"(bar {FIRST_SECONDS}), {change} at most {slowest:.0f} ms (bar {CHANGE_MS})",
                )


def run():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        yield from measure(
            playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        )
