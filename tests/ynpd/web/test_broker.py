"""The page, for a daemon that is reached through a broker."""

import gzip

from playwright.sync_api import expect

import ynp
from tests.ynpd.fleet import brokers
from tests.ynpd.web.screen import button, export_pprof


def test_a_session_is_captured_and_exported_after_the_broker_restarts(page, serve, launch):
    with (
        brokers.cluster() as hub,
        brokers.daemon(hub, "web1") as daemon,
        ynp.connect(daemon.local) as local,
    ):
        session = local.attach(launch("spikes.py").pid, ["sampling"])
        ui = serve(daemon.address, env=daemon.environment())
        page.goto(ui.at(source=session.id, idle=1))
        expect(page.locator("#title")).to_contain_text("Attached")
        expect(page.get_by_role("treegrid")).to_contain_text("<module>")
        hub.nodes[0].kill()
        hub.nodes[0].start()
        daemon.await_broker(2)

        button(page, "Capture").click()
        expect(page.locator("#notices")).to_contain_text("Saved")
        expect(page.locator("#notices a")).to_have_text(local.snapshots()[0].info.name)

        assert b"spikes.py" in gzip.decompress(export_pprof(page).path().read_bytes())
