"""Home, and what is the same on every screen: keys, theme, and a lost connection."""

import os
import re
import secrets
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests import interpreters
from tests.ynpd.server.conftest import state  # noqa: F401
from tests.ynpd.server.harness import running
from tests.ynpd.web.calls import post, reason
from tests.ynpd.web.profiles import SHOP, analysed
from tests.ynpd.web.screen import HOSTILE, agree

SNAPSHOT = Path(__file__).parents[1] / "profile/version-1.ynp"


def rows(page, title):
    return page.get_by_role("region", name=title).locator("tbody tr")


def stock(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_bytes(SNAPSHOT.read_bytes())


def test_a_new_process_appears_and_can_be_attached(page, ui, daemon, launch):
    page.goto(ui.at(find="spikes.py onerror"))
    expect(page.get_by_text("No sessions")).to_be_visible()
    target = launch("spikes.py", HOSTILE)
    row = rows(page, "Python processes").filter(has_text=str(target.pid))
    expect(row).to_contain_text(HOSTILE)
    row.get_by_role("button", name="Attach").click()
    expect(page.locator("#title")).to_contain_text(f"PID {target.pid}")
    (session,) = daemon.sessions()
    assert f"source={session.id}" in page.url

    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("spikes.py onerror")
    expect(row).to_contain_text("Recorded since")
    expect(row.get_by_role("button")).to_have_count(0)


def test_a_process_that_cannot_be_attached_says_why(page, ui, spawn):
    word = secrets.token_hex()
    target = spawn(interpreters.require("3.7").path, "-uc", "print(); input()", word)
    target.stdout.readline()
    page.goto(ui.at(find=word))
    row = rows(page, "Python processes").filter(has_text=word)
    expect(row).to_contain_text(re.compile(r"Cannot attach\..*3\.7"))
    expect(row.get_by_role("button")).to_have_count(0)


def test_sessions_of_one_application_open_together(page, ui, daemon, launch):
    first, _ = (daemon.attach(launch("spikes.py").pid, f"app_name={HOSTILE}") for _ in range(2))
    daemon.detach(first)
    page.goto(ui.url)
    expect(rows(page, "Sessions")).to_contain_text(["Attached: recorder", "Ended at"])
    page.get_by_role("link", name=f"app:{HOSTILE}").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"app:{HOSTILE}")
    expect(page.locator("#title")).to_contain_text("2 sessions · 1 attached")


def test_a_click_analyses_and_opens_a_snapshot(page, ui, daemon):
    stock(daemon.folder, "good.ynp")
    page.goto(ui.url)
    box = page.locator(".status-box")
    colour = "box => getComputedStyle(box).backgroundColor"
    expect(box).to_have_text("New")
    assert box.evaluate(colour) == "rgb(255, 255, 255)"

    held = []
    page.route("**/AnalyzeSnapshot", lambda request: held.append(request))
    box.click()
    expect(box).to_have_text("Analysing")
    assert box.evaluate(colour) == "rgb(201, 48, 44)"
    page.unroute("**/AnalyzeSnapshot")
    expect(page.get_by_role("heading", level=1)).to_have_text("good.ynp")

    page.go_back()
    expect(box).to_have_text("Ready")
    assert box.evaluate(colour) == "rgb(29, 128, 67)"


def test_a_refresh_does_not_move_a_row_in_the_middle_of_a_click(page, ui, daemon, spawn):
    stock(daemon.folder, "pressed.ynp")
    page.goto(ui.at(find="pressed"))
    expect(page.get_by_role("region", name="Python processes")).to_contain_text("Nothing here")
    expect(page.get_by_text("No sessions")).to_be_visible()
    page.get_by_role("link", name="pressed.ynp").hover()
    page.mouse.down()
    for _ in range(4):  # enough rows to move the link from under the pointer
        spawn(sys.executable, "-Suc", "print(); input()", "pressed").stdout.readline()
    for _ in range(2):  # the first may have been asked for before they started
        page.wait_for_event("requestfinished", lambda request: "ListProcesses" in request.url)
    page.evaluate("new Promise(requestAnimationFrame)")
    page.mouse.up()
    expect(page.get_by_role("heading", level=1)).to_have_text("pressed.ynp")


def test_a_broken_snapshot_gives_its_reason(page, ui, daemon):
    daemon.folder.mkdir(exist_ok=True)
    (daemon.folder / "bad.ynp").write_text("not a snapshot")
    page.goto(ui.url)
    row = rows(page, "Snapshots")
    expect(row).to_contain_text("Failed")
    expect(row).to_contain_text(f"Data load error: {daemon.snapshots()[0].error}")
    row.get_by_role("link").click()
    expect(page.locator("#notices")).to_contain_text("bad.ynp")
    assert "source" not in page.url


def test_delete_asks_first_and_spares_what_a_search_hides(page, ui, daemon):
    stock(daemon.folder, "old-1.ynp", "old-2.ynp", "keep.ynp")
    page.goto(ui.url)
    delete = page.get_by_role("region", name="Snapshots").get_by_role("button", name="Delete")
    expect(delete).to_be_disabled()
    page.get_by_label("Select all").last.check()
    page.get_by_role("searchbox").fill("OLD-")
    delete.click()
    expect(page.get_by_role("dialog")).to_contain_text("Delete 2 snapshots?")
    page.keyboard.press("Enter")  # on Cancel
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert len(daemon.snapshots()) == 3

    delete.click()
    agree(page, "Delete")
    expect(rows(page, "Snapshots")).to_have_count(0)
    assert [path.name for path in daemon.folder.iterdir()] == ["keep.ynp"]


def test_a_long_list_refreshes_without_losing_focus_checks_or_scroll(page, ui, daemon):
    stock(daemon.folder, "0.ynp")
    for number in range(1, 400):
        os.link(daemon.folder / "0.ynp", daemon.folder / f"{number}.ynp")
    page.goto(ui.at(find=".ynp"))
    listed = rows(page, "Snapshots")
    expect(listed).to_have_count(50)
    page.get_by_role("button", name="Show 200 more of 350").click()
    expect(listed).to_have_count(250)
    boxes = listed.locator("input")
    boxes.nth(100).click()
    boxes.nth(103).click(modifiers=["Shift"])
    page.keyboard.press("ArrowDown")
    focused = page.get_by_label(boxes.nth(104).get_attribute("aria-label"), exact=True)
    top = focused.bounding_box()["y"]

    (daemon.folder / listed.first.locator("a").inner_text()).unlink()
    expect(page.get_by_role("region", name="Snapshots").locator(".total")).to_have_text("399")
    expect(focused).to_be_focused()
    expect(listed.locator("input:checked")).to_have_count(4)
    assert abs(focused.bounding_box()["y"] - top) < 2


def test_two_snapshots_are_compared_older_first(page, ui, daemon):
    stock(daemon.folder, "a.ynp", "b.ynp")
    for path in daemon.folder.iterdir():
        analysed(path)
    old, new = daemon.snapshots()
    page.goto(ui.url)
    compare = page.get_by_role("button", name="Compare")
    page.get_by_label("Select b.ynp").check()
    expect(compare).to_be_disabled()
    page.get_by_label("Select a.ynp").check()
    compare.click()
    expect(page.get_by_role("tab", name="Diff")).to_have_attribute("aria-selected", "true")
    assert f"source={new.id}&view=diff&old={old.id}&old_place=daemon" in page.url


def test_files_keys_history_and_theme(page, serve, daemon, tmp_path):
    stock(tmp_path, "slow.ynp", "fast.ynp")
    page.goto(serve(daemon.address, tmp_path / "slow.ynp", tmp_path / "fast.ynp").url)
    page.get_by_role("link", name="slow.ynp").press("Enter")
    expect(page).to_have_title("slow.ynp – ynp")  # noqa: RUF001
    chosen = page.get_by_role("tablist", name="Views").get_by_role("tab", selected=True)
    page.keyboard.press("2")
    expect(chosen).to_have_text("Flame graph")
    chosen.press("ArrowRight")
    page.keyboard.press("t")
    page.reload()
    expect(chosen).to_have_text("Callers")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.go_back()
    expect(chosen).to_have_text("Flame graph")

    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard")).to_contain_text("Go to Home")
    page.keyboard.press("Escape")
    page.keyboard.press("h")
    page.keyboard.press("/")
    page.keyboard.type("fast")  # its "t" is no shortcut here
    expect(rows(page, "Files")).to_have_text([re.compile("fast.ynp")])
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_an_unknown_source_leads_home(page, ui):
    page.goto(ui.at(source=HOSTILE))
    expect(page.get_by_text(f"There is no source '{HOSTILE}'")).to_be_visible()
    page.get_by_role("link", name="See what there is").click()
    expect(page.get_by_text("No snapshots")).to_be_visible()


def test_a_view_that_could_not_load_recovers_by_itself(page, ui, add):
    page.route("**/GetTree", lambda request: request.abort())
    page.goto(ui.at(source=add("shop", SHOP)))
    expect(page.get_by_text("Connection lost")).to_be_visible()
    page.unroute("**/GetTree")
    expect(page.get_by_text("Connection lost")).to_have_count(0)
    expect(page.locator("#view")).to_contain_text("samples")


def test_the_page_outlives_a_restart_of_the_daemon(page, serve, state):  # noqa: F811
    with running(state) as first:
        stock(first.folder, "before.ynp")
        page.goto((ui := serve(f"unix:{first.socket}")).url)
        expect(rows(page, "Snapshots")).to_have_count(1)
    expect(page.locator("#banner")).to_contain_text("Connection lost")
    expect(rows(page, "Snapshots")).to_have_count(1)
    assert [reason(post(ui, "daemon/ListSessions")) for _ in range(3)] == ["Unavailable"] * 3
    with running(state) as second:
        assert post(ui, "daemon/ListSessions").is_success  # at once, with no wait between attempts
        stock(second.folder, "after.ynp")
        expect(rows(page, "Snapshots")).to_have_count(2)
        expect(page.locator("#banner")).to_be_hidden()
