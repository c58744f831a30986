"""The html export, opened from disk in Chromium."""

import gzip
import re
import subprocess
from base64 import b64decode

import pytest
from playwright.sync_api import expect

from tests.ynpd.server.harness import tell
from tests.ynpd.web.conftest import YNP
from tests.ynpd.web.profiles import RUNNING, SLEEP, write
from ynp.v1.view_pb2 import GetGridResponse, GetTreeResponse
from ynpd.cli import application

HOSTILE = "</title></script><img src=x onerror=alert(1)>"
NAP = f"""
import threading
def nap():
    begun.set()
    threading.Event().wait()
names = "co_name", "co_qualname", "co_filename"
nap.__code__ = nap.__code__.replace(**dict.fromkeys(names, {HOSTILE!r}))
begun = threading.Event()
threading.Thread(target=nap, name={HOSTILE!r}).start()
begun.wait()
"""


@pytest.fixture
def snapshot(client, daemon):
    doings = [
        (HOSTILE, f"app.{HOSTILE.replace(' ', '~')}", RUNNING, 5),
        ("sleeper", "app.idle threading.Event.wait", SLEEP, 5),
    ]
    write(daemon.folder / "x.ynp", doings, app_name="</title><img>", command=["app", "secret"])
    return client.snapshots()[0]


def open_tree(page, path):
    page.goto(path.as_uri())
    expect(page.locator("canvas").first).to_be_visible()
    page.get_by_role("button", name="Call tree").click()


def test_one_file_shows_hostile_names_as_text(snapshot, page, tmp_path):
    coverage = snapshot.export(path := tmp_path / "x.html", "HTML")
    assert coverage == snapshot.grid().coverage
    requested = []
    page.on("request", note := lambda request: requested.append(request.url))
    open_tree(page, path)
    page.remove_listener("request", note)
    expect(page.get_by_text(HOSTILE).first).to_be_visible()
    expect(page.get_by_role("heading")).to_have_text(snapshot.info.app_name)
    assert "<img>" in page.title()
    assert not page.locator("img").count()
    assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]


def test_it_holds_the_daemons_views_without_command_lines(snapshot, tmp_path):
    snapshot.export(path := tmp_path / "x.html", "html", clock="cpu")
    held = dict(re.findall(r'id="ynp-(\w+)">([^<]*)', path.read_text()))
    for name, kind in ("tree", GetTreeResponse), ("grid", GetGridResponse):
        view = getattr(snapshot, name)(clock="cpu")
        assert view.rows and view.coverage.processes[0].command
        view.coverage.processes[0].ClearField("command")
        assert kind.FromString(gzip.decompress(b64decode(held[name]))) == view


def test_the_file_may_neither_connect_nor_parse_text_as_html(
    snapshot, unwatched_page, ui, tmp_path
):
    snapshot.export(path := tmp_path / "x.html", "html")
    open_tree(unwatched_page, path)
    attempts = """(url) => Promise.allSettled([
        fetch(url, {mode: "no-cors"}),
        (async () => { document.body.innerHTML = "<b>"; })(),
    ]).then((results) => results.map((result) => result.status))"""
    assert unwatched_page.evaluate(attempts, ui.url) == ["rejected", "rejected"]


def test_export_chooses_it_by_extension_and_applies_selectors(snapshot, daemon, page, tmp_path):
    def exported(*selectors):
        command = ["--connect", daemon.address, "export", snapshot.id, "--no-filters"]
        path = tmp_path / "x.html"
        assert application.run([*command, "-o", str(path), *selectors]) == 0
        return path

    open_tree(page, exported("--function", "idle"))
    expect(page.get_by_text("Event.wait").first).to_be_visible()
    assert HOSTILE not in page.inner_text("body")
    page.goto(exported("--function", "idle", "--no-idle").as_uri())
    expect(page.get_by_text("No samples").first).to_be_visible()


def test_record_writes_it(launch, page, tmp_path):
    tell(target := launch("obedient.py"), f"exec({NAP!r})")
    command = [YNP, "--connect", "embedded", "record", str(target.pid), "-d", "200ms", "-f", "html"]
    subprocess.run(command, cwd=tmp_path, check=True)
    (path,) = tmp_path.glob("*.html")
    open_tree(page, path)
    expect(page.get_by_text(HOSTILE).first).to_be_visible()
