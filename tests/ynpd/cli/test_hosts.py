"""`ynp hosts` and `ynp record --hosts`, with real daemons on a real broker."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.conftest import TARGETS
from tests.interpreters import lacking
from tests.waiting import until
from tests.ynpd.cli.test_masters import start_master
from tests.ynpd.fleet import brokers, fleets
from tests.ynpd.recordings import Run, profile_of
from ynp import Error, connect
from ynp.broker import host_names
from ynp.hosts import Hosts
from ynp.v1.common_pb2 import RECORDING_EXCEPTIONS
from ynp.v1.session_pb2 import SESSION_STATE_ENDED
from ynpd.cli.many.crew import Crew, Outcome
from ynpd.cli.many.joining import join
from ynpd.cli.many.plan import Plan
from ynpd.profile.snapshot import read_snapshot, write_snapshot
from ynpd.server.roles import Role

WEB = "web-1", "web-2"
DOCS = Path(__file__).parents[3] / "docs/reference/fleet.md"


@pytest.fixture(scope="module")
def running():
    with fleets.fleet(*WEB) as made:
        yield made


@pytest.fixture
def fleet(running, _isolated, monkeypatch):
    for name, value in running.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("ynp.broker.host_names", lambda _: [*WEB])  # a roll call takes 2 s
    return running


@pytest.fixture
def app(fleet, launch):
    """An application with a process of its own on each host, known by its sessions."""
    name = fleets.unique_app()
    for host, job in zip(WEB, ("price", "pack"), strict=True):
        fleet.attach(host, launch("clerk.py", job).pid, name)
    return name


def rows(ynp, *arguments):
    reply = json.loads(ynp("report", "all.ynp", "--json", *arguments))
    return {row["name"]: row for row in reply["rows"]}


def test_hosts_lists_each_daemon_with_its_sessions(fleet, app, ynp, monkeypatch):
    monkeypatch.setattr("ynp.broker.host_names", host_names)
    listed = json.loads(ynp("hosts", "--json", "WEB-*,gone"))["hosts"]
    assert [(host["name"], host["problem"]) for host in listed] == [
        ("gone", "It is not on the broker."),
        *((name, "") for name in WEB),
    ]
    for host in listed[1:]:
        assert host["address"] == fleet.daemons[host["name"]].address
        assert {each["id"] for each in host["sessions"]} == {
            each.id for each in fleet.sessions(host["name"])
        }
        assert app in {each["app_name"] for each in host["sessions"]}


def test_a_mistake_is_told_once_for_all_hosts(fleet, ynp, monkeypatch):
    assert "The broker has web-1, web-2." in ynp("hosts", "db-*")
    monkeypatch.delenv("YNP_CA")
    assert "web-1, web-2: The certificate of the daemon is not vouched for" in ynp("hosts")


def test_a_token_goes_to_one_host_only(fleet, app, ynp, monkeypatch):
    # A daemon that was sent a wrong token would refuse the call, whatever the certificate.
    monkeypatch.setenv("YNP_TOKEN", fleet.daemons["web-1"].token())
    assert "?" not in ynp("hosts", "web-*")
    monkeypatch.delenv("YNP_CERTIFICATE")
    assert "web-2: Many hosts need a client certificate" in ynp("hosts", "*-2")
    assert app in ynp("hosts", "web-1")


def test_the_only_host_to_answer_gets_a_token_only_if_no_other_could(fleet, ynp, monkeypatch):
    monkeypatch.delenv("YNP_CERTIFICATE")
    monkeypatch.setenv("YNP_TOKEN", fleet.daemons["web-1"].token())
    monkeypatch.setattr("ynp.broker.host_names", lambda _: ["web-2"])
    assert "web-2: Many hosts need a client certificate" in ynp("hosts")
    monkeypatch.setenv("YNP_TOKEN", fleet.daemons["web-2"].token())
    monkeypatch.setenv("YNP_CA", str(fleet.folder / "hosts" / "web-2.pem"))
    assert "?" not in ynp("hosts")


def test_one_snapshot_splits_by_host_and_sessions_are_left_as_found(fleet, app, ynp):
    before = [{each.id: each.options for each in fleet.sessions(name)} for name in WEB]
    arguments = "--hosts", "web-*,gone", "--app", app, "-d", "1s", "-o", "all.ynp"
    assert "Hosts: 2, with 2 processes." in ynp("record", *arguments)
    assert "gone: It is not on the broker." in ynp.err
    assert [{each.id: each.options for each in fleet.sessions(name)} for name in WEB] == before

    hosts = rows(ynp, "--view", "hosts")
    assert {name: row["top_function"] for name, row in hosts.items()} == {
        "web-1": "price",
        "web-2": "pack",
        "gone": "",
    }
    assert "Host gone is missing" in ynp("report", "all.ynp", "--view", "hosts")
    assert rows(ynp, "--host", "web-2").keys() & {"price", "pack"} == {"pack"}
    assert " on web-2" in ynp("report", "all.ynp", "--view", "stacks", "--host", "web-2")
    assert "'web-1'" in ynp("report", "all.ynp", "--host", "db", status=2)
    diff = json.loads(
        ynp("diff", "all.ynp", "all.ynp", "--old-host", "web-1", "--host", "web-2", "--json")
    )
    changes = {row["name"]: row["self_change_percent"] for row in diff["rows"]}
    assert changes["price"] < 0 < changes["pack"]
    ynp("export", "all.ynp", "--host", "web-1", "-o", "one.ynp")
    assert [process.host for process in read_snapshot(Path("one.ynp")).processes] == ["web-1"]


def test_a_broker_outage_loses_nothing_and_new_workers_are_taken_in(fleet, spawn, start_ynp, ynp):
    script = shutil.copy(TARGETS / "clerk.py", f"{(app := fleets.unique_app())}.py")
    (first := spawn(sys.executable, script, "price")).stdout.readline()  # it has no session
    recording = start_ynp("record", "--hosts", "web-*", "--app", app, "-o", "all.ynp")
    fleet.await_sampling(*WEB)
    (second := spawn(sys.executable, script, "pack")).stdout.readline()
    first.kill()
    fleet.cluster.nodes[0].kill()
    fleet.cluster.nodes[0].start()
    for name in WEB:
        until(lambda name=name: second.pid in [s.pid for s in fleet.sampling(name)])
    recording.send_signal(signal.SIGINT)
    assert (recording.communicate(timeout=120)[1], recording.returncode) == ("", 0)

    hosts = rows(ynp, "--view", "hosts")
    assert [(hosts[name]["processes"], hosts[name]["problem"]) for name in WEB] == [(2, "")] * 2
    threads = json.loads(ynp("report", "all.ynp", "--view", "threads", "--json"))["rows"]
    assert len({row["tid"] for row in threads}) == 2
    assert len({(row["host"], row["tid"]) for row in threads}) == len(threads) == 4


def test_a_killed_recording_leaves_no_folder(fleet, app, start_ynp, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    recording = start_ynp("record", "--hosts", "web-1", "--app", app, env=environment)
    (session,) = until(lambda: [each for each in fleet.sampling("web-1") if each.app_name == app])
    assert list(tmp_path.iterdir())
    os.killpg(recording.pid, signal.SIGKILL)
    with connect(fleet.daemons["web-1"].local) as client:
        client.session(session.id).detach(discard=True)
    until(lambda: not list(tmp_path.iterdir()))


def test_parts_that_cannot_be_joined_are_kept(fleet, app, ynp, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("ynpd.cli.many.joining._MOST_BYTES", 1)
    error = ynp("record", "--hosts", "web-1", "--app", app, "-d", "0.1", status=1)
    [part] = tmp_path.glob("ynp-hosts-*/parts/web-1/*.ynp")
    assert f"safe in {part.parents[1]}" in error and read_snapshot(part).processes


def test_a_host_that_dies_is_given_up_and_named(fleet, launch, tmp_path, monkeypatch):
    fleet.add("doomed")
    monkeypatch.setattr("ynp.broker.host_names", lambda _: ["doomed"])
    fleet.attach("doomed", launch("clerk.py", "price").pid, app := fleets.unique_app())
    plan = Plan(app, [], {}, None, ["sampling"], lambda session, _: session.start(), wait=0.2)
    with Hosts(fleet.cluster.url, ["doomed"]) as hosts:
        crew = Crew(hosts, plan, tmp_path)
        crew.start()
        (session,) = until(lambda: fleet.sampling("doomed"))
        fleet.daemons["doomed"].kill()
        crew.stop()
        crew.wait()
    with pytest.raises(Error, match=f"doomed: It did not answer for 0.2 s.*{session.id}"):
        join(crew.outcomes, tmp_path / "all.ynp")


def test_a_viewer_is_told_that_recording_needs_an_operator(fleet, app, ynp, monkeypatch):
    monkeypatch.setenv("YNP_CERTIFICATE", str(fleet.client("vera", Role.VIEWER)))
    err = ynp("record", "--hosts", "web-*", "--app", app, "-d", "1s", status=1)
    assert "None of the 2 hosts was recorded" in err and "operator" in err
    assert len(err.splitlines()) == 2 and not list(Path().iterdir())


def test_when_all_hosts_fail_each_is_named_with_its_cause(fleet, ynp):
    err = ynp("record", "--hosts", "web-*,gone", "--app", fleets.unique_app(), "-d", 1, status=1)
    assert "gone: It is not on the broker." in err
    assert "web-1, web-2: No Python process there is called" in err


def test_a_master_that_never_loads_the_agent_does_not_cost_its_host(fleet, spawn, start_ynp):
    master, worker = start_master(spawn)
    app = fleets.unique_app()
    for pid in master.pid, worker:
        fleet.attach("web-1", pid, app)
    options = "-O", "exceptions=on", "-r", 50
    recording = start_ynp("record", "--hosts", "web-1", "--app", app, *options)
    until(
        lambda: any(
            each.recording == RECORDING_EXCEPTIONS and each.samples
            for session in fleet.sampling("web-1")
            if session.pid == worker
            for each in session.recordings
        )
    )
    recording.send_signal(signal.SIGINT)
    out, err = recording.communicate(timeout=120)
    assert recording.returncode == 0 and "KeyError" in out
    assert f"PID {master.pid} was not recorded. The agent cannot load yet" in err


def test_the_recipe_in_the_docs_works(spawn, tmp_path, monkeypatch):
    recipe = DOCS.read_text().partition("## Deploy")[2].partition("\n## ")[0]
    script = shutil.copy(TARGETS / "clerk.py", f"{(app := fleets.unique_app())}.py")
    spawn(sys.executable, script, "price").stdout.readline()
    monkeypatch.setenv("PATH", f"{fleets.YNP.parent}:{os.environ['PATH']}")

    def run(commands):
        done = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    with socket.socket() as holder, ExitStack() as stack:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        for general, here in {
            "broker.example:4222": f"127.0.0.1:{holder.getsockname()[1]}",
            "/etc/ynpd/web-1.pem": "pki/hosts/web-1.pem",
            "/etc/ynpd/ca.pem": "pki/ca.pem",
            "--app shop -d 30s": f"--app {app} -d 1s",
        }.items():
            recipe = recipe.replace(general, here)
        keys, config, options, use = re.findall(r"```\w*\n(.*?)```", recipe, re.DOTALL)
        run(keys)
        token = Path("broker.token").read_text().strip()
        Path("nats.conf").write_text(config.replace("TOKEN", token))
        Path("options").write_text(options.replace("TOKEN", token))
        for command, ready in {
            (shutil.which("nats-server") or lacking("nats-server"), "-c", "nats.conf"): "is ready",
            (brokers.YNPD, "@options", "state_dir=state", "tmpdir=."): "connected to the broker",
        }.items():
            stack.callback((server := brokers.Logged(command)).kill)
            server.await_line(ready)
        assert re.search(r"^web-1 +1 +100.0 .* price$", run(use), re.MULTILINE)


@pytest.mark.parametrize(
    "arguments",
    [
        "hosts",
        "record --hosts * --app shop",
        "record --hosts *",
        "record --app shop",
        "record 1 --hosts * --app shop",
        "record --hosts * --app shop --children",
        "--connect nats://127.0.0.1:1 record --hosts a,,b --app shop",
    ],
)
def test_wrong_usage_is_refused_before_anything_is_asked(ynp, arguments):
    ynp(*arguments.split(), status=2)


def test_a_session_that_nobody_renews_ends_after_its_patience(daemon, launch):
    pid = launch("clerk.py", "price").pid
    with connect(daemon.address) as client:
        patient = client.attach(pid, while_watched=True, patience="1h")
        abandoned = client.attach(pid, while_watched=True, patience="50ms")
        until(lambda: abandoned.status().state == SESSION_STATE_ENDED)
        assert abandoned.renew().end_reason == "its client went away"
        assert patient.renew().state != SESSION_STATE_ENDED


def test_a_damaged_download_costs_only_its_host(tmp_path):
    with (tmp_path / "good").open("wb") as file:
        write_snapshot(profile_of([Run(("a",), count=3)]), file)
    (tmp_path / "bad").write_bytes((tmp_path / "good").read_bytes()[:-40])
    join({name: Outcome([tmp_path / name], []) for name in ("bad", "good")}, tmp_path / "all")
    profile = read_snapshot(tmp_path / "all")
    assert [process.host for process in profile.processes] == ["good"]
    assert [host.problem for host in profile.hosts] == [
        "What it sent is damaged: it is cut short.",
        "",
    ]


def test_a_host_that_gave_nothing_is_named(tmp_path):
    with (tmp_path / "good").open("wb") as file:
        write_snapshot(profile_of([Run(("a",), count=3)]), file)
    join({"good": Outcome([tmp_path / "good"], []), "mute": Outcome([], [])}, tmp_path / "all")
    assert [host.name for host in read_snapshot(tmp_path / "all").failed_hosts] == ["mute"]
