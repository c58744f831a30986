"""A recording of many hosts in the page."""

from playwright.sync_api import expect

from tests.ynpd.recordings import Run, profile_of
from ynpd.profile.hosts import join_hosts
from ynpd.profile.snapshot import write_snapshot


def test_hosts_are_listed_and_one_is_shown_alone(page, serve, daemon, tmp_path):
    recorded = {
        "web-1": [profile_of([Run(("main", "price"), count=30)])],
        "web-2": [profile_of([Run(("main", "pack"), count=10)])],
    }
    with (tmp_path / "all.ynp").open("wb") as file:
        write_snapshot(join_hosts(recorded, {"db": "It went <b>away</b>."}), file)
    ui = serve(daemon.address, tmp_path / "all.ynp")
    page.goto(ui.at(place="files", source="file:0", view="hosts"))
    rows = page.get_by_role("grid", name="Hosts").locator(".rows-shown [role=row]")
    expect(rows).to_contain_text(["price", "pack", "It went <b>away</b>."])
    expect(page.locator(".coverage")).to_contain_text("Missing or incomplete: db")

    rows.nth(1).dblclick()
    expect(page.get_by_label("Host", exact=True)).to_have_value("web-2")
    expect(page.locator(".coverage")).to_contain_text("10 samples")

    page.get_by_role("tab", name="Timeline").click()
    expect(page.locator(".lane-label")).to_have_text(["t1web-2/1"])
    page.get_by_label("Host", exact=True).select_option("")
    expect(page.locator(".lane-label")).to_have_text(["t1web-1/1", "t1web-2/1"])

    page.get_by_role("tab", name="Call tree").click()
    page.get_by_label("Group", exact=True).select_option("host")
    expect(page.get_by_role("treegrid").first).to_contain_text("web-2")
