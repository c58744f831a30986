"""`ynp heap`, and the reports and diffs of memory snapshots, on a program that leaks."""

import json
import re
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.conftest import TARGETS
from tests.ynpd.cli.conftest import YNP
from ynp import connect
from ynpd.cli import application, context
from ynpd.server.embedded import Embedded


def grow(target):
    print(file=target.stdin, flush=True)
    assert target.stdout.readline()


@pytest.fixture(scope="module", autouse=True)
def _one_embedded_daemon():
    """Each would start a child of its own for the views of heaps."""
    with Embedded() as shared, pytest.MonkeyPatch.context() as patch:
        patch.setattr(context, "embedded", lambda: nullcontext(shared))
        yield


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """A snapshot by the installed command, and a second after as much again has leaked."""
    folder = tmp_path_factory.mktemp("heaps")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, TARGETS / "hoarding.py"], **pipes) as target:
        address = target.stdout.readline().strip()
        command = ["heap", str(target.pid), "--connect", "embedded"]
        printed = subprocess.check_output([YNP, *command], cwd=folder, text=True)
        [old] = folder.iterdir()
        grow(target)
        assert application.run([*command, "-o", str(folder / "new.ynp")]) == 0
    return SimpleNamespace(old=old, new=folder / "new.ynp", printed=printed, address=address)


def content(path):
    with zipfile.ZipFile(path) as zipped:
        return b"".join(map(zipped.read, zipped.namelist()))


def test_heap_names_what_holds_the_leaks_and_saves_no_values(taken):
    _, first, first_holds, second, second_holds, *_ = taken.printed.splitlines()
    assert first.endswith("  __main__.cache") and " x str (8." in first_holds
    assert second.endswith("  __main__.service -> Service.orders")
    assert " x bytes (2.9" in second_holds
    assert "more paths" in taken.printed and "importer_cache" not in taken.printed
    assert "also held by __main__.by_number" in taken.printed
    assert "It was paused for" in taken.printed and "% of the RSS of" in taken.printed
    assert taken.printed.endswith(f"Saved the snapshot to {taken.old.name}.\n")
    assert b"secret-" not in content(taken.old) and b"token-" not in content(taken.old)


def test_a_memory_snapshot_shows_its_retainers_by_default(ynp, taken):
    assert taken.printed.startswith(ynp("report", taken.old))


def test_classes_are_counted_and_their_names_stay_text(ynp, taken):
    rows = json.loads(ynp("report", taken.old, "--view", "classes", "--json"))["rows"]
    [order] = (row for row in rows if row["name"] == "Order")
    assert int(order["count"]) == 3000
    assert int(order["retained_bytes"]) >= int(order["shallow_bytes"]) + 2900 * 1000
    out = ynp("report", taken.old, "--view", "Classes", "--limit", 0)
    assert r"alert(1)>\x1b[2J" in out and "\x1b" not in out
    assert "more rows" in ynp("report", taken.old, "--view", "classes", "--limit", 2)


def test_paths_lead_to_a_class_or_an_object(ynp, taken):
    way = ynp("report", taken.old, "--class", "Order").splitlines()
    assert "Service.orders" in way[1] and "more on such paths" in way[2]
    assert "__main__.cache" in ynp("report", taken.old, "--object", taken.address)


def test_names_in_a_path_stay_text(ynp, taken):
    out = ynp("report", taken.old, "--class", "*onerror*")
    assert r"alert(1)>\x1b[2J.spares -> [0]" in out and "\x1b" not in out


def test_an_export_says_whether_it_keeps_the_heap(ynp, taken):
    assert "The heap is in it too." in ynp("export", taken.old, "-o", "copy.ynp")
    assert ynp("report", "copy.ynp") == ynp("report", taken.old)
    assert "only whole" in ynp("export", taken.old, "--clock", "wall", "-o", "part.ynp", status=2)


def test_dominators_open_at_an_id_or_an_address(ynp, taken):
    view = "report", taken.old, "--view", "dominators"
    [line] = (line for line in ynp(*view).splitlines() if "__main__.cache: dict" in line)
    branch = ynp(*view, "--object", line.split()[-3], "--limit", 4)
    assert branch == ynp(*view, "--object", taken.address, "--limit", 4)
    assert branch.splitlines()[1].endswith("dict")
    assert re.search(r"and 7,9\d\d more$", branch.splitlines()[5])


def test_diff_shows_growth_by_retainer_and_by_class(ynp, taken):
    retainers, classes, _ = ynp("diff", taken.old, taken.new).split("\n\n")
    assert re.fullmatch(r" *\+8\.\d\d MiB .* __main__.cache", retainers.splitlines()[1])
    assert "+3,000  __main__.Order" in classes
    assert re.search(r"^and \d+ more row", ynp("diff", taken.old, taken.new, "--limit", 1), re.M)
    assert "No class has changed." in ynp("diff", taken.old, taken.old, "--fail-above", 0)


def test_diff_fails_above_a_bar(taken, capfd):
    command = ["diff", str(taken.old), str(taken.new), "--fail-above", "10", "--json"]
    assert application.run(command) == 1
    out, err = capfd.readouterr()
    assert json.loads(out)["retainers"][0]["name"] == "__main__.cache"
    assert err.startswith("ynp: The heap grew by ")


def test_heap_leaves_nothing_in_a_running_daemon(ynp, daemon, launch):
    target = launch("hoarding.py")
    reply = json.loads(ynp("heap", target.pid, "--dict-keys", "--json", "-o", "keys.ynp"))
    assert reply["heap"]["dict_keys"] and b"token-" in content("keys.ynp")
    with connect(daemon.address) as client:
        assert not client.sessions() and not client.snapshots()


@pytest.mark.parametrize("python", ["3.9"], indirect=True)
def test_heap_names_a_bounded_cache_whose_entries_have_an_unready_type(ynp, launch, python):
    target = launch("memoizing.py", python=python)
    out = ynp("heap", target.pid, "--connect", "embedded")
    assert out.splitlines()[1].endswith("__main__.render -> _lru_cache_wrapper.cache")
    assert " x bytes (4." in out and "Not read" not in out


def test_a_captured_heap_is_reported_and_compared_by_its_id(ynp, daemon, launch):
    target = launch("hoarding.py")
    session = ynp("attach", target.pid).strip()
    old = ynp("capture", session, "--memory", "-o", "old.ynp").strip()
    grow(target)
    new = ynp("capture", session, "--memory").strip()
    assert ynp("snapshots").count("(memory)") == 2
    assert ynp("report", new) == ynp("report", session, "--view", "paths")
    assert (compared := ynp("diff", old, new)) == ynp("diff", "old.ynp", new)
    assert "RETAINER" in compared


def test_a_heap_that_cannot_be_written_is_kept_elsewhere(ynp, launch, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    error = ynp("heap", launch("hoarding.py").pid, "-o", "/dev/full", status=1)
    [kept] = tmp_path.glob("*.ynp")
    assert f"safe in {kept}" in error
    assert "__main__.cache" in ynp("report", kept)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("heap x", "not a PID"),
        ("heap 99999999 -o heap.html", "only as a snapshot"),
        ("heap 99999999 -O max_paws=1", "max_pause"),
        ("capture s --dict-keys", "Add --memory"),
        ("report f.ynp --view classes --from=-1m", "--from does not go with the classes view"),
        ("report f.ynp --class Order --thread main", "--thread does not go with the paths view"),
        ("report f.ynp --view classes --class Order", "Use it with --view paths"),
        ("report f.ynp --class Order --object 3", "do not go together"),
        ("report f.ynp --class=", "is empty"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(ynp, command, complaint):
    assert complaint in ynp(*command.split(), status=2)
    assert not list(Path().iterdir())
