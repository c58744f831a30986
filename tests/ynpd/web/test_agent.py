"""The controls and views of what the agent records, against a real target."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import ynp
from tests.ynpd.agent_batches import Agent
from tests.ynpd.cli.till import HOSTILE, serve, tell, till  # noqa: F401
from tests.ynpd.web.profiles import analysed
from tests.ynpd.web.screen import button, drag, grid, in_url, names, rows, tree
from ynp.v1 import common_pb2, session_pb2
from ynp_attach.agent.records import AllocationsPlan, Kind
from ynpd.cli import application
from ynpd.profile.model import ALLOC
from ynpd.profile.snapshot import write_snapshot


@pytest.fixture(scope="module")
def files(till, tmp_path_factory):  # noqa: F811
    folder = shutil.copytree(till, tmp_path_factory.mktemp("analysed"), dirs_exist_ok=True)
    for path in folder.iterdir():
        analysed(path)
    return folder


@pytest.fixture
def visit(page, ui, daemon, client, files):
    def visit(name="all", **route):
        (daemon.folder / f"{name}.ynp").write_bytes((files / f"{name}.ynp").read_bytes())
        source = next(each.id for each in client.snapshots() if each.info.name == f"{name}.ynp")
        page.goto(ui.at(source=source, **route))

    return visit


def status_of(session: ynp.Session, recording):
    return next(each for each in session.status().recordings if each.recording == recording)


def test_recordings_start_with_their_settings(page, ui, client, launch):
    target = launch("till.py")
    session = client.attach(target.pid, ["probe_disable=sockets"])
    page.goto(ui.at(source=session.id, view="exceptions"))
    expect(page.get_by_text("ynp start SESSION exceptions")).to_be_visible()
    button(page, "Trace and more").click()
    panel = page.get_by_role("group", name="Agent")
    expect(panel).to_contain_text("load an agent into the process")

    panel.get_by_label("Mode").select_option("Full")
    button(page, "Start tracing").click()
    expect(panel.get_by_role("group", name="Tracing")).to_contain_text("running")
    expect(panel.get_by_label("Mode")).to_be_disabled()
    assert (
        status_of(session, common_pb2.RECORDING_TRACING).tracing.mode
        == session_pb2.TRACING_MODE_FULL
    )
    button(page, "Stop tracing").click()

    panel.get_by_label("and all from").fill("lots")
    button(page, "Start allocations").click()
    expect(page.locator("#notices")).to_contain_text("'lots' is not a size")
    panel.get_by_label("and all from").fill("64K")
    button(page, "Start allocations").click()
    expect(button(page, "Stop allocations")).to_be_visible()
    assert status_of(session, common_pb2.RECORDING_ALLOC).alloc.size_limit == 65536

    expect(panel.get_by_label("Sockets")).to_be_disabled()
    panel.get_by_label("Files").select_option("Off")
    button(page, "Start probes").click()
    expect(panel.get_by_role("group", name="Probes")).to_contain_text("running")
    active = {
        each.name for each in status_of(session, common_pb2.RECORDING_PROBES).probes if each.active
    }
    assert "sql" in active and not active & {"files", "sockets"}

    button(page, "Start exceptions").click()
    expect(page.locator(".agent-summary")).to_have_text("AllocationsExceptionsProbes")
    serve(target)
    expect(panel.get_by_role("group", name="Exceptions")).to_contain_text("running, 10 exceptions")
    expect(grid(page, "Classes")).to_contain_text("KeyError")

    session.stop("recorder")
    samples = status_of(session, common_pb2.RECORDING_RECORDER).samples
    page.get_by_role("link", name="Home").click()
    last_cell = page.get_by_role("region", name="Sessions").locator("td").last
    expect(last_cell).to_have_text(f"{samples:,}")  # exceptions and calls are no samples


def test_a_pending_recording_says_why_and_then_runs(page, ui, client, launch):
    target = launch("till.py")
    page.goto(ui.at(source=client.attach(target.pid).id))
    tell(target, "hold")
    assert target.stdout.readline() == "holding\n"
    button(page, "Trace and more").click()
    button(page, "Start exceptions").click()
    exceptions = page.get_by_role("group", name="Exceptions")
    expect(exceptions).to_contain_text(re.compile(r"Pending until [\d:]+: \w"))
    expect(page.locator(".agent-summary")).to_have_text("Exceptions pending")
    tell(target, "")
    expect(exceptions).to_contain_text("running")
    expect(exceptions).not_to_contain_text("Pending")


def test_a_disabled_recording_says_why(page, ui, client, launch):
    page.goto(ui.at(source=client.attach(launch("till.py").pid, ["disable_alloc"]).id))
    button(page, "Trace and more").click()
    expect(page.get_by_role("group", name="Allocations")).to_contain_text("option disable_alloc")
    expect(button(page, "Start allocations")).to_be_disabled()
    expect(button(page, "Start tracing")).to_be_enabled()


def test_traced_views_have_calls(page, visit):
    visit()
    price = rows(grid(page)).filter(has_text="price")
    expect(price).to_have_text(re.compile(r"s20[\d.]+ ms$"))
    expect(page.locator(".coverage")).to_contain_text(re.compile(r"tracing · [\d,]+ calls"))
    price.click()
    expect(tree(page).locator("[aria-selected=true]")).to_contain_text("20price")
    page.get_by_role("tab", name="Flame graph").click()
    expect(page.locator(".details")).to_contain_text("Calls 20 · Average")
    page.get_by_role("tab", name="Callers").click()
    expect(rows(grid(page, "Callers"))).to_have_text(re.compile(r"%20[\d.]+ msserve"))

    visit("dropping")
    expect(rows(grid(page)).filter(has_text="tiny")).to_contain_text(
        re.compile(r"^droppedtiny.*\d\+")
    )
    expect(page.locator(".coverage")).to_contain_text("Full tracing drops none")


def test_allocations_by_bytes_and_by_live_bytes(page, visit):
    visit(view="allocations")
    expect(names(grid(page)).first).to_have_text("churn")
    expect(page.locator(".statusbar")).to_contain_text("Estimates")
    page.get_by_role("group", name="Measure").get_by_text("Live").click()
    expect(names(grid(page)).first).to_have_text("leak")
    button(page, "By line").click()
    expect(rows(grid(page, "Lines")).first).to_have_text(re.compile(r"^4.\d\d MiB.*23leak"))
    button(page, "Flame").click()
    expect(page.locator("canvas[width]")).to_be_visible()  # until then the search box is the grid's
    page.get_by_label("Search functions").fill("leak")
    expect(page.locator(".search")).to_contain_text(re.compile(r"1 frame, (9\d|100)\."))


def test_live_bytes_that_nobody_watched_are_not_zero(page, ui, daemon):
    agent = Agent().start(ALLOC, AllocationsPlan(count_only=True))
    agent.send(Kind.ALLOCATIONS, ("counted", 0, 10, 100, 0, 0))
    agent.start(ALLOC, AllocationsPlan(each=1)).send(Kind.ALLOCATIONS, ("freed", 0, 1, 50, 0, 1))
    with (daemon.folder / "both.ynp").open("wb") as file:
        write_snapshot(agent.profile(), file)
    analysed(daemon.folder / "both.ynp")
    page.goto(ui.at(source=daemon.snapshots()[0].id, view="allocations"))
    expect(rows(grid(page)).locator("> :nth-child(3)")).to_have_text(["\N{EN DASH}", "0 B"])


def test_exceptions_by_class_and_range(page, visit):
    visit(view="exceptions")
    classes = grid(page, "Classes")
    expect(rows(classes)).to_contain_text(["7 70.0%KeyError", HOSTILE])
    expect(names(tree(page))).to_contain_text(["lookup", "KeyError", HOSTILE])
    rows(classes).nth(1).click()
    expect(tree(page)).not_to_contain_text("KeyError")
    expect(rows(grid(page, "Threads"))).to_have_text([re.compile(r"^3 100.0%MainThread")])
    expect(rows(classes)).to_have_count(2)

    box = page.get_by_role("img", name="Chart of Exceptions").bounding_box()
    drag(page, (box["x"] + 50, box["y"] + 30), (box["x"] + box["width"] - 50, box["y"] + 30))
    assert int(in_url(page, "from")) < int(in_url(page, "to"))
    expect(page.locator(".range-chip")).to_be_visible()


def test_probes_show_events_their_stacks_and_a_summary(page, visit):
    visit(view="probes", sort="start")
    events, pane = rows(grid(page, "Events")), page.get_by_role("region", name="Selected row")
    expect(events).to_have_count(4)
    expect(events.last).to_contain_text(HOSTILE)
    expect(page.locator(".statusbar")).to_contain_text(re.compile(r"dropped.*: \d+ of sql"))
    button(page, "Summary").click()
    rows(grid(page, "Summary")).filter(has_not_text=HOSTILE).dblclick()
    expect(events.filter(has_text=HOSTILE)).to_have_count(0)
    events.first.click()
    expect(pane.locator("li").first).to_have_text(re.compile(r"^query.*till.py:35"))
    pane.get_by_role("link", name="Show in the timeline").click()
    expect(page.locator(".lane[aria-selected=true]")).to_contain_text("MainThread")


@pytest.mark.parametrize(
    ("data", "row", "basis"),
    [
        ("tracing", r"^price.*s20[\d.]+ ms$", "calls"),
        ("alloc", r"^churn.*9.\d\d MiB", "Estimates"),
        ("exceptions", r"^KeyError.*7 70.0%", "10 exceptions"),
    ],
)
def test_the_html_export(page, files, tmp_path, data, row, basis):
    path = tmp_path / "till.html"
    assert application.run(["export", str(files / "all.ynp"), "-o", str(path), "--data", data]) == 0
    page.goto(path.as_uri())
    button(page, "Call tree").click()
    expect(rows(grid(page)).filter(has_text=re.compile(row))).to_have_count(1)
    expect(page.locator(".statusbar")).to_contain_text(basis)
