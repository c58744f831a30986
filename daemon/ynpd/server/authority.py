"""A certificate authority in a folder, which issues certificates and revokes clients'."""

import fcntl
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ynpd.server.client_authorities import read_revocations
from ynpd.server.roles import CERTIFIED_AS, Role
from ynpd.server.signing import for_servers, is_host_name, sign
from ynpd.server.tls import Identity, read_identity
from ynpd.sessions.durable import append, replace_file
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors

AUTHORITY_DAYS = 3650
HOST_DAYS = 825
CLIENT_DAYS = 90

_RECORD = "issued.pem"  # every client's certificate, without its key
_WRITABLE = "Name a folder that you can write to."
_MAX_NAME = 64  # X.509's bound on a common name
_CLIENT_NAME = re.compile(r"\w[\w.@+ -]*")


@dataclass(frozen=True, slots=True)
class Issued:
    path: Path
    subject: str
    expiry: datetime


def create(folder: Path, days: int = AUTHORITY_DAYS) -> Issued:
    """Write ca.key, and ca.pem for `ssl_client_ca` and $YNP_CA."""
    if os.path.lexists(folder / "ca.pem"):
        cause = f"{folder} holds an authority already."
        raise Refusal(Reason.WRONG_STATE, cause, "Use that one, or name another folder.")
    _check_free([folder / "ca.key"], "Move it away, or name another folder.")
    # Certificates are looked up by their issuer's name, and a file may hold several authorities.
    subject = _subject(f"ynpd authority {os.urandom(6).hex()}")
    made = sign(subject, timedelta(days), authority=True)
    _write(folder / "ca.key", made.key_pem())
    _write(folder / "ca.pem", made.chain_pem(), public=True)
    return _issued(folder / "ca.pem", made.chain[0])


def issue_hosts(
    folder: Path, hosts: Sequence[str], days: int = HOST_DAYS, *, renew: bool = False
) -> list[Issued]:
    """Write hosts/NAME.pem, with its key, for each NAME or NAME,ALIAS,... among the hosts."""
    wanted: dict[Path, list[str]] = {}
    for names in map(_host_names, hosts):
        wanted.setdefault(folder / "hosts" / f"{names[0]}.pem", []).extend(names)
    authority = _authority(folder)
    if not renew:
        _check_free(list(wanted))
    issued = []
    for path, names in wanted.items():
        subject = _subject(names[0][:_MAX_NAME])
        made = sign(subject, timedelta(days), for_servers(names), issuer=authority)
        issued.append(_save(path, made))
    return issued


def issue_client(
    folder: Path, name: str, role: Role, days: int = CLIENT_DAYS, *, renew: bool = False
) -> Issued:
    """Write clients/NAME.pem, with its key."""
    path = _client_file(folder, name)
    authority = _authority(folder)
    if not renew:
        _check_free([path])
    purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    made = sign(_subject(name, CERTIFIED_AS[role]), timedelta(days), [purpose], issuer=authority)
    # First, so that there is none which cannot be revoked.
    with refusing_os_errors(f"write {folder / _RECORD}", _WRITABLE):
        append(folder / _RECORD, made.chain_pem())
    return _save(path, made)


def revoke(folder: Path, name: str) -> list[Issued]:
    """List in ca.pem every certificate that this client has had so far."""
    _client_file(folder, name)
    authority, public = _authority(folder), folder / "ca.pem"
    theirs = [each for each in _recorded(folder) if _subject(name).rdns[0] in each.subject.rdns]
    if not theirs:
        cause = f"{folder / _RECORD} has no certificate of a client called {name!r}."
        raise Refusal(Reason.NOT_FOUND, cause, f"The names are those in {folder / 'clients'}.")
    now = datetime.now(UTC)
    with (folder / "ca.key").open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        entries = {
            each.serial_number: x509.RevokedCertificateBuilder(each.serial_number, now).build()
            for each in theirs
        } | {each.serial_number: each for earlier in read_revocations(public) for each in earlier}
        revocations = x509.CertificateRevocationListBuilder(
            authority.chain[0].subject, now, authority.expiry(), [], list(entries.values())
        ).sign(authority.key, hashes.SHA256())
        _write(public, authority.chain_pem() + revocations.public_bytes(Encoding.PEM), public=True)
    return [_issued(public, each) for each in theirs]


def _recorded(folder: Path) -> list[x509.Certificate]:
    path, remedy = folder / _RECORD, "Restore the file from a copy."
    if not os.path.lexists(path):
        return []
    with refusing_os_errors(f"read {path}", remedy):
        try:
            return x509.load_pem_x509_certificates(path.read_bytes())
        except ValueError:
            raise Refusal(Reason.STORAGE, f"{path} is damaged.", remedy) from None


def _client_file(folder: Path, name: str) -> Path:
    if not _CLIENT_NAME.fullmatch(name) or len(name.encode()) > _MAX_NAME:
        raise Refusal(
            Reason.INVALID_ARGUMENT,
            f"{name[:100]!r} cannot be a client's name.",
            f"Use up to {_MAX_NAME} bytes of letters, digits, spaces and . @ + - _, as in alice.",
        )
    return folder / "clients" / f"{name}.pem"


def _host_names(host: str) -> list[str]:
    names = [name.strip().lower().removesuffix(".") for name in host.split(",")]
    for name in names:
        if not is_host_name(name):
            raise Refusal(
                Reason.INVALID_ARGUMENT,
                f"{name[:100]!r} is neither a host's name nor an IP address.",
                "Write NAME or NAME,ALIAS,... with no wildcard, as in web1,10.0.0.5.",
            )
    return names


def _subject(name: str, unit: str | None = None) -> x509.Name:
    parts = [(NameOID.ORGANIZATIONAL_UNIT_NAME, unit), (NameOID.COMMON_NAME, name)]
    return x509.Name([x509.NameAttribute(kind, value) for kind, value in parts if value])


def _authority(folder: Path) -> Identity:
    try:
        return read_identity(folder / "ca.pem", folder / "ca.key")
    except Refusal as refusal:
        remedy = "Name the folder that `ynp certs init` made, or make a new authority with it."
        raise Refusal(refusal.reason, refusal.cause, remedy) from refusal


def _save(path: Path, made: Identity) -> Issued:
    # In one file, so that neither a crash nor a copy can part them.
    _write(path, made.key_pem() + made.chain_pem())
    return _issued(path, made.chain[0])


def _issued(path: Path, certificate: x509.Certificate) -> Issued:
    return Issued(path, certificate.subject.rfc4514_string(), certificate.not_valid_after_utc)


def _check_free(paths: Sequence[Path], remedy: str = "Add --renew to replace it.") -> None:
    for path in filter(os.path.lexists, paths):
        raise Refusal(Reason.WRONG_STATE, f"{path} exists already.", remedy)


def _write(path: Path, content: bytes, *, public: bool = False) -> None:
    with refusing_os_errors(f"write {path}", _WRITABLE):
        replace_file(path, content)
        if public:
            path.chmod(0o644)
