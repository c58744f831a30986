"""A daemon with ssl_client_ca, and the clients that it admits and refuses."""

import os
import socket
import ssl
import tempfile
import time
from pathlib import Path

import grpc
import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from grpc_health.v1 import health_pb2, health_pb2_grpc

import ynp
from tests.waiting import until
from tests.ynpd.server.harness import (
    Remote,
    address,
    audited,
    failed_check,
    failed_start,
    over_tcp,
    port,
    refusal,
    running,
    token,
)
from tests.ynpd.server.pki import Issued
from ynp import tls
from ynpd.cli import application
from ynpd.server import authority
from ynpd.server.client_certificates import ClientCertificate
from ynpd.server.roles import Role
from ynpd.sessions.errors import Refusal

NO_PID = 2**31 - 1
ALICE = "CN=alice,OU=ynpd-operator"
ROOT = Issued("company")
BRANCH = Issued("branch", ROOT)


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    authority.create(folder)
    authority.issue_hosts(folder, ["web1,localhost", "web2"])
    for name in "alice", "left":
        authority.issue_client(folder, name, Role.OPERATOR)
    authority.issue_client(folder, "Zoë B", Role.VIEWER)
    authority.revoke(folder, "left")
    authority.create(folder / "other")
    authority.issue_client(folder / "other", "alice", Role.OPERATOR)
    for name, made in {
        "expired": Issued("a", ROOT, units=["ynpd-operator"], days=(-9, -1)),
        "early": Issued("a", ROOT, units=["ynpd-operator"], days=(1, 9)),
        "roleless": Issued("ynpd-operator", ROOT, units=["operator"]),
        "both": Issued("a", ROOT, units=["ynpd-operator", "ynpd-viewer"]),
        "namesake": Issued("a", Issued("company"), units=["ynpd-operator"]),
    }.items():
        (folder / f"{name}.pem").write_bytes(made.pem + made.key_pem())
    bundle = (folder / "ca.pem").read_bytes() + ROOT.pem
    (folder / "bundle.pem").write_bytes(as_notepad_saves(bundle))
    return folder


def as_notepad_saves(content):
    return b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")


def serving_as(host):
    return f"ssl_certificate={host}", f"ssl_certificate_key={host}"


@pytest.fixture(scope="module")
def daemon(pki):
    options = ["listen=localhost", "port=0", f"ssl_client_ca={pki}/bundle.pem"]
    with (
        tempfile.TemporaryDirectory() as state,
        running(
            Path(state), f"tmpdir={state}", *options, *serving_as(pki / "hosts/web1.pem")
        ) as remote,
    ):
        yield remote


@pytest.fixture(autouse=True)
def environment(daemon, pki, monkeypatch):
    monkeypatch.chdir(pki)
    monkeypatch.setenv("YNP_ADDRESS", address(daemon))
    monkeypatch.setenv("YNP_CA", "ca.pem")
    for name in "YNP_TOKEN", "YNP_CERTIFICATE", "YNP_KEY":
        monkeypatch.delenv(name, raising=False)


def role(**arguments):
    with ynp.connect(**arguments) as client:
        client.sessions()
        with pytest.raises((ynp.NoSuchProcess, ynp.Forbidden)) as caught:
            client.dump(NO_PID)
    return Role.VIEWER if caught.type is ynp.Forbidden else Role.OPERATOR


def line_with(daemon, **fields):
    """A line is written when its call has ended, which may be after the client has its answer."""
    until((daemon.state / "audit.log").exists)
    return until(lambda: [line for line in audited(daemon) if fields.items() <= line.items()])[-1]


def bare(daemon, pem, name="localhost"):
    """A client of gRPC's own, with none of ynp's checks."""
    credentials = grpc.ssl_channel_credentials(Path("ca.pem").read_bytes(), pem, pem)
    options = [("grpc.ssl_target_name_override", name), ("grpc.enable_http_proxy", 0)]
    return Remote(
        daemon.socket, grpc.secure_channel(f"127.0.0.1:{port(daemon)}", credentials, options)
    )


def test_certificates_and_tokens_share_a_port(daemon):
    operator, viewer = token(daemon, "operator"), token(daemon, "viewer")
    assert role(certificate="clients/alice.pem") is Role.OPERATOR
    assert role(certificate="clients/Zoë B.pem") is Role.VIEWER
    assert role(certificate="both.pem") is Role.VIEWER
    assert role(token=operator) is Role.OPERATOR
    assert role(token=viewer) is Role.VIEWER
    assert role(certificate="clients/Zoë B.pem", token=operator) is Role.OPERATOR
    assert role(certificate="clients/alice.pem", token=viewer) is Role.OPERATOR
    assert role(certificate="clients/Zoë B.pem", token="unknown") is Role.VIEWER
    assert role(certificate="roleless.pem", token=viewer) is Role.VIEWER
    with pytest.raises(ynp.Unauthenticated, match="none was sent"):
        role()


def test_a_recording_is_made_and_audited_under_the_subject(daemon, launch, monkeypatch, tmp_path):
    monkeypatch.setenv("YNP_CERTIFICATE", "clients/alice.pem")
    pid, output = launch("obedient.py").pid, tmp_path / "out.collapsed"
    assert application.run(["record", str(pid), "-d", "0.1", "-o", str(output)]) == 0
    assert "obedient.py" in output.read_text()
    line = line_with(daemon, call="Attach")
    assert line["caller"] == line["certificate"]["subject"] == ALICE
    assert line["peer"].startswith(("127.0.0.1:", "[::1]:"))
    assert int(line["certificate"]["serial"], 16) == first_serial("clients/alice.pem")


def first_serial(path):
    return x509.load_pem_x509_certificates(Path(path).read_bytes())[0].serial_number


def test_a_viewer_is_told_which_certificate_it_needs(capfd, monkeypatch):
    monkeypatch.setenv("YNP_CERTIFICATE", "clients/Zoë B.pem")
    assert application.run(["dump", str(NO_PID)]) == 1
    cause, remedy = capfd.readouterr().err.splitlines()
    assert "viewer's certificate" in cause
    assert "--role operator" in remedy


@pytest.mark.parametrize(
    ("certificate", "message", "reason"),
    [
        ("expired.pem", "has expired.\n.*--renew", "certificate has expired"),
        ("early.pem", "not valid yet.*\n.*clock", "certificate is not yet valid"),
        (
            "other/clients/alice.pem",
            "not from an authority",
            "unable to get local issuer certificate",
        ),
        ("namesake.pem", "not from an authority", "certificate signature failure"),
        ("hosts/web2.pem", "a host's.*not a client's", None),  # OpenSSL's wording has changed
        ("roleless.pem", "names no role.\n.*OU=ynpd-viewer", None),
        (
            "clients/left.pem",
            "revoked",
            "The certificate of CN=left,OU=ynpd-operator has been revoked.",
        ),
    ],
)
def test_each_refusal_has_its_cause(daemon, certificate, message, reason):
    with pytest.raises(ynp.Unauthenticated, match=message):
        role(certificate=certificate)
    if reason:
        assert line_with(daemon, reason=reason)["outcome"] == "unauthenticated"


def test_a_revoked_certificate_is_audited_under_its_subject(daemon):
    with pytest.raises(ynp.Unauthenticated):
        role(certificate="clients/left.pem")
    assert line_with(daemon, caller="CN=left,OU=ynpd-operator")["outcome"] == "unauthenticated"


def test_a_connection_does_not_outlast_its_certificate():
    certificate = ClientCertificate(ALICE, "01", Role.OPERATOR, time.time() - 1, revoked=False)
    with pytest.raises(Refusal, match="expired at"):
        certificate.caller()


def test_a_key_may_be_apart_and_a_chain_may_be_longer(monkeypatch, tmp_path):
    made = Issued("bob", BRANCH, units=["ynpd-operator"])
    (tmp_path / "bob.crt").write_bytes(as_notepad_saves(made.pem + b"\n# branch\n" + BRANCH.pem))
    (tmp_path / "bob.key").write_bytes(as_notepad_saves(made.key_pem()))
    monkeypatch.setenv("YNP_CERTIFICATE", f"{tmp_path}/bob.crt")
    monkeypatch.setenv("YNP_KEY", f"{tmp_path}/bob.key")
    assert role() is Role.OPERATOR
    assert role(certificate="clients/Zoë B.pem") is Role.VIEWER  # with its own key, not $YNP_KEY


def test_faults_in_the_clients_files_are_named(tmp_path):
    made = Issued("bob", ROOT, units=["ynpd-operator"])
    unusual = Issued(
        "bob", ROOT, units=["ynpd-viewer"], key=ec.generate_private_key(ec.SECP521R1())
    )
    for content, message in [
        (unusual.pem + unusual.key_pem(), "gRPC cannot use.\nUse RSA"),
        (made.pem, "holds no private key"),
        (made.key_pem(), "holds no certificate"),
        (made.pem + made.key_pem(b"secret"), "is encrypted"),
        (made.pem + ROOT.key_pem(), "does not belong"),
        (made.pem + made.key_pem().replace(b"MI", b"AA"), "damaged"),
    ]:
        (tmp_path / "bob.pem").write_bytes(content)
        with pytest.raises(ynp.InvalidArgument, match=message):
            ynp.connect(certificate=tmp_path / "bob.pem")
    for path, message in ("missing.pem", "No such file"), ("/dev/zero", "larger than"):
        with pytest.raises(ynp.InvalidArgument, match=message):
            ynp.connect(certificate=path)


def test_any_grpc_client_may_use_a_certificate(daemon):
    remote = bare(daemon, Path("clients/alice.pem").read_bytes())
    with remote.channel:
        refusal("NO_SUCH_PROCESS", remote.attach, NO_PID)
    remote = bare(daemon, Path("hosts/web2.pem").read_bytes())
    with remote.channel, pytest.raises(grpc.RpcError) as caught:
        remote.sessions()
    assert caught.value.code() == grpc.StatusCode.UNAVAILABLE


def test_a_host_cannot_pass_for_another_nor_a_client_for_a_host(daemon, pki, start_daemon):
    alice = Path("clients/alice.pem").read_bytes()
    posing = authority.issue_client(pki, "localhost", Role.OPERATOR).path
    other = start_daemon("listen=localhost", "port=0", *serving_as(posing))
    with pytest.raises(ynp.UntrustedCertificate):
        ynp.connect(address(other))
    for remote in bare(daemon, alice, "web2"), bare(other, alice):
        with remote.channel, pytest.raises(grpc.RpcError) as caught:
            remote.sessions()
        assert caught.value.code() == grpc.StatusCode.UNAVAILABLE


def test_a_host_in_a_bundle_cannot_vouch_for_another(daemon, start_daemon, tmp_path, monkeypatch):
    """Not even if it takes the other's place once the first handshake is over."""
    first = Issued("db1", hosts=["db1"])
    second = Issued("web1", first, hosts=["localhost"])
    (tmp_path / "trusted.pem").write_bytes(first.pem + Path("ca.pem").read_bytes())
    (tmp_path / "posing.pem").write_bytes(second.key_pem() + second.pem + first.pem)
    other = start_daemon("listen=localhost", "port=0", *serving_as(tmp_path / "posing.pem"))
    with pytest.raises(ynp.UntrustedCertificate):
        ynp.connect(address(other), ca=tmp_path / "trusted.pem")
    probe = tls.probe
    monkeypatch.setattr(tls, "probe", lambda host, _, *rest: probe(host, port(daemon), *rest))
    with pytest.raises(ynp.Unavailable):
        role(address=address(other), ca=tmp_path / "trusted.pem", token=token(other, "viewer"))


def test_a_daemon_without_the_option_asks_for_a_token(tcp_daemon):
    arguments = {"address": address(tcp_daemon), "ca": tcp_daemon.state / "certificate.pem"}
    with pytest.raises(ynp.Unauthenticated, match="if it has ssl_client_ca"):
        role(certificate="clients/alice.pem", **arguments)
    viewer = token(tcp_daemon, "viewer")
    assert role(certificate="clients/alice.pem", token=viewer, **arguments) is Role.VIEWER


def test_the_sockets_behind_the_doorway_admit_nobody_else(daemon):
    paths = {each.laddr for each in psutil.Process(daemon.process.pid).net_connections("unix")}
    behind = [path for path in paths if path.endswith("/in.sock")]
    assert behind
    for path in behind:
        assert Path(path).parent.stat().st_mode & 0o077 == 0
        remote = Remote(path)
        with remote.channel:
            refusal("UNAUTHENTICATED", remote.sessions)


def test_a_large_file_passes_whole_while_others_stall_or_talk_nonsense(daemon):
    content = os.urandom(8 << 20)
    (daemon.folder / "large.ynp").write_bytes(content)
    remote = bare(daemon, Path("clients/Zoë B.pem").read_bytes())
    with (
        remote.channel,
        socket.create_connection(("127.0.0.1", port(daemon))),
        socket.create_connection(("127.0.0.1", port(daemon))) as plain,
    ):
        plain.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert plain.recv(1) == b""
        (large,) = [each for each in remote.snapshots() if each.name.startswith("large")]
        assert remote.download(large.id) == content


def test_connections_past_the_limit_are_closed_and_room_comes_back(start_daemon):
    limit = 240 // 8 // 3
    options = "listen=127.0.0.1", "port=0", "ssl_client_ca=ca.pem"
    small = start_daemon(*options, prefix=["prlimit", "--nofile=240"])
    context = ssl.create_default_context(cafile=small.state / "certificate.pem")

    def connect():
        plain = socket.create_connection(("127.0.0.1", port(small)))
        return context.wrap_socket(plain, server_hostname="localhost")

    held = [connect() for _ in range(limit)]
    with pytest.raises(OSError):
        connect()
    assert not small.sessions()
    for each in held:
        each.close()
    remote = over_tcp(small, token(small, "viewer"))
    with remote.channel:
        health = health_pb2_grpc.HealthStub(remote.channel)
        stream = health.Watch(health_pb2.HealthCheckRequest(), wait_for_ready=True)
        assert next(stream).status == health_pb2.HealthCheckResponse.SERVING
        small.process.terminate()
        assert next(stream).status == health_pb2.HealthCheckResponse.NOT_SERVING
        assert small.process.wait() == 0
    assert all(line.startswith("ynpd: ") for line in small.process.stderr)


def test_a_chain_that_only_openssl_refuses_stops_the_start(state, tmp_path):
    weak = Issued("weak", ROOT, key=rsa.generate_private_key(65537, 1024))
    host = Issued("web1", weak, hosts=["localhost"])
    (tmp_path / "host.pem").write_bytes(host.key_pem() + host.pem + weak.pem)
    said = failed_start(state, "port=0", "ssl_client_ca=ca.pem", *serving_as(tmp_path / "host.pem"))
    assert "refuses ssl_certificate: CA_KEY_TOO_SMALL" in said


def test_a_file_that_admits_nobody_stops_the_start(state, tmp_path):
    (tmp_path / "old.pem").write_bytes(Issued("old", days=(-9, -1)).pem)
    (tmp_path / "cut.pem").write_bytes(Path("ca.pem").read_bytes()[:-100])
    for path, message in [
        ("missing.pem", "No such file"),
        ("ca.key", "holds no certificate"),
        ("hosts/web1.pem", "no authority's"),
        (tmp_path / "old.pem", "expired at"),
        (tmp_path / "cut.pem", "revoked certificates"),
    ]:
        assert message in (said := failed_check(state, f"ssl_client_ca={path}"))
    assert failed_start(state, "port=0", f"ssl_client_ca={path}") == said
