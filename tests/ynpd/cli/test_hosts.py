"""`ynp hosts` and `ynp record --hosts`, with real daemons on a real broker."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest

from tests import brokers, fleets
from tests.conftest import TARGETS
from tests.ynpd.recordings import Run, profile_of
from ynp import connect
from ynp.v1.session_pb2 import SESSION_STATE_ENDED
from ynpd.cli.many.crew import Outcome
from ynpd.cli.many.joining import join
from ynpd.profile.snapshot import read_snapshot, write_snapshot
from ynpd.server.roles import Role

WEB = "web-1", "web-2"


@pytest.fixture(scope="module")
def running():
    with fleets.fleet(*WEB, nodes=2) as made:
        yield made


@pytest.fixture
def fleet(running, _isolated, monkeypatch):
    for name, value in running.environment.items():
        monkeypatch.setenv(name, value)
    return running


@pytest.fixture
def app(fleet, launch):
    """An application with a process of its own on each host, known by its sessions."""
    name = fleets.unique_app()
    for host, job in zip(WEB, ("price", "pack"), strict=True):
        fleet.attach(host, launch("clerk.py", job).pid, name)
    return name


def finished(process, status=0):
    out, err = process.communicate(timeout=120)
    assert process.returncode == status, err
    return out, err


def rows(ynp, *arguments):
    reply = json.loads(ynp("report", "all.ynp", "--json", *arguments))
    return {row["name"]: row for row in reply["rows"]}


def test_hosts_lists_each_daemon_with_its_sessions(fleet, app, ynp):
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


def test_a_token_goes_to_one_host_only(fleet, app, ynp, monkeypatch):
    # A daemon that was sent a wrong token would refuse the call, whatever the certificate.
    monkeypatch.setenv("YNP_TOKEN", fleet.daemons["web-1"].token())
    assert "?" not in ynp("hosts")
    monkeypatch.delenv("YNP_CERTIFICATE")
    assert "web-1, web-2: Many hosts need a client certificate" in ynp("hosts")
    assert app in ynp("hosts", "web-1")
    assert "certificate" in ynp("record", "--hosts", "*-2", "--app", app, status=1)


def test_one_snapshot_splits_by_host_and_sessions_are_left_as_found(fleet, app, start_ynp, ynp):
    before = [{each.id: each.options for each in fleet.sessions(name)} for name in WEB]
    arguments = "--hosts", "web-*,gone", "--app", app, "-d", "0.5s", "-o", "all.ynp"
    out, err = finished(start_ynp("record", *arguments))
    assert "Hosts: 2, with 2 processes." in out
    assert "gone: It is not on the broker." in err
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


def test_a_killed_node_and_a_killed_host_cost_only_that_host(fleet, spawn, start_ynp, ynp):
    script = shutil.copy(TARGETS / "clerk.py", f"{(app := fleets.unique_app())}.py")
    spawn(sys.executable, script, "price").stdout.readline()  # it has no session
    fleet.add("doomed")
    recording = start_ynp("record", "--hosts", "*", "--app", app, "--wait", "8s", "-o", "all.ynp")
    fleet.await_sampling(*WEB, "doomed")
    fleet.daemons["doomed"].kill()
    node = fleet.cluster.node_of("ynp")
    node.kill()
    node.start()
    fleet.cluster.await_routes()
    for name in WEB:
        brokers.until(
            lambda name=name: any(f"ynpd {name}" in n.clients() for n in fleet.cluster.nodes)
        )
    recording.send_signal(signal.SIGINT)
    _, err = finished(recording)
    assert "doomed: It did not answer for 8 s." in err

    hosts = rows(ynp, "--view", "hosts")
    assert [(hosts[name]["top_function"], hosts[name]["problem"]) for name in WEB] == [
        ("price", "")
    ] * 2
    assert not hosts["doomed"]["processes"] and hosts["doomed"]["problem"]
    threads = json.loads(ynp("report", "all.ynp", "--view", "threads", "--json"))["rows"]
    assert sorted(row["host"] for row in threads) == list(WEB)
    assert len({row["tid"] for row in threads}) == 1


def test_a_recording_that_no_host_makes_says_why(fleet, app, start_ynp, monkeypatch):
    def refusal(pattern, name):
        _, err = finished(start_ynp("record", "--hosts", pattern, "--app", name, "-d", "1s"), 1)
        assert len(err.splitlines()) == 2 and not list(Path().iterdir())
        return err

    assert "There are: web-1, web-2" in refusal("db-*", app)
    assert "No Python process there is called" in refusal("web-*", fleets.unique_app())
    monkeypatch.setenv("YNP_CERTIFICATE", str(fleet.client("vera", Role.VIEWER)))
    assert "operator" in refusal("web-*", app)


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
        brokers.until(lambda: abandoned.status().state == SESSION_STATE_ENDED)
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
