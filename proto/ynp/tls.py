"""Checks a daemon's certificate, and lets the token travel only behind that check."""

import os
import re
import socket
import ssl
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import grpc

from ynp import pem
from ynp.broker.urls import is_brokered
from ynp.errors import InvalidArgument, Unavailable, UntrustedCertificate
from ynp.own_certificate import OwnCertificate

_TOKEN = re.compile(r"[!-~]{0,1024}")
_NAME_THE_FILE = (
    "Set YNP_CA to a copy of certificate.pem from the daemon's state directory, "
    "or to the certificate of the authority that signed it."
)

# X509_V_ERR_* in OpenSSL's x509_vfy.h.
_OUT_OF_DATE = (9, 10)
_WRONG_PURPOSE = 26
_WRONG_NAME = (62, 64)


# With this and an empty SETTINGS frame a client begins HTTP/2 (RFC 9113, section 3.4).
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes.fromhex("000000 04 00 00000000")

_Path = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Trust:
    """The certificates that vouch for a daemon, and the one that vouches for this client."""

    pem: bytes
    origin: str  # for messages
    own: OwnCertificate | None = None

    @classmethod
    def read(
        cls, ca: _Path | None, certificate: _Path | None = None, key: _Path | None = None
    ) -> Self:
        """Read PEM files: by default $YNP_CA or the system's, $YNP_CERTIFICATE and $YNP_KEY."""
        if not certificate:
            certificate, key = _variable("YNP_CERTIFICATE"), key or _variable("YNP_KEY")
        own = OwnCertificate.read(certificate, key or "") if certificate else None
        if ca := ca or _variable("YNP_CA"):
            return cls(pem.certificates(Path(ca).expanduser(), _NAME_THE_FILE), os.fspath(ca), own)
        system = ssl.get_default_verify_paths().cafile
        found = pem.certificates(Path(system), _NAME_THE_FILE) if system else b""
        return cls(found, "this system's authorities", own)

    @property
    def is_of_one_daemon(self) -> bool:
        """It is a single certificate, and no authority's: only who has that key can be reached."""
        held = _context(self).cert_store_stats()
        return (held["x509"], held["x509_ca"]) == (1, 0)


def credentials(trust: Trust, token: str) -> grpc.ChannelCredentials:
    """gRPC sends call credentials over a verified TLS connection only."""
    token = token.removeprefix("\ufeff").strip()
    if not _TOKEN.fullmatch(token):
        raise InvalidArgument(
            "The token is too long, or holds a space or a character that is not printable ASCII.",
            "Set YNP_TOKEN to the content of the daemon's operator.token or viewer.token.",
        )
    own = (trust.own.key, trust.own.chain) if trust.own else (None, None)
    channel = grpc.ssl_channel_credentials(trust.pem, *own)
    if not token:
        return channel
    return grpc.composite_channel_credentials(channel, grpc.access_token_call_credentials(token))


def probe(host: str, port: int, trust: Trust, timeout: float) -> tuple[str, Trust]:
    """Return the IP address that answered, and what `shake_hands` does."""
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    _context(trust)  # a fault in our own files comes first
    try:
        plain = socket.create_connection((host, port), timeout)
        reached = socket.getnameinfo(plain.getpeername(), socket.NI_NUMERICHOST)[0]
    except (socket.gaierror, UnicodeError) as error:
        raise Unavailable(f"Cannot find the host {host}.", "Correct the address.") from error
    except OSError as error:
        raise Unavailable(
            f"No daemon listens at {address}: {error.strerror or error}.",
            "Start ynpd, or correct the address. Other hosts can reach it only with listen=.",
        ) from error
    return reached, shake_hands(plain, host, address, trust)


def shake_hands(plain: socket.socket, name: str, address: str, trust: Trust) -> Trust:
    """Check both ends' certificates over a connected socket, and close it.

    Return the trust to give gRPC: the authorities, and this daemon's own certificate. gRPC lets
    whatever it trusts sign for any name, so other hosts' certificates in a bundle must stay out.
    """
    context = _context(trust)
    try:
        with plain, context.wrap_socket(plain, server_hostname=name) as secure:
            anchors = [secure.getpeercert(True) or b"", *context.get_ca_certs(True)]
            if trust.own:  # in TLS 1.3 the verdict on it comes after our part of the handshake
                with suppress(ConnectionError, ssl.SSLEOFError):
                    secure.sendall(_PREFACE)
                secure.recv(1)
    except ssl.SSLCertVerificationError as error:
        raise _distrust(error, name, address, trust) from error
    except OSError as error:
        if trust.own and (refusal := trust.own.refusal(error, address)):
            raise refusal from error
        raise Unavailable(
            f"The server at {address} did not complete a TLS handshake.",
            "Check that it is ynpd, and that it is not stopped or out of connections.",
        ) from error
    return replace(trust, pem="".join(map(ssl.DER_cert_to_PEM_cert, anchors)).encode())


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


@lru_cache(maxsize=4)  # a bundle of many hosts' certificates is slow to load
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
    if trust.own:
        trust.own.load_into(context)
    return context


def _distrust(
    error: ssl.SSLCertVerificationError, host: str, address: str, trust: Trust
) -> UntrustedCertificate:
    subject = f"The certificate of the daemon at {address}"
    if error.verify_code in _WRONG_NAME:
        return UntrustedCertificate(
            f"{subject} is not for the name {host}.",
            "Give it that name's file from `ynp certs host`, or correct its broker_name."
            if is_brokered(address)
            else "Connect by a name that it holds; the daemon lists them when it starts.",
        )
    if error.verify_code == _WRONG_PURPOSE:
        return UntrustedCertificate(
            f"{subject} is not a server's.",
            "Give it one from `ynp certs host` with ssl_certificate=, and restart it.",
        )
    if error.verify_code in _OUT_OF_DATE:
        return UntrustedCertificate(
            f"{subject} is out of date: {error.verify_message}.",
            "Renew it and restart the daemon, or correct this host's clock.",
        )
    return UntrustedCertificate(
        f"{subject} is not vouched for by {trust.origin}: {error.verify_message}.", _NAME_THE_FILE
    )
