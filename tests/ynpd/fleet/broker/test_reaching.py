"""Commands through a real broker, what the broker sees of them, and what goes wrong."""

import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from nats.aio.client import Client

import ynp
from tests.waiting import PATIENCE, until
from tests.ynpd.fleet import brokers
from ynp.broker import caller, host_names, link, wire
from ynp.broker.wire import Flag, Here, Segment
from ynp.v1.session_pb2 import ListSessionsResponse
from ynpd.cli import application
from ynpd.fleet.broker.outlet import BrokerOutlet
from ynpd.fleet.broker.relay import MAX_TUNNELS
from ynpd.server.options import OptionError
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.server.options.secrecy import without_secrets
from ynpd.sessions.errors import Refusal

YNP = brokers.YNPD.with_name("ynp")


@pytest.fixture(autouse=True)
def _aimed(aim, web):
    aim(web)


@pytest.fixture
def run(capfd):
    def run(*arguments, status=0):
        actual = application.run(list(map(str, arguments)))
        output, errors = capfd.readouterr()
        assert actual == status, errors
        if status:
            assert len(errors.splitlines()) <= 2
        return errors if status else output

    return run


class Peer:
    """Another user of the broker, which speaks the NATS protocol itself."""

    def __init__(self, hub, subject):
        self.socket = socket.create_connection(("127.0.0.1", hub.nodes[0].port), PATIENCE)
        self._lines = self.socket.makefile("rb")
        hello = json.dumps(
            {"auth_token": hub.token, "verbose": False, "echo": False, "headers": True}
        )
        self.socket.sendall(f"CONNECT {hello}\r\nSUB {subject} 1\r\n".encode())
        self.so_far()

    def close(self):
        self._lines.close()
        self.socket.close()

    def publish(self, subject, reply, data):
        self.socket.sendall(f"PUB {subject} {reply} {len(data)}\r\n".encode() + data + b"\r\n")

    def messages(self):
        """Subject, reply and data, until the server's next PONG."""
        while (words := self._lines.readline().decode().split()) != ["PONG"]:
            if words == ["PING"]:
                self.socket.sendall(b"PONG\r\n")
            elif words[0] == "MSG":
                yield words[1], words[-2], self._lines.read(int(words[-1]) + 2)[:-2]

    def so_far(self):
        self.socket.sendall(b"PING\r\n")
        return list(self.messages())


@contextmanager
def peer(hub):
    """A Peer that listens on an inbox of its own."""
    inbox = wire.new_inbox()
    with closing(Peer(hub, f"{inbox}.*")) as made:
        yield made, lambda: f"{inbox}.{wire.new_id()}"


def inbox_of(daemon, other, new_end):
    other.publish(wire.name_subject(daemon.name), new_end(), b"")
    return wire.inbox_of(next(other.messages())[1])


def test_the_daemon_listens_on_no_port(hub, web):
    sockets = psutil.Process(web.process.pid).net_connections("inet")
    assert [(each.status, each.raddr.port) for each in sockets] == [
        (psutil.CONN_ESTABLISHED, hub.nodes[0].port)
    ]
    assert not (web.state / "address").exists()
    assert not web.said(hub.token)


def test_commands_work_and_the_broker_reads_none_of_them(hub, web, run, launch, tmp_path):
    target, saved = launch("dozing.py"), tmp_path / "saved.ynp"
    with closing(Peer(hub, ">")) as listener:
        assert b"dozing.py" in subprocess.check_output([YNP, "dump", str(target.pid)])
        session = run("attach", target.pid, "sampling,app_name=confidential").strip()
        run("record", target.pid, "-d", "200ms", "-o", tmp_path / "r.collapsed")
        assert "dozing.py" in (tmp_path / "r.collapsed").read_text()
        snapshot = run("capture", session, "-o", saved).strip()
        with ynp.connect() as client:
            with closing(client.watch_snapshots()) as changes:
                assert snapshot in [each.id for each in next(changes).snapshots]
            client.session(session).detach(discard=True)
        seen = listener.so_far()
    (kept,) = (web.state / "snapshots").glob("confidential*")
    assert saved.read_bytes() == kept.read_bytes()

    everything = b"".join(subject.encode() + data for subject, _, data in seen)
    assert web.name.encode() in everything
    assert len(everything) > saved.stat().st_size
    secrets = web.token(), hub.token, "confidential", "dozing", "ProfilerService", "manifest.json"
    for secret in (*secrets, session, snapshot, "PRI * HTTP/2.0"):
        assert secret.encode() not in everything


def test_the_page_works(launch, spawn):
    url = spawn(YNP, "ui", "--no-browser").stdout.readline().strip()
    request = Request(f"{url}api/daemon/ListSessions", b"{}", {"Content-Type": "application/json"})
    with ynp.connect() as client, client.attach(launch("obedient.py").pid) as session:
        reply = build_opener(ProxyHandler({})).open(request).read()
        assert session.id in [each.id for each in ListSessionsResponse.FromString(reply).sessions]


def test_the_daemons_own_tokens_decide(web, launch, monkeypatch):
    monkeypatch.delenv("YNP_TOKEN")
    for token in None, os.environ["YNP_BROKER_TOKEN"]:
        with ynp.connect(token=token) as client, pytest.raises(ynp.Unauthenticated):
            client.sessions()
    with ynp.connect(token=web.token("viewer")) as client:
        client.sessions()
        with pytest.raises(ynp.Forbidden):
            client.attach(launch("obedient.py").pid)


def test_the_list_of_processes_hides_the_brokers_token(hub, web):
    with ynp.connect(token=web.token("viewer")) as client:
        (daemon,) = (each for each in client.processes() if each.pid == web.process.pid)
    assert {"broker_token=<secret>", f"broker_name={web.name}"} <= set(daemon.command)
    assert hub.token not in str(daemon)
    assert without_secrets(["ynpd", 'port=1, --Broker-Token ="a,b"']) == [
        "ynpd",
        "port=1, --Broker-Token =<secret>",
    ]
    assert without_secrets(other := ["celery", "--broker-url=redis://a"]) == other


def test_channels_share_one_connection_and_leave_nothing(hub):
    def connections():
        mine = psutil.Process().net_connections("tcp")
        return sum(bool(each.raddr) and each.raddr.port == hub.nodes[0].port for each in mine)

    with ExitStack() as stack:
        clients = [stack.enter_context(ynp.connect()) for _ in range(5)]
        clients[0].close()
        for client in clients[1:]:
            client.sessions()
        assert connections() == 1
    until(lambda: connections() == 0)


def test_a_wrong_broker_token(hub, run, monkeypatch):
    monkeypatch.setenv("YNP_BROKER_TOKEN", "Sesame")
    said = run("sessions", status=1)
    assert "refuses this token" in said and "YNP_BROKER_TOKEN" in said and "Sesame" not in said
    monkeypatch.delenv("YNP_BROKER_TOKEN")
    with pytest.raises(ynp.Unauthenticated, match="needs a token"):
        host_names(hub.url)
    with brokers.daemon(hub, "a", "broker_token=Sesame", wait=False) as daemon:
        daemon.await_line("Check broker_token")
        assert not daemon.said("Sesame")


def test_no_such_name(hub, monkeypatch):
    monkeypatch.setattr(caller, "_ABSENT_CALLS", 1)
    with pytest.raises(ynp.Unavailable, match="No daemon named web-2 is on the broker"):
        ynp.connect(f"{hub.url}/web-2")


def test_a_server_that_is_no_broker(hub, monkeypatch):
    monkeypatch.setattr(link, "_CONNECT_SECONDS", 0.3)
    with pytest.raises(ynp.Unavailable, match="Cannot reach the broker"):
        ynp.connect(f"nats://127.0.0.1:{hub.nodes[0].monitor_port}/a")


def test_a_daemon_with_the_certificate_of_another_gets_no_call(hub, web):
    own = web.state / "self-signed.pem"
    options = f"ssl_certificate={own}", f"ssl_certificate_key={own}"
    with (
        brokers.daemon(hub, "db", *options) as other,
        pytest.raises(ynp.UntrustedCertificate, match="is not for the name db"),
    ):
        ynp.connect(other.address)


def test_two_daemons_with_one_name(hub, aim, monkeypatch):
    with brokers.daemon(hub, "twin") as first:
        with brokers.daemon(hub, "TWIN") as second:
            for daemon in first, second:
                daemon.await_line("Another daemon has the name twin")
            with pytest.raises(ynp.WrongState, match="More than one daemon has the name twin"):
                ynp.connect(first.address)
        until(lambda: hub.nodes[0].clients().count("ynpd twin") == 1)
        monkeypatch.setattr(caller, "_RIVAL_CALLS", 1)
        with pytest.raises(ynp.UntrustedCertificate, match="not vouched for"):
            ynp.connect(first.address)
        aim(first)
        with ynp.connect() as client:
            assert client.sessions() == []


def test_a_thousand_names_are_all_listed(hub, web, monkeypatch):
    """One connection answers for all, and misses the first call."""
    names = [f"host-{number}" for number in range(1000)]
    monkeypatch.setattr(caller, "_QUIET_CALLS", 6)
    with closing(Peer(hub, wire.EVERYONE)) as crowd, ThreadPoolExecutor() as pool:
        listed = pool.submit(host_names, hub.url)
        calls = crowd.messages()
        next(calls)
        _, reply, _ = next(calls)
        for name in names:
            crowd.publish(reply, f"{wire.new_inbox()}.{wire.id_of(reply)}", Here(name).pack())
        assert listed.result() == sorted([*names, web.name])


def test_messages_that_make_no_sense_are_ignored(hub, web):
    logged = len(web.lines)
    with peer(hub) as (other, new_end), closing(Peer(hub, "elsewhere")) as bystander:
        direct = f"{inbox_of(web, other, new_end)}.x"
        for subject in wire.EVERYONE, wire.name_subject(web.name), direct:
            other.publish(subject, "elsewhere", b"")
            for data in b"S", b"H", b"\xff" * 100_000, Segment(Flag.OPEN, data=b"no TLS").pack():
                other.publish(subject, new_end(), data)
        other.so_far()
        with ynp.connect() as client:
            client.sessions()
        assert bystander.so_far() == []
    assert web.lines[logged:] == []


@pytest.mark.parametrize(
    "garbage",
    [
        b"PUB ynp.v1.hosts \xff 0\r\n",
        b"HPUB ynp.v1.hosts 4 4\r\nNATS",
        b"HPUB ynp.v1.hosts 14 14\r\nNATS/1.0 \xff\r\n\r\n",
    ],
    ids=["subject", "header", "status"],
)
def test_a_message_that_cannot_be_decoded_costs_no_connection(hub, web, garbage):
    logged = len(web.lines)
    with peer(hub) as (other, new_end):
        other.socket.sendall(garbage + b"\r\n")
        other.publish(wire.EVERYONE, new_end(), b"")
        assert any(data == Here(web.name).pack() for _, _, data in other.messages())
    assert web.lines[logged:] == []


def test_a_nats_py_without_the_method_that_guards_against_those_is_refused(hub, monkeypatch):
    monkeypatch.delattr(Client, "_process_msg")
    with pytest.raises(ynp.Unavailable, match="version of nats-py"):
        host_names(hub.url)
    with pytest.raises(Refusal, match="version of nats-py"):
        list(BrokerOutlet(hub.url, hub.token, "a").open(SimpleNamespace(secure_socket=Path)))


def test_tunnels_are_limited(hub, aim):
    with brokers.daemon(hub, "busy") as daemon, peer(hub) as (other, new_end):
        aim(daemon)
        inbox, ends = inbox_of(daemon, other, new_end), [new_end() for _ in range(MAX_TUNNELS + 1)]
        for end in ends:
            other.publish(f"{inbox}.x", end, Segment(Flag.OPEN).pack())
        other.publish(wire.name_subject("busy"), new_end(), b"")
        resets = (to for to, _, data in other.messages() if data[:2] == b"S\2")
        assert next(resets) == ends[-1]
        with pytest.raises(ynp.LimitExceeded, match="no more connections"):
            ynp.connect()
        for end in ends:
            other.publish(f"{inbox}.x", end, Segment(Flag.RESET).pack())
        other.so_far()
        with ynp.connect() as client:
            client.sessions()


def test_the_options():
    def settings(*options):
        return parse_daemon_options(["broker_url=NATS://Hub", *options])[0]

    assert (settings().listen, settings().broker_url) == ("none", "nats://hub:4222")
    assert settings().broker_name == socket.gethostname().lower()
    assert settings("listen=localhost").listen == "localhost"
    for wrong in "broker_name=a*", "broker_url=nats://hub/name", "broker_url=nats://Sesame@hub":
        with pytest.raises(OptionError) as refusal:
            settings(wrong)
        assert "Sesame" not in str(refusal.value)
    with pytest.raises(OptionError, match="Did you mean broker_token") as refusal:
        settings("broker_tokn=Sesame")
    assert "Sesame" not in str(refusal.value) and "tokn" not in str(refusal.value)
