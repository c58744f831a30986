"""Memory snapshots and the agent, on the unusual processes that sampling copes with."""

import gzip
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests import interpreters
from tests.attach.staging import as_root, library, order
from tests.conftest import TARGETS
from tests.waiting import until
from tests.ynpd.cli.conftest import YNP
from tests.ynpd.fleet.scraping import program
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.unattended import sampling
from ynp import connect, requests
from ynpd.server.embedded import Embedded

AGENT = "tracing=full", "exceptions=on", "alloc_size_limit=500kB", "probe_on=files"
FILE, MODULE, LEAF = "/нет/é😀\\udcff.py", "мод\\udcff", "функция𠀀"


@pytest.fixture(scope="module")
def client():
    with Embedded() as daemon, connect(daemon.address) as client:
        yield client


@pytest.fixture
def polyglot(launch, client):
    def start(version="3.13", depth=0, **options):
        return launch("polyglot.py", depth, python=interpreters.require(version), **options)

    yield start
    for session in client.sessions():  # or each would be saved and analysed
        session.detach(discard=True)


def recorded(client, pid):
    """A session whose agent has seen a whole round of the target's work."""
    session = client.attach(pid, AGENT)
    for name in "tracing", "alloc", "exceptions", "probes":
        session.wait_started(name)
    raised = requests.recording("exceptions")

    def rounds():
        return sum(each.samples for each in session.status().recordings if each.recording == raised)

    before = rounds()
    until(lambda: rounds() > before + 2 and any(r.name == LEAF for r in session.allocations().rows))
    return session


def assert_counted(client, pid):
    snapshot = client.attach(pid).capture(memory=True)
    (row,) = [row for row in snapshot.classes().rows if "Кеш" in row.name]
    assert (row.module, row.name, row.count) == (MODULE, "Кеш𠀀", 1000)


def assert_recorded(client, pid):
    (row,) = recorded(client, pid).exceptions().threads
    assert (row.module, row.name, row.thread) == (MODULE, "Ошибка", "поток😀")
    return row


@pytest.mark.parametrize("version", ["3.9", "3.13", "3.14t"])
def test_the_agents_stacks_have_true_names_and_lines_and_no_shims(client, polyglot, version):
    session = recorded(client, polyglot(version).pid)
    init = "__init__" if version == "3.9" else "Café.__init__"
    tree = session.exceptions(stacks=True).tree
    assert [(row.name, row.file, row.line) for row in tree[-4:-1]] == [
        ("descend", FILE, 15),
        (init, FILE, 5),
        (LEAF, FILE, 7),
    ]
    largest = session.allocations("line").rows[0]
    assert (largest.name, largest.file, largest.line) == (LEAF, FILE, 11)
    assert (LEAF, FILE) in {(row.name, row.file) for row in session.grid(data="tracing").rows}


def test_a_stack_past_the_agents_limit_keeps_its_inner_frames_and_is_marked(client, polyglot):
    target = polyglot(depth=10_000)
    session = recorded(client, target.pid)
    names = [row.name for row in session.exceptions(stacks=True, limit=20_000).tree]
    assert (names[0], names[-2:]) == ("<truncated>", [LEAF, "Ошибка"])
    assert session.allocations("tree").rows[0].name == "<truncated>"
    assert_counted(client, target.pid)


def test_a_library_that_was_replaced(client, polyglot, tmp_path):
    copy = Path(shutil.copy(library(interpreters.require("3.13")), tmp_path))
    target = polyglot(env=os.environ | {"LD_PRELOAD": str(copy)})
    assert str(copy) in Path(f"/proc/{target.pid}/maps").read_text()
    copy.unlink()
    copy.symlink_to(library(interpreters.require("3.11")))
    assert_counted(client, target.pid)
    assert_recorded(client, target.pid)


@as_root
def test_other_namespaces_and_a_chroot(client, polyglot, tmp_path):
    outer = polyglot(prefix=("unshare", "--pid", "--fork", "--mount-proc"))
    (target,) = psutil.Process(outer.pid).children()
    (worker,) = {thread.id for thread in target.threads()} - {target.pid}
    assert assert_recorded(client, target.pid).tid == worker
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev" / "null").touch()
    order(outer, f"os.chroot({str(tmp_path)!r})")
    assert_counted(client, target.pid)


def test_a_job_stopped_process_is_captured_and_left_stopped(client, polyglot):
    target = psutil.Process(polyglot().pid)
    target.send_signal(signal.SIGSTOP)
    until(lambda: target.status() == psutil.STATUS_STOPPED)
    assert_counted(client, target.pid)
    until(lambda: target.status() == psutil.STATUS_STOPPED)


def filtering(call):
    strace = program("strace"), "-f", "--seccomp-bpf", "-o", os.devnull
    return *strace, "-e", f"trace={call}", "-e", f"inject={call}:error=ENOSYS"


def test_neither_needs_the_vectored_read(spawn, polyglot):
    pid = str(polyglot().pid)
    ynp = *filtering("process_vm_readv"), YNP
    assert "Кеш𠀀" in spawn(*ynp, "heap", pid, "-o", "a.ynp").communicate()[0]
    options = "-d", "0.1", "-O", "exceptions=on"
    assert "Saved" in spawn(*ynp, "record", pid, *options).communicate()[0]


def test_a_filtered_vectored_write_is_named(spawn, polyglot):
    target = polyglot()
    command = *filtering("process_vm_writev"), YNP, "record", str(target.pid), "-O", "exceptions=on"
    assert "process_vm_writev" in spawn(*command, stderr=subprocess.PIPE).communicate()[1]
    order(target, "pass")


def test_record_says_why_it_waits_for_the_agent(start_ynp, daemon, launch):
    target = launch("errands.py")
    assert tell(target, "hold_gil()") == "HOLDING\n"
    process = start_ynp("record", target.pid, "-d", "0.1", "-O", "exceptions=on")
    said = process.stderr.readline()
    assert said.startswith("Exceptions is pending. ") and "It gives up at" in said
    tell(target, "")
    assert process.wait() == 0


@pytest.fixture(scope="module")
def sampled(client):
    command = interpreters.require("3.13").path, TARGETS / "polyglot.py", "0"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        session = client.attach(target.pid, ["sampling"])
        until(lambda: sampling(session).samples and LEAF in {r.name for r in session.grid().rows})
        snapshot = session.capture()
        session.detach(discard=True)
        target.kill()
    return snapshot


@pytest.mark.parametrize(
    "format", ["collapsed", "pprof", "speedscope", "firefox", "chrome", "pstats"]
)
def test_names_in_every_export(sampled, format):
    sampled.export("out", format)
    data = Path("out").read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    is_json = format in ("speedscope", "firefox", "chrome")
    text = repr(json.loads(data)) if is_json else data.decode(errors="ignore")
    assert LEAF in text and "Café.__init__" in text
