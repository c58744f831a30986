"""The telemetry, timeline and hangs views, on one recording of a real target."""

import re
import subprocess
import sys
import time
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import ynp
from tests.conftest import TARGETS
from tests.ynpd.web.profiles import SHOP, START_MS, write
from tests.ynpd.web.screen import button, drag

HOSTILE = "</script><img onerror=alert(1) src=x>"
THREADS = ["MainThread", "sleeper", "crosser", HOSTILE, "cruncher"]

# The colours in three columns of a canvas, since one may be a line of the grid.
COLUMNS = """(canvas, x) => {
  const {data} = canvas.getContext("2d").getImageData(x - 1 - canvas.getBoundingClientRect().left, 0, 3, canvas.height);
  return Array.from({length: data.length / 4}, (_, at) => [...data.slice(4 * at, 4 * at + 4)]);
}"""  # noqa: E501


def milliseconds(stamp):
    return stamp.ToNanoseconds() / 1e6


def await_readings(session, count):
    after = time.time() * 1e3
    while sum(milliseconds(each.time) > after for each in session.telemetry().points) < count:
        time.sleep(0.05)


@pytest.fixture(scope="module")
def scene(web_daemon, web_ui):
    """A stall, a gap in the recording, and a burst of CPU in a thread that then ends."""
    command = [sys.executable, TARGETS / "eventful.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as target, ynp.connect(web_daemon.address) as client:

        def do(what):
            print(what, file=target.stdin, flush=True)
            target.stdout.readline()

        try:
            target.stdout.readline()
            session = client.attach(target.pid, ["frozen_after=500ms"])
            await_readings(session, 1)
            do("stall")
            session.stop("recorder")
            gap = time.time() * 1e3 + 300
            time.sleep(0.6)  # the gap itself
            session.start("recorder")
            do("burst")
            await_readings(session, 1)
            session.stop("recorder")
            (cruncher,) = session.threads(threads=["cruncher"]).rows
            yield source_in(
                web_ui,
                session,
                gap=gap,
                cruncher=cruncher,
                burst=(milliseconds(cruncher.start_time) + milliseconds(cruncher.end_time)) / 2,
            )
            session.detach(discard=True)
        finally:
            target.kill()


@pytest.fixture(scope="module")
def shop(web_daemon, web_ui):
    path = write(web_daemon.folder / "shop.ynp", SHOP)
    with ynp.connect(web_daemon.address) as client:
        (snapshot,) = client.snapshots()
        yield source_in(web_ui, snapshot)
    web_daemon.await_analyses()
    path.unlink()


def source_in(ui, source, **facts):
    def at(view, **route):
        return ui.at(source=source.id, view=view, **route)

    return SimpleNamespace(source=source, at=at, **facts)


class Plot:
    """A time view that shows all of the scene."""

    def __init__(self, page, scene, view):
        self.page = page
        if view == "timeline":
            reply = scene.source.timeline()
            self.start = milliseconds(reply.start_time)
        else:
            reply = scene.source.telemetry()
            self.start = milliseconds(reply.coverage.start_time)
        self.end = milliseconds(reply.coverage.end_time)
        page.goto(scene.at(view))
        self.settle()

    def settle(self):
        self.page.wait_for_selector("[data-refined=true]")

    def x(self, moment):
        box = self.page.locator(".time-axis").bounding_box()
        return box["x"] + box["width"] * (moment - self.start) / (self.end - self.start)

    def near(self, expected):
        """As near as a pointer gets, however long a slow machine has made the scene."""
        pixel = (self.end - self.start) / (self.x(self.end) - self.x(self.start))
        return pytest.approx(expected, abs=4 * pixel)

    def y(self, row):
        box = self.page.locator(".lane, .chart").filter(has_text=row).first.bounding_box()
        return box["y"] + box["height"] / 2

    def drag(self, row, start, end):
        drag(self.page, (self.x(start), self.y(row)), (self.x(end), self.y(row)))

    def shows(self, canvas, moment, token, faintest=100):
        """Whether the canvas has the token's colour at that time."""
        value = canvas.evaluate("(e, name) => getComputedStyle(e).getPropertyValue(name)", token)
        wanted = list(bytes.fromhex(value.strip()[1:]))
        return any(
            alpha > faintest and all(abs(a - b) < 40 for a, b in zip(colour, wanted, strict=True))
            for *colour, alpha in canvas.evaluate(COLUMNS, self.x(moment))
        )


def routed(page, key):
    """From a tab's link, which has a change sooner than the address bar."""
    address = page.get_by_role("tab", name="Hangs").get_attribute("href")
    return next(map(float, parse_qs(urlsplit(address).query).get(key, ())), None)


def on_screen(page):
    return routed(page, "left"), routed(page, "right")


def thread_names(page):
    """Without the row for threads too brief to see, which comes and goes."""
    return page.locator(".lane-name").filter(has_not_text="too brief")


def copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Copy all").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_charts_read_out_together_and_leave_a_gap_open(page, scene):
    plot = Plot(page, scene, "telemetry")
    memory = page.get_by_role("region", name="Memory")
    # By the pale area under the line: the line itself may blend with the rule at the scale's top.
    assert plot.shows(memory.locator("canvas"), scene.burst, "--series-1", faintest=15)
    assert not plot.shows(memory.locator("canvas"), scene.gap, "--series-1", faintest=15)

    point = next(p for p in scene.source.telemetry().points if milliseconds(p.time) > scene.burst)
    middle = (milliseconds(point.start_time) + milliseconds(point.time)) / 2
    page.mouse.move(plot.x(middle), plot.y("Memory"))
    total = page.get_by_role("region", name="CPU").locator(".number").first.inner_text()
    assert float(total.rstrip("%")) == pytest.approx(100 * point.mean.cpu_cores, abs=0.6)
    expect(memory).to_contain_text("MiB")

    page.mouse.move(plot.x(scene.gap), plot.y("Memory"))
    expect(page.locator(".chart-moment")).to_contain_text("not recorded")
    assert set(page.locator(".chart .number").all_inner_texts()) == {"\N{EN DASH}"}


def test_a_chart_shows_a_peak_above_its_mean_and_nothing_for_the_unknown(page, scene):
    page.goto(scene.at("hangs"))
    painted = page.evaluate("""async () => {
      const {Charts} = await import("./time/charts.js");
      const series = [{name: "rate", mean: (p) => p.mean, peak: (p) => p.peak}];
      const values = [{mean: 1, peak: 100}, {mean: 1, peak: 1}, {}, {mean: 0, peak: 0}];
      const points = values.map((each, n) => ({start: n, end: n + 1, afterGap: false, ...each}));
      const charts = new Charts([{title: "T", format: String, series}], {span: {start: 0, end: 4}});
      const host = Object.assign(document.createElement("div"), {className: "time-plot"});
      host.append(charts.element);
      document.body.replaceChildren(host);
      charts.draw(points);
      const canvas = host.querySelector(".chart canvas");
      return points.map(({start}) => {
        const x = ((start + 0.53) / 4) * canvas.width;
        const {data} = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
        return data.filter((red, at) => at % 4 === 0 && data[at + 2] > red + 90).length / canvas.height;
      });
    }""")  # noqa: E501
    peaked, level, unknown, zero = painted
    assert peaked > 0.9
    assert 0 < level < 0.05
    assert unknown == 0 < zero


def test_dragging_over_charts_shows_the_profile_and_sets_the_range(page, scene):
    plot = Plot(page, scene, "telemetry")
    plot.drag("CPU", scene.burst + 400, scene.burst - 400)
    profile = page.get_by_role("region", name="Profile of the range")
    expect(profile.get_by_role("treegrid")).to_contain_text("crunch")
    assert routed(page, "from") == plot.near(scene.burst - 400)
    assert routed(page, "to") == plot.near(scene.burst + 400)

    page.get_by_role("tab", name="Timeline").click()
    expect(page.get_by_role("treegrid")).to_contain_text("cruncher")
    page.go_back()
    expect(profile).to_contain_text("Profile of")
    page.goto(f"{page.url}&thread=cruncher")
    expect(profile).to_contain_text("only thread cruncher")
    expect(profile.locator(".coverage")).not_to_contain_text("Filters")
    page.goto(f"{page.url}&sets=@stdlib&patterns=lib")
    expect(profile.locator(".coverage")).to_contain_text("Filters: @stdlib, lib")
    button(page, "Clear selection").click()
    expect(profile.get_by_role("treegrid")).to_be_hidden()

    page.get_by_role("group", name="Charts").press("Shift+ArrowLeft")
    assert routed(page, "to") == pytest.approx(plot.end, abs=1)


def test_the_timeline_shows_states_cpu_and_a_tooltip(page, scene):
    plot = Plot(page, scene, "timeline")
    canvas = page.locator(".lanes-body canvas")
    expect(thread_names(page)).to_have_text(THREADS)
    for token in "--running", "--lock", "--sleep":
        assert plot.shows(canvas, scene.burst, token), token
    assert not plot.shows(canvas, scene.gap, "--lock")

    shown, unit = page.locator(".lane:has-text('cruncher') .lane-cpu").inner_text().split()
    cpu_ns = float(shown) * {"s": 1e9, "ms": 1e6}[unit]
    assert cpu_ns == pytest.approx(scene.cruncher.cpu_ns, rel=0.01)

    page.mouse.move(plot.x(scene.burst), plot.y("cruncher"))
    facts = [re.compile(r"\d\d:\d\d:\d\d\.\d{3}"), "running", "% of a core", "crunch"]
    expect(page.get_by_role("tooltip").locator("dd")).to_contain_text(facts)
    page.mouse.move(plot.x(scene.burst), plot.y(HOSTILE))
    expect(page.get_by_role("tooltip")).to_contain_text(f"__main__.{HOSTILE}")


def test_flames_mark_the_time_on_a_cpu(page, shop):
    """On made-up samples: a busy machine may give a real thread too little of a core."""
    plot = Plot(page, shop, "timeline")
    canvas = page.locator(".lanes-body canvas")
    assert plot.shows(canvas, START_MS + 500, "--danger")
    assert not plot.shows(canvas, START_MS + 1500, "--danger")
    page.get_by_label("Flame marks").uncheck()
    assert not plot.shows(canvas, START_MS + 500, "--danger")


def test_nothing_can_be_copied_before_the_timeline_has_come(page, shop):
    page.route("**/GetTimeline", lambda _: None)
    page.goto(shop.at("timeline", at=START_MS + 500))
    expect(button(page, "Copy all")).to_be_disabled()


def test_the_tree_of_a_range_is_copied_as_text(page, shop):
    asleep = {"from": START_MS + 995, "to": START_MS + 2000}
    page.goto(shop.at("timeline", **asleep))
    assert copied(page).splitlines()[1:] == [
        "Total\tSelf\tCPU\tFunction",
        "1.00 s (100.0%)\t0\t0\tsleeper (102)",
        "1.00 s (100.0%)\t0\t0\t  app.main",
        "1.00 s (100.0%)\t1.00 s\t0\t    app.nap",
    ]


def test_filters_choose_threads_and_survive_a_reload(page, scene):
    Plot(page, scene, "timeline")
    names = thread_names(page)
    for label, left in ("Live", THREADS[-1:]), ("Finished", THREADS[:-1]):
        page.get_by_label(label, exact=True).uncheck()
        expect(names).to_have_text(left)
        page.go_back()
    page.get_by_label("Idle", exact=True).uncheck()
    expect(names.filter(has_text="sleeper")).to_have_count(0)
    expect(names.last).to_have_text("cruncher")
    page.get_by_label("Idle", exact=True).check()

    page.get_by_label("Thread name").fill("CR")
    expect(names).to_have_text(THREADS[2:])
    page.get_by_label("Function").fill("DOZ")
    expect(page.get_by_text("No thread matches the filters")).to_be_visible()
    page.get_by_label("Thread name").fill("")
    expect(names).to_have_text(["sleeper"])
    page.wait_for_url(lambda url: "named" not in url)
    page.reload()
    expect(names).to_have_text(["sleeper"])
    expect(page.get_by_label("Function")).to_have_value("DOZ")


def test_zooming_and_panning(page, scene):
    plot = Plot(page, scene, "timeline")
    whole = plot.end - plot.start
    page.mouse.move(plot.x(scene.burst), plot.y("cruncher"))
    page.mouse.wheel(0, -300)
    page.wait_for_url(re.compile("left="))
    left, right = on_screen(page)
    assert right - left == pytest.approx(whole / 2, abs=3)
    share = (scene.burst - plot.start) / whole
    assert (scene.burst - left) / (right - left) == pytest.approx(share, abs=0.01)

    plot.settle()
    with page.expect_request("**/GetTimeline"):
        button(page, "Zoom in").click()
    left, right = on_screen(page)
    assert right - left == pytest.approx(whole / 4, abs=4)

    box = page.get_by_role("slider", name="Range on screen").bounding_box()
    y = box["y"] + box["height"] / 2
    middle, shift = (left + right) / 2, whole / 10
    drag(page, (plot.x(middle), y), (plot.x(middle - shift), y))
    assert on_screen(page) == plot.near((left - shift, right - shift))
    drag(page, (plot.x(right - shift) - 2, y), (plot.x(right), y))
    assert on_screen(page) == plot.near((left - shift, right))
    page.keyboard.press("a")
    assert on_screen(page)[1] < right - 100
    button(page, "Zoom out").click()
    button(page, "Show all").click()
    assert on_screen(page) == pytest.approx((plot.start, plot.end), abs=1)


def test_the_stacks_of_a_sample_and_of_a_range(page, scene):
    plot = Plot(page, scene, "timeline")
    stacks, opened = page.locator(".stack"), page.locator(".stack[open]")
    page.mouse.click(plot.x(scene.burst), plot.y("cruncher"))
    expect(stacks).to_have_count(5)
    expect(opened.locator("li").first).to_contain_text("crunch")
    button(page, "Expand all").click()
    expect(opened).to_have_count(5)
    button(page, "Collapse all").click()
    expect(opened).to_have_count(0)
    assert re.search(
        rf'"crosser": lock\n +{re.escape(HOSTILE)} \(.*eventful.py:\d+\)', copied(page)
    )

    page.get_by_label("Finished").uncheck()
    expect(stacks).to_have_count(4)
    page.get_by_label("Apply filters").uncheck()
    expect(stacks).to_have_count(5)
    page.get_by_label("Selected thread only").check()
    expect(stacks).to_contain_text(["cruncher"])
    expect(stacks).to_have_count(1)

    plot.drag("sleeper", scene.burst - 300, scene.burst + 300)
    tree = page.get_by_role("treegrid")
    expect(tree).to_contain_text("doze")
    button(page, "Collapse all").click()
    expect(tree.locator("[aria-level]")).to_have_count(1)
    assert "doze" in copied(page)
    button(page, "Expand all").click()
    expect(tree).to_contain_text("doze")
    button(page, "Clear selection").click()
    expect(tree).to_be_hidden()
    expect(page.get_by_role("option", selected=True)).to_have_count(0)


def test_the_timeline_by_keyboard(page, scene):
    page.goto(scene.at("timeline", at=scene.burst))
    expect(page.locator(".stack")).to_have_count(5)
    threads = page.get_by_role("listbox", name="Threads")
    for key in "Home", *["ArrowDown"] * 3, "ArrowRight":
        threads.press(key)
    expect(threads.get_by_role("option", selected=True)).to_contain_text(HOSTILE)
    expect(page.locator(".stack[open] summary")).to_contain_text(HOSTILE)
    moment = routed(page, "at")
    assert moment > scene.burst
    for key in "Shift+ArrowLeft", "Shift+ArrowLeft", "z":
        threads.press(key)
    assert routed(page, "to") == pytest.approx(moment, abs=1)
    assert on_screen(page) == (routed(page, "from"), routed(page, "to"))
    threads.press("Escape")
    assert routed(page, "from") is None


def test_hangs_show_their_stacks_and_lead_to_the_timeline(page, scene):
    page.goto(scene.at("hangs"))
    deadlocks = page.get_by_role("region", name="Deadlocks")
    expect(deadlocks.get_by_role("row").filter(has_text=f"held by {HOSTILE}").first).to_be_visible()
    expect(deadlocks.locator("li").first).to_contain_text(HOSTILE)
    stalls = page.get_by_role("region", name="Event loop stalls")
    expect(stalls.locator("li").first).to_contain_text("block")

    stalls.get_by_role("link", name="Show in timeline").first.click()
    expect(page.locator(".lane[aria-selected=true]")).to_contain_text("MainThread")
    expect(page.get_by_role("treegrid")).to_contain_text("block")

    page.goto(scene.at("hangs", **{"from": 1000, "to": 2000}))
    expect(page.get_by_text("No hangs in this range")).to_be_visible()
    button(page, "Show all the time").click()
    expect(deadlocks).to_be_visible()


def test_live_views_keep_up_until_auto_scroll_is_off(page, launch, web_daemon, web_ui):
    target = launch("eventful.py")
    with ynp.connect(web_daemon.address) as client:
        session = client.attach(target.pid)
        try:
            page.goto(web_ui.at(source=session.id, view="telemetry"))
            expect(page.locator(".time-covered")).to_contain_text(re.compile(r"\d+ readings"))
            page.get_by_role("tab", name="Timeline").click()
            expect(thread_names(page)).to_have_count(4)
            window = page.get_by_role("slider", name="Range on screen")
            button(page, "Zoom in").click()
            shown = window.get_attribute("aria-valuetext")
            expect(window).not_to_have_attribute("aria-valuetext", shown)

            page.get_by_label("Auto-scroll").uncheck()
            end = window.get_attribute("aria-valuenow")
            expect(window).not_to_have_attribute("aria-valuenow", end)  # more has come
            shown = window.get_attribute("aria-valuetext")
            print("burst", file=target.stdin, flush=True)
            expect(thread_names(page)).to_have_count(5)
            expect(window).to_have_attribute("aria-valuetext", shown)
        finally:
            session.detach(discard=True)
