"""A session's controls, checked against what the daemon then says."""

import gzip
import re

import pytest
from playwright.sync_api import expect

from tests.ynpd.server.conftest import state  # noqa: F401
from tests.ynpd.server.harness import ATTACHED, RUNNING, STOPPED, address, running, token
from tests.ynpd.web.screen import agree, button, export_pprof


@pytest.fixture
def target(launch):
    return launch("spikes.py")


@pytest.fixture
def session(page, ui, daemon, target):
    session = daemon.attach(target.pid)
    page.goto(ui.at(source=session.id))
    return session


def test_each_recording_starts_stops_and_clears(page, daemon, session):
    def status(index):
        return daemon.status(session).recordings[index]

    sampling = page.get_by_role("group", name="Sampling")
    expect(button(page, "Clear sampling")).to_be_disabled()
    button(page, "Start sampling").click()
    expect(sampling).to_contain_text(re.compile(r"running, [1-9]"))
    expect(button(page, "Stop sampling")).to_be_focused()
    page.keyboard.press("Enter")
    expect(sampling).to_contain_text("stopped")
    expect(sampling).to_contain_text(f"{status(0).samples:,} sample")
    button(page, "Details").click()
    expect(page.get_by_role("group", name="Details")).to_contain_text("100 Hz asked for")

    button(page, "Clear sampling").click()
    agree(page, "Clear")
    expect(sampling).to_contain_text("stopped, 0 samples")
    assert status(0).samples == 0

    button(page, "Stop recorder").click()
    expect(button(page, "Start recorder")).to_be_visible()
    assert {each.state for each in daemon.status(session).recordings} == {STOPPED}


def test_the_period_is_set_by_slider_or_by_typing(page, daemon, session):
    def rate():
        return daemon.status(session).recordings[0].settings.rate_hz

    slider, box = page.get_by_role("slider", name="period"), page.get_by_label("milliseconds")
    expect(box).to_have_value("10")
    slider.press("End")
    expect(box).to_have_value("20")
    button(page, "Start sampling").click()
    expect(button(page, "Stop sampling")).to_be_visible()
    assert rate() == 50

    box.fill("62.5 ms")
    box.press("Enter")
    expect(box).to_have_value("62.5")
    assert rate() == 16

    for text, complaint in [("soon", "'soon' is not a sampling period"), ("1e-9", "Cannot sample")]:
        box.fill(text)
        box.press("Enter")
        expect(page.locator("#notices")).to_contain_text(complaint)
    expect(box).to_have_value("62.5")
    assert (rate(), daemon.status(session).recordings[0].state) == (16, RUNNING)


def test_capture_export_and_detach(page, daemon, session):
    daemon.sample(session)
    button(page, "Capture").click()
    expect(page.locator("#notices")).to_contain_text("Saved")
    expect(page.locator("#notices a")).to_have_text(daemon.snapshots()[0].name)

    download = export_pprof(page)
    assert download.suggested_filename.endswith(".pb.gz")
    assert b"nanoseconds" in gzip.decompress(download.path().read_bytes())

    button(page, "Detach").click()
    agree(page, "Detach")
    expect(page.locator("#title")).to_contain_text("Ended")
    page.locator("#notices a").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(daemon.snapshots()[1].name)


def test_a_session_whose_target_exits_can_be_forgotten(page, daemon, session, target):
    expect(page.locator("#title")).to_contain_text("Attached")
    target.stdin.close()
    expect(page.locator("#title")).to_contain_text("Ended")
    expect(page.locator("#title")).to_contain_text(daemon.status(session).end_reason)
    expect(button(page, "Start sampling")).to_be_disabled()
    button(page, "Forget").click()
    agree(page, "Forget")
    expect(page.get_by_text("No sessions")).to_be_visible()


def test_a_viewer_is_told_why_and_loses_the_controls(page, serve, target, state):  # noqa: F811
    with running(state, "listen=localhost", "port=0") as daemon:
        session = daemon.attach(target.pid)
        env = {"YNP_TOKEN": token(daemon, "viewer"), "YNP_CA": str(state / "certificate.pem")}
        page.goto(serve(address(daemon), env=env).at(source=session.id))
        button(page, "Start sampling").click()
        expect(page.locator("#notices")).to_contain_text("needs an operator's")
        expect(page.get_by_text("Read-only")).to_be_visible()
        for name in ("Start sampling", "Stop recorder", "Capture", "Detach"):
            expect(button(page, name)).to_be_disabled()
        expect(button(page, "Export")).to_be_enabled()
        assert daemon.status(session).state == ATTACHED
