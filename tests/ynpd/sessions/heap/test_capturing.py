"""Memory snapshots through a real daemon: on request, unattended, and as sources of views."""

import io
import json
import zipfile
from pathlib import Path

import psutil
import pytest

import ynp
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.unattended import daemon_with, log_of, logged, until
from ynp.v1 import library_pb2
from ynp.v1.session_pb2 import RECORDING_STATE_PENDING
from ynpd.server.embedded import Embedded
from ynpd.sessions.triggers.automatic import MemoryReached
from ynpd.sessions.triggers.memory_limit import memory_limit_bytes

MIB = 1 << 20


def orders(source):
    return next(row.count for row in source.classes().rows if row.name == "Order")


def content(snapshot):
    snapshot.download(file := io.BytesIO())
    return file.getvalue()


def members(snapshot):
    with zipfile.ZipFile(io.BytesIO(content(snapshot))) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def heaps(daemon):
    return [each for each in daemon.snapshots() if each.info.heap_objects]


def test_a_capture_answers_every_view_and_keeps_the_profile(daemon, shop):
    session = daemon.attach(shop.pid)
    session.sample("100ms")
    with pytest.raises(ynp.WrongState, match="no memory snapshot of"):
        session.classes()
    old = session.capture(memory=True)
    tell(shop, "shop.cache.update({n: shop.Order() for n in range(5000)})")
    new = session.capture(memory=True)

    assert (orders(old), orders(new), orders(session)) == (20_000, 25_000, 25_000)
    paths = new.paths()
    assert paths.rows[0].path.text == "shop.cache"
    assert (paths.heap.process.pid, paths.heap.objects) == (shop.pid, new.info.heap_objects)
    assert 0 < paths.heap.pause_ns < 5e9
    assert paths.heap.rss_bytes > paths.heap.rss_file_bytes > 0
    cache = paths.rows[0].path.steps[-1].node
    assert new.dominators(cache.id, limit=1).rows[0].node == cache
    assert new.paths(object=hex(cache.address)).rows[0].path.text == "shop.cache"
    assert new.paths(class_name="shop.Order").rows[0].count == 25_000
    growth = new.heap_diff(old)
    assert [(r.old_count, r.new_count) for r in growth.classes if r.name == "Order"] == [
        (20_000, 25_000)
    ]
    assert growth.retainers[0].name.startswith("shop.cache")
    assert new.grid().coverage.samples == new.info.samples > 0
    with pytest.raises(ynp.InvalidArgument):
        new.paths(object="no number")
    assert log_of(daemon, session).count("Stopped the process for") == 2


def test_it_is_analysed_and_exported_with_its_heap(daemon, shop):
    session = daemon.attach(shop.pid)
    snapshot = session.capture(memory=True)
    before = members(snapshot)
    assert snapshot.analyze().status == library_pb2.SNAPSHOT_STATUS_READY
    assert members(snapshot).items() > before.items()
    assert orders(snapshot) == 20_000
    snapshot.export(exported := io.BytesIO())
    assert exported.getvalue() == content(snapshot)
    with pytest.raises(ynp.InvalidArgument, match="only whole"):
        snapshot.export(io.BytesIO(), no_idle=True)
    with pytest.raises(ynp.WrongState, match="holds no heap"):
        session.capture().classes()


def test_keys_are_kept_only_on_request_which_is_audited(daemon, shop):
    session = daemon.attach(shop.pid)
    assert not any(b"secret-" in data for data in members(session.capture(memory=True)).values())
    keyed = session.capture(memory=True, dict_keys=True)
    assert "['secret-" in keyed.paths(class_name="Order").rows[0].path.text
    audited = map(json.loads, (daemon.state / "audit.log").read_text().splitlines())
    (line,) = (each for each in audited if each.get("snapshot", {}).get("id") == keyed.id)
    assert line["request"] == {"session_id": session.id, "memory": True, "dict_keys": True}
    with pytest.raises(ynp.InvalidArgument, match="Only a memory snapshot"):
        session.capture(dict_keys=True)


def test_a_heap_alone_is_saved_and_points_to_its_views(daemon, shop, tmp_path):
    session = daemon.attach(shop.pid)
    session.stop("recorder")
    session.clear("recorder")
    snapshot = session.capture(memory=True)
    assert snapshot.analyze().status == library_pb2.SNAPSHOT_STATUS_READY
    snapshot.download(path := tmp_path / "alone.ynp")
    with Embedded() as embedded, ynp.connect(embedded.address) as client:
        file = client.source(embedded.open_file(path))
        assert orders(file) == 20_000
        for view in file.grid, file.timeline, file.telemetry:
            with pytest.raises(ynp.WrongState, match=r"only a heap.*\n.*`paths`"):
                view()
        with zipfile.ZipFile(path, "w") as zipped:
            zipped.writestr("manifest.json", members(snapshot)["manifest.json"])
        with pytest.raises(ynp.BadSnapshot, match="damaged"):
            file.classes()
    # Unlike cmdline(), as_dict bears with a zombie that another test has left.
    assert "view_job" not in str(
        [each.as_dict(["cmdline"]) for each in psutil.Process().children()]
    )


def test_used_mem_fires_once_and_again_after_memory_has_fallen(daemon, shop):
    level = psutil.Process(shop.pid).memory_info().rss + 20 * MIB
    session = daemon.attach(shop.pid, [f"used_mem={level}B"])
    assert not heaps(daemon)
    tell(shop, f"shop.blob = b'x' * {30 * MIB}")
    (first,) = until(lambda: heaps(daemon))
    assert first.paths().rows[0].path.text == "shop.blob"

    tell(shop, "del shop.blob")
    session.set_triggers("every 1s\n log Tick")  # a look takes place between two of these
    until(lambda: log_of(daemon, session).count(" Tick") >= 2)
    assert len(heaps(daemon)) == 1
    tell(shop, f"shop.again = b'x' * {30 * MIB}")
    (second,) = until(lambda: heaps(daemon)[1:])
    assert second.paths().rows[0].path.text == "shop.again"


@pytest.mark.parametrize("level", [1000, 0.5])
def test_the_level_of_used_mem_lasts_until_the_rss_is_well_under_it(level):
    class Senses:
        def __init__(self, rss):
            self.rss_bytes, self.memory_limit_bytes = lambda: rss, lambda: 2000

    event = MemoryReached(level)
    found = [bool(event.look(Senses(rss))) for rss in (999, 1000, 950, 1000, 899, 950, 1001)]
    assert found == [False, True, True, True, False, False, True]


def test_the_daemons_used_mem_is_a_share_of_the_limit_and_spares_a_passing_look(shop):
    limit = memory_limit_bytes(Path(f"/proc/{shop.pid}/cgroup").read_bytes())
    with daemon_with(f"used_mem={100 * MIB / limit:.6f}%") as daemon:
        look = daemon.attach(shop.pid, while_watched=True)
        assert not [each for each in look.info.options if "used_mem" in each]
        assert [each for each in daemon.attach(shop.pid).info.options if "used_mem" in each]
        assert until(lambda: heaps(daemon))


def test_a_capture_leaves_a_loaded_agent_recording(daemon, shop):
    session = daemon.attach(shop.pid)
    session.start("exceptions")

    def is_pending():
        tell(shop, "pass")  # the agent loads once the process runs Python code
        return RECORDING_STATE_PENDING in [each.state for each in session.status().recordings]

    def divisions(source):
        return sum(row.count for row in source.exceptions().rows if row.name == "ZeroDivisionError")

    def raised_so_far(count):
        tell(shop, r"exec('try: 1 / 0\nexcept ZeroDivisionError: pass')")
        until(lambda: divisions(session) == count)

    until(lambda: not is_pending())
    raised_so_far(1)
    snapshot = session.capture(memory=True)
    raised_so_far(2)
    assert orders(snapshot) == 20_000
    assert divisions(snapshot) == 1


def test_a_trigger_captures_memory(daemon, shop):
    session = daemon.attach(shop.pid)
    session.set_triggers("memory above 1M\n Capture  memory\n log Taken")
    logged(daemon, session, " Taken")
    assert orders(session) == 20_000


def test_periodic_mem_captures_the_children_of_a_shell_and_is_retained(launch):
    shell = launch("obedient.py", prefix=["sh", "-c", '"$@"; :', "sh"])
    (child,) = psutil.Process(shell.pid).children()
    with daemon_with("keep_size=1K") as daemon:
        parent = daemon.attach(shell.pid, ["children", "periodic_mem=1"])
        (session,) = until(lambda: [s for s in daemon.sessions() if s.info.pid == child.pid])
        with pytest.raises(ynp.NotPython, match="one of its children"):
            parent.capture(memory=True)
        until(lambda: log_of(daemon, session).count("Saved the snapshot") >= 2)
        parent.detach(discard=True)
        (kept,) = until(lambda: len(found := heaps(daemon)) == 1 and found)
        assert "periodic_mem" not in log_of(daemon, parent)
        assert kept.info.app_name == session.info.app_name
