"""Home tells a master from its workers, and attaches to them together."""

from playwright.sync_api import expect

from tests.waiting import until
from tests.ynpd.sessions.families import worker
from ynp import connect


def test_a_master_is_attached_with_its_children(page, ui, daemon, launch):
    master = launch("prefork.py")
    pid = worker(master)
    page.goto(ui.at(find=f"prefork.py {pid}"))
    expect(page.get_by_text(f"Child of {master.pid}", exact=True)).to_be_visible()
    page.get_by_role("searchbox").fill(f"prefork.py {master.pid}")
    entrance = page.get_by_role("button", name=f"Attach to {master.pid}", exact=True)
    row = page.get_by_role("row").filter(has=entrance)
    row.get_by_role("button", name="Attach with 1 child").click()
    until(lambda: {each.pid for each in daemon.sessions()} == {master.pid, pid})
    (root,) = (each for each in daemon.sessions() if not each.parent_id)
    expect(page.locator("#title")).to_contain_text(f"PID {master.pid}")
    page.goto("about:blank")
    with connect(daemon.address) as client:
        client.session(root.id).detach(discard=True)  # which takes the child's session with it
