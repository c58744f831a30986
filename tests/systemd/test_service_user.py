"""The daemon works with no more than the unit gives it, on a process of another user."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests import interpreters
from tests.attach.staging import NOBODY, TARGETS, as_root
from tests.systemd.unit import notify_socket, setting
from tests.waiting import until
from tests.ynpd.fleet import brokers
from tests.ynpd.fleet.push_servers import Server
from tests.ynpd.fleet.scraping import scrape
from tests.ynpd.server.harness import YNPD
from ynp import connect
from ynpd.cli import application
from ynpd.server import authority
from ynpd.server.roles import Role

pytestmark = as_root

SERVICE_UID, TARGET_UID = 64901, 64902
SYSTEM_PYTHON = "/usr/bin/python3.11"  # others may be in a home folder
UNWRITTEN = {"reason": "disk_error"}


def as_user(uid, capabilities=""):
    names = "".join(f",+{name.removeprefix('CAP_').lower()}" for name in capabilities.split())
    sets = [f"--{kind}=-all{names}" for kind in ("inh-caps", "ambient-caps", "bounding-set")]
    identity = [f"--reuid={uid}", f"--regid={NOBODY}", "--clear-groups"]
    # setpriv itself holds every capability until it has called exec.
    return ["setpriv", *identity, *sets, "--no-new-privs", "env"]


@functools.cache
def filtered():
    """A prefix that lets a command make only the system calls that the unit allows."""
    analyze = shutil.which("systemd-analyze") or interpreters.lacking("systemd-analyze")
    listing = subprocess.check_output([analyze, "syscall-filter"], text=True)
    blocks = (re.findall(r"^\s*([@\w-]+)$", block, re.MULTILINE) for block in listing.split("\n\n"))
    groups = {block[0]: block[1:] for block in blocks if block}

    def calls(names):
        return {call for n in names for call in (calls(groups[n]) if n[0] == "@" else [n])}

    allowed = calls(setting("SystemCallFilter").split())
    return [sys.executable, Path(__file__).with_name("filtered.py"), ",".join(allowed)]


def private_folder(stack, uid):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    os.chown(folder, uid, uid)
    return folder


def start(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(command, cwd="/", text=True, **options))
    stack.callback(process.kill)
    return process


@contextmanager
def of_another_user(script):
    if not Path(SYSTEM_PYTHON).exists():
        interpreters.lacking(SYSTEM_PYTHON)
    with ExitStack() as stack:
        program = shutil.copy(TARGETS / script, private_folder(stack, TARGET_UID))
        process = start(stack, *as_user(TARGET_UID), SYSTEM_PYTHON, program, stdout=subprocess.PIPE)
        assert process.stdout.readline() == "READY\n"
        yield process
        assert process.poll() is None


@pytest.fixture(scope="module")
def target():
    with of_another_user("dozing.py") as process:
        yield process


@pytest.fixture
def busy():
    with of_another_user("service.py") as process:
        yield process


def start_service(stack, *options):
    state, runtime = (private_folder(stack, SERVICE_UID) for _ in range(2))
    heard = stack.enter_context(notify_socket(f"{runtime}/notify"))
    os.chown(runtime / "notify", SERVICE_UID, -1)
    env = {
        "PATH": os.environ["PATH"],
        "STATE_DIRECTORY": str(state),
        "RUNTIME_DIRECTORY": str(runtime),
        "NOTIFY_SOCKET": f"{runtime}/notify",
        "WATCHDOG_USEC": "900000",
    }
    user = as_user(SERVICE_UID, setting("AmbientCapabilities"))
    daemon = YNPD, f"socket_group={NOBODY}", "listen=none", *options
    process = start(stack, *filtered(), *user, *daemon, env=env)
    return SimpleNamespace(process=process, heard=heard, state=state, socket=runtime / "ynpd.sock")


@pytest.fixture(scope="module")
def service():
    with ExitStack() as stack:
        service = start_service(stack)
        assert service.heard()["READY"] == "1"
        yield service


@pytest.fixture
def ynp(capfd):
    def run(service, *arguments):
        assert application.run([f"--connect=unix:{service.socket}", *map(str, arguments)]) == 0
        return capfd.readouterr().out

    return run


def test_the_daemon_has_only_the_units_capabilities(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    assert f"\nUid:\t{SERVICE_UID}\t{SERVICE_UID}\t" in status
    assert "\nSeccomp:\t2\n" in status
    assert f"\nCapEff:\t{1 << 2 | 1 << 19 | 1 << 40:016x}\n" in status


def test_ps_finds_the_target_attachable(ynp, service, target):
    listed = json.loads(ynp(service, "--json", "ps"))["processes"]
    (found,) = (process for process in listed if process["pid"] == target.pid)
    assert found["attachable"], found


@pytest.mark.parametrize("flags", [[], ["--blocking"]], ids=["reading", "blocking"])
def test_a_dump_has_source_lines_from_the_users_private_folder(ynp, service, busy, flags):
    (thread,) = json.loads(ynp(service, "--json", "dump", *flags, busy.pid))["threads"]
    assert thread["frames"][-1]["source"] == "main(*map(int, sys.argv[1:]))"


@pytest.mark.parametrize("flags", [[], ["--blocking"]], ids=["reading", "blocking"])
def test_a_recording_sees_the_busy_function(ynp, service, busy, flags):
    stacks = ynp(service, "record", "-d", "500ms", "-f", "collapsed", "-o", "-", *flags, busy.pid)
    assert ";unit (" in stacks
    assert "\nTracerPid:\t0\n" in Path(f"/proc/{busy.pid}/status").read_text()


def test_a_memory_snapshot_is_taken_and_viewed(service, target):
    with connect(f"unix:{service.socket}") as client, client.attach(target.pid) as session:
        snapshot = session.capture(memory=True)
        assert snapshot.paths().rows
        assert snapshot.paths(class_name="dict").rows
        assert snapshot.classes().rows
        assert snapshot.dominators().rows
        assert snapshot.heap_diff(snapshot).new_heap.objects
    assert "\nTracerPid:\t0\n" in Path(f"/proc/{target.pid}/status").read_text()


def test_the_agent_loads_and_records(ynp, service, busy):
    options = "-d", "300ms", "-O", "tracing=full", "-f", "collapsed", "-o", "-"
    assert ";unit (" in ynp(service, "record", *options, busy.pid)


def test_a_client_with_a_certificate_reaches_it_through_a_broker(target, tmp_path, monkeypatch):
    authority.create(tmp_path)
    (host,) = authority.issue_hosts(tmp_path, ["web1"])
    authority.issue_client(tmp_path, "alice", Role.OPERATOR)
    ca, alice = tmp_path / "ca.pem", tmp_path / "clients/alice.pem"
    with ExitStack() as stack:
        hub = stack.enter_context(brokers.cluster())
        monkeypatch.setenv("YNP_BROKER_TOKEN", hub.token)
        service = start_service(
            stack,
            f"broker_url={hub.url},broker_token={hub.token},broker_name=web1,ssl_client_ca={ca}",
            f"ssl_certificate={host.path},ssl_certificate_key={host.path}",
        )
        assert service.heard()["READY"] == "1"
        until(hub.nodes[0].clients)
        with connect(f"{hub.url}/web1", ca=ca, certificate=alice) as client:
            assert client.dump(target.pid).threads
        service.process.terminate()
        while "STOPPING" not in service.heard():
            pass
        assert service.process.wait() == 0


def test_it_pushes_and_serves_metrics_also_after_its_queue_was_read_only(ynp, target):
    with ExitStack() as stack:
        servers = [stack.enter_context(Server().serve()) for _ in range(2)]
        by_name = servers[1].url.replace("127.0.0.1", "localhost")
        options = f"pyroscope_url={servers[0].url}", f"otlp_url={by_name}", "push_period=100ms"
        service = start_service(stack, *options, "recorder_rate=50", "metrics_port=0")
        assert service.heard()["READY"] == "1"
        sockets = psutil.Process(service.process.pid).net_connections("tcp4")
        (port,) = (each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN)
        metrics = SimpleNamespace(host="127.0.0.1", port=port)
        (service.state / "push/otlp").chmod(0o500)
        ynp(service, "attach", target.pid, "app_name=shop")
        scrape(metrics, lambda p: p.value("push_dropped_total", endpoint="otlp", **UNWRITTEN))
        (service.state / "push/otlp").chmod(0o700)
        for server in servers:
            server.until(lambda s=server: any(each.spent_in("__main__.wake") for each in s.pushes))
        page = scrape(metrics, lambda p: p.value("target_threads", application="shop"))
        assert page.value("push_dropped_total", endpoint="pyroscope", **UNWRITTEN) == 0
        assert "\nprocess_open_fds " in page.text


def test_systemd_hears_ready_then_the_watchdog_then_stopping():
    with ExitStack() as stack:
        service = start_service(stack)
        assert service.heard() == {"READY": "1", "STATUS": f"Listening on unix:{service.socket}"}
        assert service.socket.stat().st_mode & 0o777 == 0o660
        assert service.heard() == {"WATCHDOG": "1"}
        service.process.terminate()
        while (message := service.heard()) == {"WATCHDOG": "1"}:
            pass
        assert message["STOPPING"] == "1"
        assert service.process.wait() == 0
