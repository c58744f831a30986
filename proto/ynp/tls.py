"""Checks a daemon's certificate, and lets the token travel only behind that check."""

import os
import re
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import grpc

from ynp.errors import InvalidArgument, Unavailable, UntrustedCertificate

_TOKEN = re.compile(r"[!-~]{0,1024}")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_MAX_CA_BYTES = 4 << 20
_NAME_THE_FILE = (
    "Set YNP_CA to a copy of certificate.pem from the daemon's state directory, "
    "or to the certificate of the authority that signed it."
)

# X509_V_ERR_* in OpenSSL's x509_vfy.h.
_OUT_OF_DATE = (9, 10)
_WRONG_NAME = (62, 64)


@dataclass(frozen=True, slots=True)
class Trust:
    """The certificates that vouch for a daemon."""

    pem: bytes
    origin: str  # for messages

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a PEM file, or with no path the system's authorities."""
        if not path:
            system = ssl.get_default_verify_paths().cafile
            return cls(_certificates(Path(system)) if system else b"", "this system's authorities")
        return cls(_certificates(Path(path).expanduser()), os.fspath(path))


def credentials(trust: Trust, token: str) -> grpc.ChannelCredentials:
    """gRPC sends call credentials over a verified TLS connection only."""
    token = token.removeprefix("\ufeff").strip()
    if not _TOKEN.fullmatch(token):
        raise InvalidArgument(
            "The token is too long, or holds a space or a character that is not printable ASCII.",
            "Set YNP_TOKEN to the content of the daemon's operator.token or viewer.token.",
        )
    channel = grpc.ssl_channel_credentials(trust.pem)
    if not token:
        return channel
    return grpc.composite_channel_credentials(channel, grpc.access_token_call_credentials(token))


def probe(host: str, port: int, trust: Trust, timeout: float) -> str:
    """Shake hands and hang up. Return the IP address that answered."""
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    context = _context(trust)
    try:
        plain = socket.create_connection((host, port), timeout)
    except (socket.gaierror, UnicodeError) as error:
        raise Unavailable(f"Cannot find the host {host}.", "Correct the address.") from error
    except OSError as error:
        raise Unavailable(
            f"No daemon listens at {address}: {error.strerror or error}.",
            "Start ynpd, or correct the address. Other hosts can reach it only with listen=.",
        ) from error
    try:
        with plain, context.wrap_socket(plain, server_hostname=host) as secure:
            return socket.getnameinfo(secure.getpeername(), socket.NI_NUMERICHOST)[0]
    except ssl.SSLCertVerificationError as error:
        raise _distrust(error, host, address, trust) from error
    except OSError as error:
        raise Unavailable(
            f"The server at {address} did not complete a TLS handshake.",
            "Check that it is ynpd, and that it is not stopped or out of connections.",
        ) from error


def _certificates(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            found = _CERTIFICATE.findall(file.read(_MAX_CA_BYTES))
    except OSError as error:
        cause = f"Cannot read the certificate {path}: {error.strerror}."
        raise InvalidArgument(cause, _NAME_THE_FILE) from error
    if not found:
        raise InvalidArgument(f"{path} holds no certificate in PEM form.", _NAME_THE_FILE)
    return b"\n".join(found) + b"\n"


def _context(trust: Trust) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as gRPC: any of them may be the anchor
    context.set_alpn_protocols(["h2"])
    if trust.pem:
        try:
            context.load_verify_locations(cadata=trust.pem.decode())
        except ssl.SSLError as error:
            cause = f"A certificate in {trust.origin} is damaged."
            raise InvalidArgument(cause, _NAME_THE_FILE) from error
    return context


def _distrust(
    error: ssl.SSLCertVerificationError, host: str, address: str, trust: Trust
) -> UntrustedCertificate:
    subject = f"The certificate of the daemon at {address}"
    if error.verify_code in _WRONG_NAME:
        return UntrustedCertificate(
            f"{subject} is not for the name {host}.",
            "Connect by a name that it holds; the daemon lists them when it starts.",
        )
    if error.verify_code in _OUT_OF_DATE:
        return UntrustedCertificate(
            f"{subject} is out of date: {error.verify_message}.",
            "Renew it and restart the daemon, or correct this host's clock.",
        )
    return UntrustedCertificate(
        f"{subject} is not vouched for by {trust.origin}: {error.verify_message}.", _NAME_THE_FILE
    )
