"""Reads PEM files, and hands their content to OpenSSL."""

import codecs
import os
import re
import ssl
from pathlib import Path

from ynp.errors import InvalidArgument

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_MAX_MIB = 16


def read(path: Path, remedy: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read((_MAX_MIB << 20) + 1)
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.", remedy) from error
    if len(content) > _MAX_MIB << 20:
        raise InvalidArgument(f"{path} is larger than {_MAX_MIB} MiB.", remedy)
    return content.removeprefix(codecs.BOM_UTF8)


def certificates(path: Path, remedy: str) -> bytes:
    """The file's certificates, without whatever stands between them."""
    found = _CERTIFICATE.findall(read(path, remedy))
    if not found:
        raise InvalidArgument(f"{path} holds no certificate in PEM form.", remedy)
    return b"\n".join(found) + b"\n"


def load_identity(context: ssl.SSLContext, key: bytes, chain: bytes) -> None:
    """The ssl module reads a key from a path only, and this one must not reach a disk."""
    with os.fdopen(os.memfd_create("identity"), "wb") as file:
        file.write(key + chain)
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", password="")
