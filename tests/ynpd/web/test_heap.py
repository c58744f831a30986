"""The views of a memory snapshot, on two real heaps of a program that leaks."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import ynp
from tests.conftest import TARGETS
from tests.ynpd.web.conftest import serving_here
from tests.ynpd.web.screen import agree
from ynpd.server.embedded import Embedded


@pytest.fixture(scope="module")
def site(web_daemon, tmp_path_factory):
    old, new = (tmp_path_factory.mktemp("heap") / name for name in ("old.ynp", "new.ynp"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, TARGETS / "hoarding.py"], **pipes) as target,
        Embedded() as daemon,
        ynp.connect(daemon.address) as client,
    ):
        target.stdout.readline()
        session = client.attach(target.pid)
        session.capture(memory=True).download(old)
        print(file=target.stdin, flush=True)
        target.stdout.readline()
        session.capture(memory=True).download(new)
    with serving_here(web_daemon.address, old, new) as served:
        yield served


def show(page, site, **route):
    page.goto(site.at(place="files", source="file:0", **route))


def rows(page, name, role="grid"):
    return page.get_by_role(role, name=name, exact=True).locator(".rows-shown > *")


def test_it_opens_on_the_retainers_which_lead_to_the_tree(page, site):
    show(page, site)
    expect(rows(page, "Paths").first).to_contain_text("__main__.cache")
    expect(page.locator(".statusbar")).to_contain_text(re.compile("% of the RSS .*Paused for"))
    rows(page, "Paths").filter(has_text="__main__.accounts").first.click()
    expect(page.get_by_text("Also held by __main__.by_number")).to_be_visible()
    rows(page, "Paths").nth(1).click()
    expect(page.get_by_role("table", name="Steps")).to_contain_text("attribute orders")
    expect(page.get_by_role("table", name="Contents")).to_contain_text("__main__.Order")
    page.get_by_role("link", name="__main__.Service").click()
    tree = rows(page, "Dominators", "treegrid")
    expect(tree.first).to_contain_text("__main__.Service")
    page.get_by_role("button", name="Whole tree").click()
    expect(tree.filter(has_text="__main__.cache")).to_be_visible()


def test_a_class_leads_to_what_holds_it_and_back(page, site):
    show(page, site, view="classes")
    page.get_by_label("Search classes").fill("__main__.Order")
    expect(rows(page, "Classes")).to_have_text([re.compile("3,000Order")])
    rows(page, "Classes").dblclick()
    expect(rows(page, "Paths").first).to_contain_text(re.compile("Service.orders.*Order"))
    expect(page.get_by_label("Paths to")).to_have_value("__main__.Order")
    page.go_back()
    expect(page.get_by_label("Search classes")).to_have_value("__main__.Order")


def test_a_class_name_stays_text_and_still_finds_its_paths(page, site):
    show(page, site, view="classes", search="onerror")
    expect(rows(page, "Classes")).to_contain_text("<img src=x onerror=alert(1)>")
    rows(page, "Classes").dblclick()
    expect(rows(page, "Paths").first).to_contain_text("__main__.marked")
    expect(rows(page, "Paths").nth(1)).to_contain_text(re.compile("<img .*spares"))
    expect(page.locator("main img")).to_have_count(0)


def test_the_tree_fetches_rows_as_it_is_opened(page, site):
    show(page, site, view="dominators")
    tree = page.get_by_role("treegrid", name="Dominators")
    selected = tree.get_by_role("row", selected=True)
    rows(page, "Dominators", "treegrid").filter(has_text="__main__.cache").click()
    page.get_by_role("link", name="Only this branch").click()
    expect(tree).to_have_attribute("aria-rowcount", "42")
    tree.press("End")
    expect(selected).to_contain_text(re.compile(r"7,9\d\d more"))
    tree.press("Enter")
    expect(tree).to_have_attribute("aria-rowcount", "159")
    expect(selected).to_contain_text("str")
    tree.press("ArrowLeft")
    tree.press("ArrowLeft")
    expect(tree).to_have_attribute("aria-rowcount", "2")
    page.get_by_role("link", name="Paths to it", exact=True).click()
    expect(rows(page, "Paths").first).to_contain_text("__main__.cache")


def test_a_wrong_subject_says_so_and_can_be_corrected(page, site):
    show(page, site, object="0x10")
    expect(page.get_by_role("alert")).to_contain_text("0x10")
    page.get_by_label("Paths to").fill("Ord*r")
    page.keyboard.press("Enter")
    expect(rows(page, "Paths").first).to_contain_text("Service.orders")


def test_two_heaps_are_compared_as_heaps(page, site):
    page.goto(site.url)
    for name in "old.ynp", "new.ynp":
        page.get_by_label(f"Select {name}").check()
    page.get_by_role("button", name="Compare", disabled=False).click()
    expect(rows(page, "Retainers").first).to_contain_text(re.compile(r"^\+8.*__main__.cache"))
    expect(rows(page, "Classes").filter(has_text="+3,000Order")).to_be_visible()
    page.get_by_role("button", name="Swap old and new").click()
    expect(rows(page, "Classes").filter(has_text="\N{MINUS SIGN}3,000Order")).to_be_visible()


def test_memory_is_captured_from_a_session_and_compared_with_a_file(page, site, daemon, launch):
    session = daemon.attach(launch("hoarding.py").pid)
    page.goto(site.at(source=session.id))
    page.get_by_role("button", name="Capture memory").click()
    page.get_by_label("Also keep the keys").check()
    agree(page, "Capture")
    page.locator("#notices a").click(timeout=60_000)
    expect(page.locator("#title")).to_contain_text("Memory snapshot")
    rows(page, "Paths").first.dblclick()
    expect(rows(page, "Dominators", "treegrid").nth(1)).to_contain_text("['token-")
    page.get_by_role("tab", name="Heap diff").click()
    page.get_by_label("Compare with").select_option(label="new.ynp")
    expect(rows(page, "Classes").filter(has_text="\N{MINUS SIGN}3,000Order")).to_be_visible()
