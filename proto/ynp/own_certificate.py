"""Reads the certificate by which a client is admitted, and explains a daemon's refusal of it."""

import os
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ynp import pem
from ynp.errors import InvalidArgument, Unauthenticated

_NAME_THE_FILES = (
    "Set YNP_CERTIFICATE to a file from `ynp certs client`, and YNP_KEY only if its key is apart."
)
_ISSUE = "Issue one with `ynp certs client`"
_OTHER_AUTHORITY = (
    "it is not from an authority in the daemon's ssl_client_ca",
    f"{_ISSUE} from that authority, or unset YNP_CERTIFICATE and use a token.",
)

# By the TLS alert that OpenSSL sends for each fault: x509table in its ssl/statem/statem_lib.c.
_REFUSALS = {
    "CERTIFICATE_EXPIRED": ("it, or its authority, has expired", f"{_ISSUE} and --renew."),
    "UNKNOWN_CA": _OTHER_AUTHORITY,
    "DECRYPT_ERROR": _OTHER_AUTHORITY,
    "UNSUPPORTED_CERTIFICATE": (
        "it is a host's or an authority's, not a client's",
        f"{_ISSUE}.",
    ),
    "BAD_CERTIFICATE": (
        "it is not valid yet, or is too weak",
        "Check the clocks of the daemon's host and the issuer's. The daemon's audit.log says more.",
    ),
}


@dataclass(frozen=True, slots=True)
class OwnCertificate:
    chain: bytes  # PEM, leaf first
    key: bytes = field(repr=False)
    origin: str  # for messages

    @classmethod
    def read(cls, path: str | os.PathLike[str], key_path: str | os.PathLike[str] = "") -> Self:
        """With no `key_path`, the key is in the certificate's file."""
        chain = pem.certificates(Path(path).expanduser(), _NAME_THE_FILES)
        return cls(chain, _read_key(Path(key_path or path).expanduser()), os.fspath(path))

    def load_into(self, context: ssl.SSLContext) -> None:
        try:
            pem.load_identity(context, self.key, self.chain)
        except ssl.SSLError as error:
            if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                cause = f"The key does not belong to the first certificate in {self.origin}."
            else:
                cause = f"The certificate {self.origin} is damaged, or too weak."
            raise InvalidArgument(cause, _NAME_THE_FILES) from error

    def refusal(self, error: OSError, address: str) -> Unauthenticated | None:
        """What the failure of a handshake means, if it is about this certificate."""
        alert = str(getattr(error, "reason", "")).partition("_ALERT_")[2]
        if alert not in _REFUSALS:
            return None
        why, remedy = _REFUSALS[alert]
        cause = f"The daemon at {address} refuses the certificate {self.origin}: {why}."
        return Unauthenticated(cause, remedy)


def _read_key(path: Path) -> bytes:
    """gRPC would report a key that it cannot use as a daemon that does not answer."""
    # Here, to keep them out of the start of a client with a token.
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    from ynp import keys

    key: object = None
    try:
        with suppress(UnsupportedAlgorithm):
            key = serialization.load_pem_private_key(pem.read(path, _NAME_THE_FILES), None)
    except TypeError:  # how cryptography says that it is encrypted
        remedy = "Decrypt it with `openssl pkey`, into a file that only you can read."
        raise InvalidArgument(f"The key in {path} is encrypted.", remedy) from None
    except ValueError:
        cause = f"{path} holds no private key in PEM form, or a damaged one."
        raise InvalidArgument(cause, _NAME_THE_FILES) from None
    if not keys.is_usable(key):
        cause = f"The key in {path} is too weak, or of a kind that gRPC cannot use."
        raise InvalidArgument(cause, keys.USE_ANOTHER)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
