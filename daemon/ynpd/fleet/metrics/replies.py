"""Decides what an HTTP request gets."""

import io
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from http.client import HTTPException, parse_headers

from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, gzip_accepted

PATH = "/metrics"
MAX_REQUEST_BYTES = 8192

_REQUEST_LINE = re.compile(rb"([A-Z]+) ([^\s?]+)\S* HTTP/1\.[01]\r?\n")
# A web page can have its own name resolve to loopback. It cannot do that with these.
_NO_FOREIGN_NAME = re.compile(r"(localhost|[0-9.]+|\[[0-9a-f:.]+\])(:[0-9]+)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Reply:
    head: bytes
    body: bytes


@dataclass(frozen=True, slots=True)
class Responder:
    page: Callable[[bool], bytes]  # True asks for gzip
    token: str | None  # None only on loopback

    def reply(self, request: bytes) -> Reply:
        if len(request) > MAX_REQUEST_BYTES:
            cause = f"The request is longer than {MAX_REQUEST_BYTES} bytes."
            return failure(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, cause)
        if not (line := _REQUEST_LINE.match(request)):
            return failure(HTTPStatus.BAD_REQUEST, "This port speaks plain HTTP/1.")
        try:
            headers = parse_headers(io.BytesIO(request[line.end() :]))
        except HTTPException:
            cause = "The request has too many headers."
            return failure(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, cause)
        reply = self._refusal(line[1], line[2], headers) or self._metrics(headers)
        return Reply(reply.head, b"") if line[1] == b"HEAD" else reply

    def _refusal(self, method: bytes, path: bytes, headers: Message) -> Reply | None:
        if self.token:
            scheme, _, given = headers.get("Authorization", "").partition(" ")
            right = secrets.compare_digest(given.strip().encode(), self.token.encode())
            if not right or scheme.lower() != "bearer":
                cause = "The token is missing or wrong. Send metrics_token as a bearer token."
                return failure(HTTPStatus.UNAUTHORIZED, cause, "WWW-Authenticate: Bearer")
        elif not _NO_FOREIGN_NAME.fullmatch(headers.get("Host", "localhost")):
            cause = "Ask for localhost or an IP address, or give the daemon a metrics_token."
            return failure(HTTPStatus.FORBIDDEN, cause)
        if path != PATH.encode():
            return failure(HTTPStatus.NOT_FOUND, f"The metrics are at {PATH}.")
        if method not in (b"GET", b"HEAD"):
            return failure(HTTPStatus.METHOD_NOT_ALLOWED, "Use GET.", "Allow: GET, HEAD")
        return None

    def _metrics(self, headers: Message) -> Reply:
        packed = gzip_accepted(headers.get("Accept-Encoding", ""))
        encoding = ["Content-Encoding: gzip"] if packed else []
        return _reply(HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, self.page(packed), *encoding)


def failure(status: HTTPStatus, text: str, *headers: str) -> Reply:
    return _reply(status, "text/plain; charset=utf-8", f"{text}\n".encode(), *headers)


def _reply(status: HTTPStatus, content_type: str, body: bytes, *headers: str) -> Reply:
    lines = (
        f"HTTP/1.1 {status.value} {status.phrase}",
        f"Content-Type: {content_type}",
        f"Content-Length: {len(body)}",
        "X-Content-Type-Options: nosniff",
        "Cache-Control: no-store",
        "Connection: close",
        *headers,
    )
    return Reply("\r\n".join((*lines, "", "")).encode(), body)
