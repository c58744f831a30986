"""`ynp certs`."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError

from ynpd.cli import application
from ynpd.server.client_authorities import read_revocations
from ynpd.server.tls import read_identity


@pytest.fixture(autouse=True)
def authority(_isolated, capfd):
    assert certs("init pki --days 400") == 0
    capfd.readouterr()


def certs(line):
    return application.run(["certs", *line.split()])


def load(name):
    return x509.load_pem_x509_certificates(Path("pki", name).read_bytes())[0]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_each_host_gets_a_certificate_for_its_own_names(capfd):
    assert certs("host pki Web1,web1.example.,10.0.0.5 web2 --json") == 0
    listed = json.loads(capfd.readouterr().out)["certificates"]
    assert [each["path"] for each in listed] == ["pki/hosts/web1.pem", "pki/hosts/web2.pem"]
    path = Path(listed[0]["path"])
    assert read_identity(path, path).names() == ["web1", "web1.example", "10.0.0.5"]
    policy = PolicyBuilder().store(Store([load("ca.pem")]))
    verifier = policy.build_server_verifier(x509.DNSName("web2"))
    verifier.verify(load("hosts/web2.pem"), [])
    with pytest.raises(VerificationError):
        verifier.verify(load("hosts/web1.pem"), [])
    expiry = datetime.fromisoformat(listed[0]["expires"])
    assert expiry == load("ca.pem").not_valid_after_utc  # sooner than a host's usual life


def test_only_the_authoritys_certificate_is_public():
    assert certs("host pki web1") == certs("client pki alice --role Viewer --days 2") == 0
    assert [path.name for path in files() if path.stat().st_mode & 0o077] == ["ca.pem"]
    assert b"PRIVATE" not in Path("pki/ca.pem").read_bytes() + Path("pki/issued.pem").read_bytes()
    alice = load("clients/alice.pem")
    assert alice.subject.rfc4514_string() == "CN=alice,OU=ynpd-viewer"
    assert timedelta(1) < alice.not_valid_after_utc - datetime.now(UTC) <= timedelta(2)


def test_revoking_takes_in_replaced_certificates_and_keeps_earlier_revocations():
    serials = set()
    for name, more in ("bob", ""), ("alice", ""), ("alice", "--renew"):
        assert certs(f"client pki {name} --role operator {more}") == 0
        serials.add(load(f"clients/{name}.pem").serial_number)
    assert certs("client pki carol --role operator") == 0
    assert certs("revoke pki bob") == certs("revoke pki alice") == certs("revoke pki alice") == 0
    assert certs("client pki alice --role viewer --renew") == 0
    (revocations,) = read_revocations(Path("pki/ca.pem"))
    assert sorted(each.serial_number for each in revocations) == sorted(serials)
    assert revocations.is_signature_valid(load("ca.pem").public_key())


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("init pki", 1, "an authority already"),
        ("init pki/ca.pem/below", 1, "Cannot write"),
        ("init new extra", 2, "Write: ynp certs init DIR"),
        ("sign pki", 2, "init, host, client, revoke"),
        ("host pki web2 web1", 1, "--renew"),
        ("host pki web2 *.example", 2, "no wildcard"),
        ("host pki ../web2", 2, "neither a host's name"),
        ("host pki web2 --role viewer", 2, "Write: ynp certs host"),
        ("host nowhere web2", 1, "ynp certs init"),
        ("host pki web2 --days 0", 2, "number of days"),
        ("client pki bob", 2, "--role viewer|operator"),
        ("client pki bob --role root", 2, "viewer, operator"),
        ("client pki ../bob --role viewer", 2, "cannot be a client's name"),
        (f"client pki {'é' * 33} --role viewer", 2, "64 bytes"),
        ("revoke pki web1", 1, "no certificate of a client"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(line, status, message, capfd):
    assert certs("host pki web1") == 0
    before = files()
    assert certs(line) == status
    said = capfd.readouterr().err
    assert message in said
    assert len(said.splitlines()) == 2
    assert files() == before
