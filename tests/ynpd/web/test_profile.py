"""The call tree, grid, flame graph, callers, lines and diff, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.ynpd.web.profiles import RUNNING, SHOP, START_MS, write
from tests.ynpd.web.screen import (
    HOSTILE,
    button,
    drag,
    grid,
    in_url,
    names,
    press,
    rows,
    selected,
    tree,
)


@pytest.fixture
def visit(page, ui, add):
    def visit(doings=SHOP, **route):
        page.goto(ui.at(place="daemon", source=add("shop", doings), **route))

    return visit


def test_the_tree_opens_along_the_hot_path_and_follows_the_keys(page, visit):
    visit()
    opened = ["main", "serve", "price", "dumps", "encode", "render", "audit", HOSTILE]
    expect(names(tree(page))).to_have_text(opened)
    expect(page.locator(".coverage")).to_contain_text("sampling · 100 samples · 1.00 s of wall")

    tree(page).focus()
    press(page, "ArrowDown", "ArrowDown", "ArrowLeft")
    expect(names(tree(page))).to_have_text(["main", "serve", "audit", HOSTILE])
    press(page, "ArrowDown", "*", "ArrowRight", "ArrowRight", "ArrowLeft")
    expect(names(tree(page))).to_have_text(["main", "serve", "audit", "query", "send", HOSTILE])
    expect(selected(tree(page))).to_contain_text(re.compile(r"150 ms 15.0%.*query"))
    expect(names(selected(grid(page)))).to_have_text("query")

    button(page, "Collapse all").click()
    expect(names(tree(page))).to_have_text(["main"])
    tree(page).locator(".twisty").click()
    expect(names(tree(page))).to_have_count(4)
    button(page, "Expand all").click()
    expect(names(tree(page))).to_have_count(11)

    page.get_by_role("separator", name="Width of the left pane").press("ArrowLeft")
    assert tree(page).bounding_box()["width"] == pytest.approx(0.47 * 1440, abs=2)


def test_the_grid_leads_to_each_call_site_and_the_url_keeps_the_view(page, visit):
    visit()
    expect(names(grid(page)).first).to_have_text("encode")
    names(grid(page)).get_by_text("dumps").click()
    expect(selected(tree(page))).to_contain_text("50.0%")
    press(page, "Enter")
    expect(selected(tree(page))).to_contain_text("20.0%")
    expect(page.locator(".details")).to_contain_text("Call site 2 of 2")

    page.get_by_label("Search functions").fill("LIB.")
    expect(page.locator(".search")).to_contain_text("2 of 10 functions, 70.0% of the total")
    grid(page).get_by_role("button", name="Total").click()
    assert in_url(page, "sort") == "-total"
    page.reload()
    expect(names(grid(page))).to_have_text(["dumps", "encode"])
    expect(selected(tree(page))).to_contain_text(re.compile("20.0%.*dumps"))
    grid(page).get_by_role("button", name="Total").click()
    expect(names(grid(page))).to_have_text(["encode", "dumps"])


def test_the_toolbar_selects(page, visit):
    visit(**{"from": START_MS + 1005})
    expect(page.get_by_text("Only idle waits")).to_be_visible()
    button(page, "Clear the range").click()
    expect(page.locator(".coverage")).to_contain_text("100 idle samples hidden (50.0%)")
    page.get_by_label("Idle waits").check()
    expect(names(grid(page)).first).to_have_text("nap")
    page.get_by_label("Clock").select_option("cpu")
    expect(page.locator(".coverage")).to_contain_text("500 ms of CPU time")
    page.get_by_label("Group").select_option("thread")
    expect(names(tree(page)).first).to_have_text("main (100)")
    page.get_by_label("Thread", exact=True).select_option(HOSTILE)
    expect(names(tree(page))).to_have_text([f"{HOSTILE} (101)", "main", HOSTILE])
    page.go_back()
    expect(names(tree(page)).first).to_have_text("main (100)")
    expect(page.get_by_label("Thread", exact=True)).to_have_value("")


def test_a_time_that_is_no_date_selects_no_range(page, visit):
    visit(to="1e99")
    expect(page.locator(".coverage")).to_contain_text("100 samples")
    expect(page.locator(".range-chip")).to_be_hidden()


def test_filter_sets_are_edited_switched_and_kept(page, ui, visit):
    visit()
    opaque = names(grid(page).locator(".frame:has(.opaque-corner)"))
    page.get_by_role("button", name="Filters").click()
    button(page, "New set").click()
    page.get_by_label("Name", exact=True).fill("mine")
    page.get_by_label("Patterns:").fill("lib\n\ndb.")
    button(page, "Save set").click()
    expect(opaque).to_have_text(["dumps", "query"])
    expect(tree(page).locator(".opaque-corner")).to_have_count(1)
    button(page, "Select none").click()
    expect(opaque).to_have_count(0)
    button(page, "Select all").click()
    expect(page.get_by_label("@stdlib")).to_be_checked()
    page.get_by_label("Inclusive").check()
    expect(names(grid(page))).to_have_text(["encode", "dumps", "main", "send", "query"])
    button(page, "Edit @mine").click()
    page.get_by_label("Patterns:").fill("app")
    button(page, "Save set").click()
    expect(opaque).to_have_text(["dumps", "query"])
    assert "app" in ui.filters.read_text()

    # The switches hold for a URL that names no sets.
    page.goto(re.sub(r"&(sets|filter)=[^&]*", "", page.url))
    expect(names(grid(page))).to_have_text(["encode", "dumps", "main", "send", "query"])
    page.get_by_role("button", name="Filters: @").click()
    button(page, "Edit @mine").click()
    button(page, "Delete set").click()
    button(page, "Really delete @mine").click()
    expect(names(grid(page))).to_have_count(10)
    assert "mine" not in ui.filters.read_text()


def point(page, share, depth):
    """A place in the flame graph, once it is drawn."""
    canvas = page.locator("canvas[width]")
    return canvas, {"x": share * canvas.bounding_box()["width"], "y": 20 * depth + 10}


def expect_frame(page, share, depth, text):
    canvas, position = point(page, share, depth)
    canvas.hover(position=position)
    expect(page.get_by_role("tooltip")).to_contain_text(text)


def test_the_flame_graph_zooms_pans_and_searches(page, visit):
    visit(view="flame")
    expect_frame(page, 0.97, 1, HOSTILE)
    expect_frame(page, 0.7, 2, "render app" + "Total 200 ms (20.0%) · Self 0")
    canvas, position = point(page, 0.7, 2)
    canvas.click(position=position)
    expect_frame(page, 0.02, 2, "render")
    in_url(page, "node")
    page.reload()
    expect(page.get_by_text("20.0% in sight")).to_be_visible()

    drag(page, (1200, 600), (480, 600))
    expect_frame(page, 0.6, 1, "audit")
    page.go_back()
    expect_frame(page, 0.02, 2, "price")

    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(page.get_by_text("50.0% in sight")).to_be_visible()
    press(page, "Escape", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    expect(names(page.locator(".details"))).to_have_text("audit")
    expect(page.get_by_text("15.0% in sight")).to_be_visible()

    page.get_by_label("Search functions").fill("lib")
    expect(page.locator(".search")).to_contain_text("3 frames, 70.0% of the total")
    press(page, "Enter")
    expect(names(page.locator(".details"))).to_have_text("dumps")
    page.get_by_role("tab", name="Call tree").click()
    expect(selected(tree(page))).to_contain_text(re.compile("50.0%.*dumps"))


def test_an_opaque_frame_has_a_red_corner_in_the_flame_graph(page, visit):
    visit(view="flame", patterns="lib")
    expect_frame(page, 0.1, 3, "Opaque")
    read = "(canvas, y) => [...canvas.getContext('2d').getImageData(1, y, 1, 1).data]"
    price, dumps = (page.locator("canvas").evaluate(read, 20 * depth + 1) for depth in (2, 3))
    assert dumps[0] > 150 > 2 * max(dumps[1:3])
    assert price != dumps


def test_ten_thousand_levels(page, visit):
    visit([("main", "app.down " * 9999 + "app.bottom", RUNNING, 1)])
    expect(names(tree(page)).last).to_have_text("bottom")
    expect(names(tree(page)).last).to_be_in_viewport()
    assert tree(page).get_by_role("row").count() < 60
    names(grid(page)).get_by_text("bottom").click()
    expect(selected(tree(page))).to_have_attribute("aria-level", "10000")
    page.get_by_role("tab", name="Flame graph").click()
    page.locator("canvas[width]").wait_for()
    flame = page.get_by_role("application")
    assert flame.evaluate("(flame) => flame.scrollTop") > 20 * 9900
    flame.press("ArrowUp")
    expect(names(page.locator(".details"))).to_have_text("down")


def test_callers_and_lines(page, visit):
    visit(view="callers")
    expect(names(grid(page, "Function"))).to_have_text("encode")
    expect(grid(page, "Callers")).to_contain_text("Callee's self")
    names(grid(page, "Callers")).dblclick()
    expect(names(grid(page, "Callers"))).to_have_text(["price", "render"])
    expect(names(grid(page, "Callees"))).to_have_text(["encode"])

    page.get_by_role("tab", name="Lines").click()
    lines = grid(page, "Lines").locator(".rows-shown > * > :nth-child(4)")
    expect(lines).to_have_text(["10", "12"])
    field = page.get_by_role("searchbox", name="Function", exact=True)
    field.fill("absent")
    field.press("Enter")
    expect(page.get_by_role("alert").filter(has_text="matches 'absent'")).to_be_visible()
    button(page, "All functions").click()
    expect(names(grid(page, "Lines")).first).to_have_text("encode")


def test_diff(page, visit, add):
    add("before", [("main", "app.main app.price", RUNNING, 100)])
    new = [("main", "app.main app.price", RUNNING, 70), ("main", "app.main app.tax", RUNNING, 30)]
    visit(new, view="diff", sort="-self_change")
    expect(page.get_by_text("Choose what to compare with")).to_be_visible()
    label = page.get_by_role("option", name="before.ynp").text_content()
    page.get_by_label("Compare with").select_option(label=label)
    shown = rows(grid(page, "Changes"))
    changes = [r"^\+30.0%.*tax", r"^0.0%.*main", r"^\u221230.0%.*price"]
    expect(shown).to_have_text([re.compile(each) for each in changes])
    button(page, "Swap old and new").click()
    expect(shown.first).to_have_text(re.compile(r"^\+30.0%.*price"))


def test_a_diff_between_a_file_and_a_snapshot_of_the_daemon(page, daemon, add, serve, tmp_path):
    new = [("main", "app.main app.price", RUNNING, 70), ("main", "app.main app.tax", RUNNING, 30)]
    old = write(tmp_path / "mine.ynp", [("main", "app.main app.price", RUNNING, 100)])
    page.goto(serve(daemon.address, old).at(source=add("shop", new), view="diff"))
    page.get_by_label("Compare with").select_option(label="mine.ynp")
    tax = grid(page, "Changes").get_by_role("row").filter(has_text="tax")
    expect(tax).to_contain_text("+30.0%")
    button(page, "Swap old and new").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("mine.ynp")
    expect(tax).to_contain_text("\u221230.0%")


def test_a_diff_of_unequal_lengths_shows_times_that_agree_with_the_change(page, visit, add):
    old = add("before", [("main", "app.price", RUNNING, 50), ("main", "app.tax", RUNNING, 50)])
    new = [("main", "app.price", RUNNING, 80), ("main", "app.tax", RUNNING, 120)]
    visit(new, view="diff", old=old, sort="self_change")
    first = rows(grid(page, "Changes")).first
    expect(first).to_have_text(re.compile(r"^\u221210.0%500 ms/s400 ms/s.*price"))


def test_a_row_with_time_only_on_another_clock_is_left_out(page, ui):
    page.goto(f"{ui.url}dom.js")
    kept = page.evaluate("""async () => {
      const { timeTree } = await import("./profile/timed.js");
      const sent = [["a", -1, 5], ["between", 0, 0], ["b", -1, 3], ["c", 2, 3]];
      const rows = sent.map(([name, parent, total_ns]) => ({ name, parent, total_ns }));
      return timeTree({ rows }).rows.map(({ name, parent }) => [name, parent]);
    }""")
    assert kept == [["a", -1], ["b", -1], ["c", 1]]


def test_a_live_session_refreshes_and_keeps_the_selection(page, ui, daemon, client, launch):
    session = client.attach(launch("spikes.py").pid, options=["sampling"])
    session.stop("recorder")  # its first sample would start the view over
    daemon.until_sampled(session)
    page.goto(ui.at(place="daemon", source=session.id, idle=1))
    names(grid(page)).get_by_text("<module>").click()
    before = page.locator(".coverage").text_content()
    daemon.until_sampled(session, daemon.until_sampled(session))
    button(page, "Refresh").click()
    expect(page.locator(".coverage")).not_to_have_text(before)
    expect(names(selected(tree(page)))).to_have_text("<module>")
