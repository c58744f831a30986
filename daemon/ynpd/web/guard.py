"""Admits only the user's own page, and tells the browser what that page may do."""

import re
import secrets
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import ynp
from ynpd.web.failures import failure
from ynpd.web.peers import is_own

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; worker-src 'none'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Any port, because `ssh -L` may change it. Only a foreign name can be rebound to this address.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_REMEDY = "Open the whole URL that `ynp ui` printed. It is new each time."


def _secret() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True)
class Keys:
    """Each is the first part of a path. A cookie would go to every other port of this host too."""

    token: str = field(default_factory=_secret)
    # For the browser's command line, which other users can read. It leads only us to the token.
    ticket: str = field(default_factory=_secret)


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        home = f"/{self._keys.token}"
        await self._choose(scope, home)({**scope, "root_path": home}, receive, send_with_headers)

    def _choose(self, scope: Scope, home: str) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return failure(ynp.Forbidden("This page is served only as 127.0.0.1.", _REMEDY))
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return failure(ynp.Forbidden("This request comes from another site.", _REMEDY))
        if scope["path"] == "/favicon.ico":  # browsers ask by themselves
            return Response(status_code=204)
        key, slash, _ = scope["path"].removeprefix("/").partition("/")
        if _same(key, self._keys.token):
            return self._app if slash else RedirectResponse(f"{home}/")
        if _same(key, self._keys.ticket) and is_own(scope["client"], scope["server"]):
            return RedirectResponse(f"{home}/")
        return failure(ynp.Unauthenticated("The token in the URL is missing or wrong.", _REMEDY))


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
