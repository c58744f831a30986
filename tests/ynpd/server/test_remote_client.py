"""The client and the `ynp` command over TCP."""

import socket
import ssl
import threading

import pytest

import ynp
from tests.ynpd.server.harness import address, token
from tests.ynpd.server.pki import Issued
from ynpd.cli import application


@pytest.fixture
def environment(tcp_daemon, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("YNP_ADDRESS", address(tcp_daemon))
    monkeypatch.setenv("YNP_CA", f"{tcp_daemon.state}/certificate.pem")
    monkeypatch.setenv("YNP_TOKEN", f"\ufeff{token(tcp_daemon, 'operator')}\r\n")


pytestmark = pytest.mark.usefixtures("environment")


def test_a_recording_is_made_and_fetched(launch, tmp_path):
    pid = launch("obedient.py").pid
    assert application.run(["record", str(pid), "-d", "0.1", "-o", "out.collapsed"]) == 0
    assert "obedient.py" in (tmp_path / "out.collapsed").read_text()


def test_a_command_is_not_launched_for_a_daemon_that_may_be_elsewhere(tmp_path, capfd):
    assert application.run(["record", "--", "touch", "launched"]) == 2
    assert "another host" in capfd.readouterr().err
    assert not list(tmp_path.iterdir())


def test_each_failure_has_its_type_and_remedy(tcp_daemon, monkeypatch, tmp_path):
    monkeypatch.delenv("YNP_TOKEN")
    (tmp_path / "other.pem").write_bytes(Issued("other").pem)
    (tmp_path / "empty.pem").touch()
    (tmp_path / "cut.pem").write_bytes(Issued("other").pem.replace(b"MI", b"AA"))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for kind, message, arguments in [
            (ynp.Unauthenticated, "none was sent.\nSet YNP_TOKEN", {}),
            (ynp.Unauthenticated, "not know this token.\nSet YNP_TOKEN", {"token": "wrong"}),
            (ynp.Forbidden, "viewer's.*\n.*operator.token", {"token": token(tcp_daemon, "viewer")}),
            (ynp.InvalidArgument, "holds a space", {"token": "two\nlines"}),
            (ynp.UntrustedCertificate, "by other.pem.*\nSet YNP_CA", {"ca": "other.pem"}),
            (ynp.InvalidArgument, "missing.pem: No such file", {"ca": "missing.pem"}),
            (ynp.InvalidArgument, "holds no certificate", {"ca": "empty.pem"}),
            (ynp.InvalidArgument, "damaged", {"ca": "cut.pem"}),
            (ynp.Unavailable, "No daemon", {"address": f"127.0.0.1:{unused.getsockname()[1]}"}),
        ]:
            with pytest.raises(kind, match=message), ynp.connect(**arguments) as client:
                client.dump(2**31 - 1)
    monkeypatch.delenv("YNP_CA")
    with pytest.raises(ynp.UntrustedCertificate, match="this system's authorities"):
        ynp.connect()


@pytest.mark.parametrize(
    ("certificate", "kind", "message"),
    [
        (None, ynp.Unavailable, "TLS handshake"),
        (Issued("a", hosts=["elsewhere.test"]), ynp.UntrustedCertificate, "not for the name"),
        (Issued("a", hosts=["localhost"], days=(-9, -1)), ynp.UntrustedCertificate, "out of date"),
    ],
)
def test_a_server_that_fails_the_check_hears_no_token(tmp_path, certificate, kind, message):
    heard, path = [], tmp_path / "server.pem"

    def serve():
        connection, _ = listener.accept()
        with connection:
            if certificate:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(path)
                with pytest.raises(OSError):
                    context.wrap_socket(connection, server_side=True)
            else:
                heard.append(connection.recv(1 << 16))

    path.write_bytes(certificate.pem + certificate.key_pem() if certificate else Issued("a").pem)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve)
        server.start()
        with pytest.raises(kind, match=message):
            ynp.connect(f"localhost:{listener.getsockname()[1]}", token="the-secret", ca=path)
        server.join()
    assert b"the-secret" not in b"".join(heard)


def test_the_socket_needs_neither_variable(tcp_daemon, monkeypatch):
    monkeypatch.setenv("YNP_TOKEN", "not a token")
    monkeypatch.setenv("YNP_CA", "missing.pem")
    with ynp.connect(f"unix:{tcp_daemon.socket}") as client:
        assert client.processes()
