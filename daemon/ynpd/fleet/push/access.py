"""Reads the files that give access to a server: its headers, and the authorities to trust."""

import re
import ssl
from pathlib import Path

from ynpd.server.options.files import read_text
from ynpd.server.options.syntax import OptionError, Place
from ynpd.sessions.settings import TextFile

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([!-~][ -~]*)", re.ASCII)
_OURS = ("content-length", "content-type", "content-encoding", "transfer-encoding")


def read_headers(path: Path | None) -> dict[str, str]:
    """No message repeats a line, which may be a secret."""
    headers = {}
    lines = read_text(TextFile.at(path), Place()).split("\n") if path else []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if not (header := _HEADER.fullmatch(line)):
            cause = f"{path}, line {number}: This is not a header."
            raise OptionError(cause, "Write it in ASCII, as in `Authorization: Bearer TOKEN`.")
        if header[1].lower() in _OURS:
            cause = f"{path}, line {number}: The daemon sets {header[1]} itself."
            raise OptionError(cause, "Take this line out.")
        headers[header[1].lower()] = header[2]
    return headers


def trusting(authorities: Path | None) -> ssl.SSLContext:
    if not authorities:
        return ssl.create_default_context()
    text = read_text(TextFile.at(authorities), Place()).encode("ascii", "ignore").decode()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        cause = f"{authorities} holds no certificate in PEM."
        raise OptionError(cause, "Give push_ca the certificate of the server's issuer.") from None
    return context
