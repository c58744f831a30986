"""Reads and checks the certificate chain and key that the daemon serves."""

import codecs
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.x509.oid import ExtendedKeyUsageOID

from ynp.keys import USE_ANOTHER, Key, is_usable
from ynpd.server.settings import DaemonSettings
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors

_MAX_FILE_BYTES = 1 << 20
_LEAF_FIRST = "Put the daemon's own certificate first, and after each the one that signed it."


@dataclass(frozen=True, slots=True)
class Identity:
    chain: tuple[x509.Certificate, ...]  # leaf first
    key: Key = field(repr=False)

    def chain_pem(self) -> bytes:
        return b"".join(each.public_bytes(serialization.Encoding.PEM) for each in self.chain)

    def key_pem(self) -> bytes:
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )

    def names(self) -> list[str]:
        """The host names and IP addresses by which clients may connect."""
        return [
            str(name.value)
            for extension in self.chain[0].extensions
            if isinstance(extension.value, x509.SubjectAlternativeName)
            for name in extension.value
            if isinstance(name, x509.DNSName | x509.IPAddress)
        ]

    def covers(self, name: str) -> bool:
        names = {each.lower() for each in self.names()}
        return not names.isdisjoint({name, f"*.{name.partition('.')[2]}"})

    def is_for_serving(self) -> bool:
        return all(
            ExtendedKeyUsageOID.SERVER_AUTH in extension.value
            for extension in self.chain[0].extensions
            if isinstance(extension.value, x509.ExtendedKeyUsage)
        )

    def expiry(self) -> datetime:
        return min(each.not_valid_after_utc for each in self.chain)


def users_identity(settings: DaemonSettings) -> Identity | None:
    chain, key = settings.ssl_certificate, settings.ssl_certificate_key
    return read_identity(chain, key, settings.ssl_password_file) if chain and key else None


def read_identity(chain_file: Path, key_file: Path, password_file: Path | None = None) -> Identity:
    chain = _read_chain(chain_file)
    key = _read_key(key_file, password_file)
    try:
        fits = [each.public_key() == key.public_key() for each in chain]
    except (ValueError, UnsupportedAlgorithm):
        fits = []
    if not any(fits):
        raise _bad(
            f"The key in {key_file} belongs to no certificate in {chain_file}.",
            "Name the key that the certificate was made for with ssl_certificate_key=.",
        )
    if not fits[0]:
        raise _bad(f"The certificates in {chain_file} are in the wrong order.", _LEAF_FIRST)
    for number, (signed, signer) in enumerate(pairwise(chain), 1):
        if signed.issuer != signer.subject:
            cause = f"In {chain_file}, certificate {number} was not signed by the next one."
            raise _bad(cause, _LEAF_FIRST)
    for number, certificate in enumerate(chain, 1):
        check_dates(certificate, f"Certificate {number} in {chain_file}")
    return Identity(chain, key)


def _read_chain(path: Path) -> tuple[x509.Certificate, ...]:
    try:
        return tuple(x509.load_pem_x509_certificates(read_file(path)))
    except ValueError:
        raise _bad(
            f"{path} holds no certificate in PEM form, or a damaged one.",
            "Name a file with BEGIN CERTIFICATE lines with ssl_certificate=.",
        ) from None


def _read_key(path: Path, password_file: Path | None) -> Key:
    pem = read_file(path)
    password = next(iter(read_file(password_file).splitlines()), b"") if password_file else b""
    key: object
    try:
        try:
            key = serialization.load_pem_private_key(pem, None)
        except TypeError:  # how cryptography says that it is encrypted
            key = _decrypt(pem, password, path, password_file)
    except ValueError:
        raise _bad(
            f"{path} holds no private key in PEM form, or a damaged one.",
            "Name a file with a BEGIN PRIVATE KEY line with ssl_certificate_key=.",
        ) from None
    except UnsupportedAlgorithm:
        key = None
    if is_usable(key):
        return key
    cause = f"The key in {path} is too weak, or of a kind that gRPC clients do not accept."
    raise _bad(cause, USE_ANOTHER)


def _decrypt(pem: bytes, password: bytes, path: Path, password_file: Path | None) -> object:
    if password_file is None:
        raise _bad(
            f"The key in {path} is encrypted.",
            "Name a file whose first line is the passphrase with ssl_password_file=.",
        )
    try:
        return serialization.load_pem_private_key(pem, password)
    except (ValueError, TypeError):  # the second for an empty one
        raise _bad(
            f"The passphrase in {password_file} does not open the key in {path}.",
            "Put the right one, alone, on the file's first line.",
        ) from None


def check_dates(certificate: x509.Certificate, subject: str) -> None:
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if end < datetime.now(UTC):
        raise _bad(f"{subject} expired at {end:%Y-%m-%d %H:%M} UTC.", "Renew it.")
    if start > datetime.now(UTC):
        cause = f"{subject} is not valid before {start:%Y-%m-%d %H:%M} UTC."
        raise _bad(cause, "Wait until then, or correct this host's clock.")


def read_file(path: Path) -> bytes:
    with (
        refusing_os_errors(f"read {path}", "Name a file that the daemon's user can read."),
        path.open("rb") as file,
    ):
        content = file.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise _bad(f"{path} is larger than 1 MiB.", "Name a file with only what the option needs.")
    return content.removeprefix(codecs.BOM_UTF8)


def _bad(cause: str, remedy: str) -> Refusal:
    return Refusal(Reason.INVALID_ARGUMENT, cause, remedy)
