"""The operator's certificate chain, and the daemon's own certificate."""

import socket
import stat
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

import ynp
from tests.ynpd.server.harness import address, failed_check, failed_start, stop, token
from tests.ynpd.server.pki import Issued
from ynpd.server import self_signed
from ynpd.server.self_signed import own_identity
from ynpd.server.tls import read_identity
from ynpd.sessions.errors import Refusal

PASSPHRASE = " pass phrase é".encode()
ROOT = Issued("root")
MIDDLE = Issued("middle", ROOT)
LEAF = Issued("leaf", MIDDLE, ["localhost"], key=rsa.generate_private_key(65537, 2048))
EXPIRED = Issued("leaf", MIDDLE, ["localhost"], (-9, -1), LEAF.key)
EARLY = Issued("leaf", MIDDLE, ["localhost"], (1, 9), LEAF.key)
OLD_MIDDLE = Issued("middle", ROOT, days=(-9, -1), key=MIDDLE.key)
GOOD = {"chain": LEAF.pem + MIDDLE.pem, "key": LEAF.key_pem(PASSPHRASE), "password": PASSPHRASE}


def saved(folder, files):
    for name, content in files.items():
        if content is not None:
            (folder / name).write_bytes(content)
    return [folder / name for name in files]


def options(chain, key, password):
    files = f"ssl_certificate={chain},ssl_certificate_key={key},ssl_password_file={password}"
    return "listen=localhost", "port=0", files


def test_a_chain_with_an_encrypted_key_as_windows_saves_them(start_daemon, tmp_path):
    files = {
        name: b"\xef\xbb\xbf" + (content + b"\nanother line\n").replace(b"\n", b"\r\n")
        for name, content in (GOOD | {"root": ROOT.pem}).items()
    }
    *paths, root = saved(tmp_path, files)
    daemon = start_daemon(*options(*paths))
    secret = token(daemon, "viewer")
    for ca in root, daemon.state / "certificate.pem":
        with ynp.connect(address(daemon), token=secret, ca=ca) as client:
            assert client.sessions() == []
    with pytest.raises(ynp.UntrustedCertificate, match=r"not for the name 127\.0\.0\.1"):
        ynp.connect(address(daemon).replace("localhost", "127.0.0.1"), token=secret, ca=root)

    written = [daemon.said.encode(), stop(daemon).encode()]
    written += [path.read_bytes() for path in daemon.state.rglob("*") if path.is_file()]
    assert not [text for text in written if PASSPHRASE in text or b"PRIVATE KEY" in text]


def test_a_wrong_passphrase_stops_the_start(state, tmp_path):
    paths = saved(tmp_path, GOOD | {"password": b"guesswork"})
    said = failed_start(state, *options(*paths))
    assert "does not open the key" in said
    assert "guesswork" not in said
    assert "does not open the key" in failed_check(state, *options(*paths))


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("does not open the key", {"password": b""}),
        ("belongs to no certificate", {"key": ROOT.key_pem()}),
        ("wrong order", {"chain": MIDDLE.pem + LEAF.pem}),
        ("certificate 1 was not signed by the next", {"chain": LEAF.pem + ROOT.pem + MIDDLE.pem}),
        ("Certificate 1 in .* expired at", {"chain": EXPIRED.pem}),
        ("Certificate 2 in .* expired at", {"chain": LEAF.pem + OLD_MIDDLE.pem}),
        ("not valid before", {"chain": EARLY.pem}),
        ("holds no certificate", {"chain": LEAF.key_pem()}),
        ("holds no private key", {"key": LEAF.pem}),
        (
            "of a kind",
            {"key": Issued("a", ROOT, key=ed25519.Ed25519PrivateKey.generate()).key_pem()},
        ),
        ("Cannot read .*key: No such file", {"key": None}),
    ],
)
def test_bad_files_are_explained(tmp_path, message, changes):
    with pytest.raises(Refusal, match=message) as caught:
        read_identity(*saved(tmp_path, GOOD | changes))
    assert caught.value.remedy


def test_an_encrypted_key_asks_for_its_passphrase(tmp_path):
    with pytest.raises(Refusal, match="ssl_password_file="):
        read_identity(*saved(tmp_path, GOOD)[:2])


def test_the_own_certificate_is_kept_while_it_names_enough(tmp_path, monkeypatch):
    path = tmp_path / "own.pem"
    monkeypatch.setattr(socket, "gethostname", lambda: "Web1.example.test")
    first = own_identity(path, "localhost")
    assert first.names() == ["web1.example.test", "web1", "localhost", "127.0.0.1", "::1"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert own_identity(path, "::1").chain == first.chain

    second = own_identity(path, "127.0.0.2")
    assert "127.0.0.2" in second.names()
    assert own_identity(path, "localhost").chain == second.chain
    monkeypatch.setattr(socket, "gethostname", lambda: "web2")
    assert "web2" in own_identity(path, "localhost").names()


def test_on_all_addresses_it_is_renewed_once_it_names_none(tmp_path, monkeypatch):
    def identity(*addresses):
        monkeypatch.setattr(self_signed, "_host_addresses", lambda: list(addresses))
        return own_identity(tmp_path / "own.pem", "all")

    first = identity("198.51.100.1", "2001:db8::1")
    assert first.names()[-2:] == ["198.51.100.1", "2001:db8::1"]
    assert identity("198.51.100.1", "198.51.100.2").chain == first.chain
    assert identity().chain == first.chain
    assert identity("198.51.100.2").names()[-1] == "198.51.100.2"


@pytest.mark.parametrize("days", [100, -0.5])
def test_it_is_renewed_near_its_end_and_after(tmp_path, monkeypatch, caplog, days):
    with monkeypatch.context() as patch:
        patch.setattr(self_signed, "_LIFE", timedelta(days=days))
        old = own_identity(tmp_path / "own.pem", "localhost")
    new = own_identity(tmp_path / "own.pem", "localhost")
    assert new.expiry() - old.expiry() > timedelta(days=3000)
    assert "renewing the certificate" in caplog.text


def test_a_damaged_one_is_replaced(tmp_path):
    path = tmp_path / "own.pem"
    path.write_text("-----BEGIN")
    assert own_identity(path, "localhost").chain == read_identity(path, path).chain
