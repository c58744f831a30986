"""Keeps the operator's and the viewer's token, and tells whose a presented one is."""

import codecs
import hashlib
import hmac
import os
import re
import secrets
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from ynpd.server.roles import Caller, Role
from ynpd.server.state_files import keep
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors

_CALLERS = (Caller("operator.token", Role.OPERATOR), Caller("viewer.token", Role.VIEWER))
_TOKEN = re.compile(rb"[!-~]{16,1024}")
_MAKE_ANEW = "Delete the file, and the daemon will make a new token."


class Tokens:
    def __init__(self, tokens: Mapping[Caller, str]) -> None:
        self._tokens = tokens

    @classmethod
    def kept_in(cls, state_dir: Path) -> Self:
        """Read the tokens, and make those that are missing."""
        tokens = {caller: _load(state_dir / caller.name) for caller in _CALLERS}
        if len(set(tokens.values())) < len(tokens):
            cause = f"{state_dir / 'viewer.token'} holds the operator's token."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, _MAKE_ANEW)
        return cls(tokens)

    def bearer(self, authorization: str) -> Caller:
        """Whose token an `authorization` header holds."""
        scheme, _, presented = authorization.partition(" ")
        for caller, token in self._tokens.items():
            # Digests, so that the time taken does not tell even the token's length.
            same = hmac.compare_digest(_digest(presented.strip()), _digest(token))
            if same and scheme.lower() == "bearer":
                return caller
        raise Refusal(
            Reason.UNAUTHENTICATED,
            "The daemon does not know this token."
            if authorization
            else "The daemon needs a token, and none was sent.",
            "Set YNP_TOKEN to the content of operator.token or viewer.token "
            "in the daemon's state directory, or use a certificate if it has ssl_client_ca.",
        )

    def redact(self, text: str) -> str:
        for token in self._tokens.values():
            text = text.replace(token, "<token>")
        return text


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def _load(path: Path) -> str:
    if not os.path.lexists(path):
        keep(path, f"{secrets.token_hex(32)}\n".encode())
    with refusing_os_errors(f"read {path}", _MAKE_ANEW):
        token = path.read_bytes().removeprefix(codecs.BOM_UTF8).strip()
    if not _TOKEN.fullmatch(token):
        cause = f"{path} must hold one word of 16 to 1024 printable ASCII characters."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, _MAKE_ANEW)
    with refusing_os_errors(f"make {path} private", "Give it to the daemon's user."):
        if stat.S_IMODE(path.stat().st_mode) & 0o077:  # as an editor may leave it
            path.chmod(0o600)
    return token.decode()
