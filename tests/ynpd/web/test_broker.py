"""The page, for a daemon that is reached through a broker."""

import gzip

from playwright.sync_api import expect

import ynp
from tests.ynpd.fleet import brokers


def test_a_session_is_captured_and_exported_after_the_broker_restarts(page, start_ui, launch):
    with (
        brokers.cluster() as hub,
        brokers.daemon(hub, "web1") as daemon,
        ynp.connect(daemon.local) as local,
    ):
        session = local.attach(launch("service.py").pid, ["sampling"])
        ui = start_ui(address=daemon.address, env=daemon.environment())
        page.goto(ui.at(source=session.id))
        expect(page.locator("#title")).to_contain_text("Attached")
        hub.nodes[0].kill()
        hub.nodes[0].start()
        daemon.await_broker(2)

        page.get_by_role("button", name="Capture", exact=True).click()
        expect(page.locator("#notices")).to_contain_text("Saved")
        expect(page.locator("#notices a")).to_have_text(local.snapshots()[0].info.name)

        page.get_by_role("button", name="Export", exact=True).click()
        with page.expect_download() as download:
            for key in ("ArrowDown", "ArrowDown", "Enter"):
                page.keyboard.press(key)
        assert b"compute" in gzip.decompress(download.value.path().read_bytes())
