"""Where the metrics are served, to whom, and within what bounds."""

import gzip
import socket
from contextlib import ExitStack

import psutil
import pytest

from tests.ynpd.fleet.scraping import Scrape, daemon_with_metrics, fetch
from tests.ynpd.server.harness import failed_check, failed_start, stop, token
from ynpd.fleet.metrics import serving
from ynpd.fleet.metrics.replies import Reply


def listening(daemon):
    sockets = psutil.Process(daemon.process.pid).net_connections("tcp")
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


def test_it_is_on_loopback_by_default(daemon):
    assert listening(daemon) - {"::1"} == {"127.0.0.1"}


def test_a_token_guards_it_on_the_address_given():
    with daemon_with_metrics("metrics_listen=127.0.0.2", "metrics_token=s3cret") as daemon:
        assert listening(daemon) == {"127.0.0.2"}
        for wrong in "", "s3cret", "Basic s3cret", "Bearer é", f"Bearer {token(daemon, 'viewer')}":
            reply = fetch(daemon, Authorization=wrong)
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert fetch(daemon, Authorization="Bearer s3cret", Host="web1.example").status == 200
        assert "s3cret" not in stop(daemon)


def test_a_taken_port_is_refused(daemon, tmp_path_factory):
    said = failed_start(tmp_path_factory.mktemp("s"), "listen=none", f"metrics_port={daemon.port}")
    assert f"port {daemon.port} of 127.0.0.1" in said
    assert "it is taken.\nChoose another port with metrics_port=." in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("metrics_port=65536", "from 0 to 65535"),
        ("metrics_listen=all", "without metrics_port"),
        ("metrics_port=0,metrics_listen=all", "without metrics_token"),
        ("metrics_port=0,metrics_listen=0.0.0.0", "without metrics_token"),
        ("metrics_port=0,metrics_listen=none", "Use localhost, all, or an IP address"),
        ("metrics_port=0,metrics_token=s3 cret", "no spaces"),
    ],
)
def test_wrong_options_are_named(options, cause, tmp_path):
    said = failed_check(tmp_path, options, status=2)
    assert cause in said
    assert "cret" not in said


def test_requests_get_what_http_says(daemon):
    packed = fetch(daemon, "/metrics?x=1", Accept_Encoding="gzip")
    assert packed.headers["Content-Encoding"] == "gzip"
    assert Scrape(gzip.decompress(packed.body)).value("sessions", state="attached") == 0
    assert fetch(daemon, method="HEAD").status == 200
    assert fetch(daemon, method="POST").status == 405
    assert fetch(daemon, "/").body == b"The metrics are at /metrics.\n"
    assert fetch(daemon, Host="localhost:1").status == 200
    assert fetch(daemon, Host="rebound.example").status == 403


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"GET /metrics HTTP/1.0\n\n", 200),
        (b"\x16\x03\x01", 400),
        (b"PRI * HTTP/2.0\r\n\r\n", 400),
        (b"GET /metrics HTTP/1.1\r\n" + b"a: b\r\n" * 200 + b"\r\n", 431),
        (b"GET /".ljust(8193, b"a"), 431),
    ],
    ids=["bare", "tls", "http2", "many headers", "long"],
)
def test_odd_requests_get_an_answer(daemon, request_bytes, status):
    with (
        socket.create_connection((daemon.host, daemon.port)) as client,
        client.makefile("rb") as got,
    ):
        client.sendall(request_bytes)
        assert got.readline().startswith(b"HTTP/1.1 %d " % status)


@pytest.fixture
def connect():
    """To a server whose reply is too large for the kernel's buffers."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        body = bytes(32 << 20)
        stack.callback(serving.Server([listener], lambda _: Reply(b"ok", body)).stop)
        yield lambda: stack.enter_context(socket.create_connection(listener.getsockname(), 60))


def received(client):
    return sum(map(len, iter(lambda: client.recv(1 << 20), b"")))


def test_clients_that_do_not_read_or_write_give_way_to_the_next(connect):
    deaf = connect()
    deaf.sendall(b"GET\n\n")
    assert deaf.recv(2) == b"ok"
    silent = [connect() for _ in range(serving.MAX_CONNECTIONS)]
    last = connect()
    last.sendall(b"GET\n\n")
    assert received(last) == 2 + (32 << 20)
    assert received(deaf) < 32 << 20
    assert received(silent[0]) == 0


def test_a_silent_client_is_dropped(connect, monkeypatch):
    monkeypatch.setattr(serving, "_DEADLINE_SECONDS", 0.05)
    assert received(connect()) == 0
