"""Memory snapshots as the sources of a real daemon's views and exports."""

import io
import json
import resource
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import ynp
from tests.conftest import TARGETS
from tests.waiting import until
from tests.ynpd.heaps import graph_of_edges, save
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.heap.jobs import is_gone, job_of, status_of
from tests.ynpd.sessions.heap.leaking import LEAK, orders
from tests.ynpd.sessions.unattended import log_of, logged
from ynp.v1 import library_pb2
from ynpd.server.embedded import Embedded


@pytest.fixture(scope="module")
def taken(shared_daemon):
    """A trigger takes `old`, of the heap alone. `new` is asked for, and has keys and samples."""
    daemon, command = shared_daemon, [sys.executable, TARGETS / "obedient.py"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as shop:
        shop.stdout.readline()
        tell(shop, LEAK)
        session = daemon.attach(shop.pid)
        session.stop("recorder")
        session.clear("recorder")
        session.set_triggers("memory above 1M\n Capture  memory\n log Taken")
        logged(daemon, session, " Taken")
        (old,) = daemon.snapshots()
        session.start()
        until(lambda: session.grid().coverage.samples)
        session.stop()
        tell(shop, "shop.cache.update({n: shop.Order() for n in range(5000)})")
        new = session.capture(memory=True, dict_keys=True)
        yield SimpleNamespace(daemon=daemon, session=session, old=old, new=new, whole=members(new))
        session.detach(discard=True)
    daemon.delete(each.id for each in daemon.snapshots())


def content(snapshot):
    snapshot.download(file := io.BytesIO())
    return file.getvalue()


def members(snapshot):
    with zipfile.ZipFile(io.BytesIO(content(snapshot))) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def test_a_capture_answers_every_view_and_keeps_the_profile(taken):
    session, old, new = taken.session, taken.old, taken.new
    assert (orders(old), orders(new), orders(session)) == (20_000, 25_000, 25_000)
    paths = new.paths()
    assert paths.rows[0].path.text == "shop.cache"
    assert (paths.heap.process.pid, paths.heap.objects) == (session.info.pid, new.info.heap_objects)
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
    until(lambda: log_of(taken.daemon, session).count("Stopped the process for") == 2)


def test_it_is_analysed_and_exported_with_its_heap(taken):
    snapshot = taken.new
    assert snapshot.analyze().status == library_pb2.SNAPSHOT_STATUS_READY
    assert members(snapshot).items() > taken.whole.items()
    assert orders(snapshot) == 25_000
    snapshot.export(exported := io.BytesIO())
    assert exported.getvalue() == content(snapshot)
    with pytest.raises(ynp.InvalidArgument, match="only whole"):
        snapshot.export(io.BytesIO(), no_idle=True)


def test_keys_are_kept_only_on_request_which_is_audited(taken):
    assert not any(b"secret-" in data for data in members(taken.old).values())
    assert "['secret-" in taken.new.paths(class_name="Order").rows[0].path.text
    audited = map(json.loads, (taken.daemon.state / "audit.log").read_text().splitlines())
    (line,) = (each for each in audited if each.get("snapshot", {}).get("id") == taken.new.id)
    assert line["request"] == {"session_id": taken.session.id, "memory": True, "dict_keys": True}


def test_a_heap_alone_is_saved_and_points_to_its_views(taken, tmp_path):
    snapshot = taken.old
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


def test_the_view_child_is_kept_unprivileged_and_replaced(taken):
    daemon, snapshot = taken.daemon, taken.old
    rows = snapshot.classes().rows
    job = job_of(daemon, "view_job")
    assert not int(status_of(job.pid)["CapPrm"], 16) & 1 << 19  # CAP_SYS_PTRACE
    with pytest.raises(ynp.InvalidArgument):
        snapshot.dominators(1 << 31)
    assert snapshot.dominators().rows
    assert job_of(daemon, "view_job") == job
    job.kill()
    until(lambda: is_gone(job))
    assert snapshot.classes().rows == rows


def test_an_analysis_that_runs_out_of_memory_fails_alone(taken):
    daemon, nodes = taken.daemon, np.arange(1, 300_000)
    graph = graph_of_edges(len(nodes) + 1, np.zeros_like(nodes), nodes)
    save(graph, daemon.state / "snapshots" / "large.ynp")
    (large,) = (each for each in daemon.snapshots() if each.info.name == "large.ynp")
    assert taken.old.classes().rows
    job = job_of(daemon, "view_job")
    job.rlimit(resource.RLIMIT_AS, (job.memory_info().vms,) * 2)
    with pytest.raises(ynp.LimitExceeded, match="too little memory"):
        large.classes()
    assert large.classes().rows
