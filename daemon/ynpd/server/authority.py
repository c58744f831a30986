"""A certificate authority in a folder, which issues hosts' and clients' certificates."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ynpd.server.roles import CERTIFIED_AS, Role
from ynpd.server.signing import for_servers, is_host_name, sign
from ynpd.server.tls import Identity, read_identity
from ynpd.sessions.durable import replace_file
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors

AUTHORITY_DAYS = 3650
HOST_DAYS = 825
CLIENT_DAYS = 90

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
    return _issued(folder / "ca.pem", made)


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
    return [
        _issue(path, authority, _subject(names[0][:_MAX_NAME]), days, for_servers(names))
        for path, names in wanted.items()
    ]


def issue_client(
    folder: Path, name: str, role: Role, days: int = CLIENT_DAYS, *, renew: bool = False
) -> Issued:
    """Write clients/NAME.pem, with its key."""
    path = _client_file(folder, name)
    authority = _authority(folder)
    if not renew:
        _check_free([path])
    purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    return _issue(path, authority, _subject(name, CERTIFIED_AS[role]), days, [purpose])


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


def _issue(
    path: Path,
    authority: Identity,
    subject: x509.Name,
    days: int,
    extensions: Sequence[x509.ExtensionType],
) -> Issued:
    life = min(timedelta(days), authority.expiry() - datetime.now(UTC))
    made = sign(subject, life, extensions, issuer=authority)
    # In one file, so that neither a crash nor a copy can part them.
    _write(path, made.key_pem() + made.chain_pem())
    return _issued(path, made)


def _issued(path: Path, made: Identity) -> Issued:
    return Issued(path, made.chain[0].subject.rfc4514_string(), made.expiry())


def _check_free(paths: Sequence[Path], remedy: str = "Add --renew to replace it.") -> None:
    for path in filter(os.path.lexists, paths):
        raise Refusal(Reason.WRONG_STATE, f"{path} exists already.", remedy)


def _write(path: Path, content: bytes, *, public: bool = False) -> None:
    with refusing_os_errors(f"write {path}", "Name a folder that you can write to."):
        replace_file(path, content)
        if public:
            path.chmod(0o644)
