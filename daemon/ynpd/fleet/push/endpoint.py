"""Offers one push to a server over HTTP, within a deadline, and says what came of it."""

import asyncio
import logging
import os
import ssl
import time
from base64 import b64encode
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from pathlib import Path

import httpx

from ynpd.fleet.push.access import read_headers
from ynpd.fleet.push.dialects import VERSION, Dialect
from ynpd.fleet.push.spool import Push
from ynpd.server.options.syntax import OptionError

DEADLINE_SECONDS = 30.0

# These are about the server, the way to it or the credentials, and any push would get the same.
_PASSING = frozenset((*range(300, 400), 401, 403, 404, 407, 429, *range(502, 600)))
_MAX_REPLY_BYTES = 64 << 10
_MAX_QUOTED = 200


class Verdict(Enum):
    TAKEN = auto()
    LATER = auto()
    DOUBTFUL = auto()  # worth a few more tries
    REJECTED = auto()


@dataclass(frozen=True, slots=True)
class Answer:
    verdict: Verdict
    why: str = ""
    wait_seconds: float = 0.0  # as the server asks


class Endpoint:
    def __init__(
        self, dialect: Dialect, url: str, headers_file: Path | None, trust: ssl.SSLContext
    ) -> None:
        try:
            base = httpx.URL(url)
        except (httpx.InvalidURL, UnicodeError):
            cause = f"The host in {dialect.name}_url is not valid."
            raise OptionError(cause, "Use a name or an IP address.") from None
        self.dialect = dialect
        basic = b64encode(f"{base.username}:{base.password}".encode()).decode()
        self._secrets = (basic, base.password) if base.userinfo else ()
        path = base.raw_path.decode().rstrip("/").removesuffix(dialect.path) + dialect.path
        self.url = base.copy_with(userinfo=b"", raw_path=path.encode())  # fit for the log
        self._headers = read_headers(headers_file)
        # A pipe can be read only once.
        self._headers_file = headers_file if headers_file and headers_file.is_file() else None
        logging.getLogger("httpx").setLevel(logging.WARNING)  # or it logs each request
        self._client = httpx.AsyncClient(
            auth=(base.username, base.password) if base.userinfo else None,
            headers={"User-Agent": f"ynpd/{VERSION}", "Accept-Encoding": "identity"},
            verify=trust,
            timeout=None,  # its limits are for each read, which a trickle never reaches
            follow_redirects=False,
            trust_env=False,
        )

    async def offer(self, push: Push) -> Answer:
        try:
            if self._headers_file:
                self._headers = read_headers(self._headers_file)
        except OptionError as error:  # it may be being replaced
            answer = await self._post(push)
            return replace(answer, why=f"{answer.why} (with the last good headers: {error.cause})")
        return await self._post(push)

    async def close(self) -> None:
        await self._client.aclose()

    async def _post(self, push: Push) -> Answer:
        url = self.url.copy_with(query=push.query.encode() or None)
        headers = {**self.dialect.headers, **self._headers}
        reply = bytearray()
        try:
            async with (
                asyncio.timeout(DEADLINE_SECONDS),
                self._client.stream("POST", url, content=push.body, headers=headers) as response,
            ):
                async for part in response.aiter_raw():
                    reply += part
                    if len(reply) > _MAX_REPLY_BYTES:
                        break
        except TimeoutError:
            return Answer(Verdict.LATER, f"no answer in {DEADLINE_SECONDS:g} s")
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            return Answer(Verdict.LATER, self._quoted(_describe(error)))
        return self._judge(response, bytes(reply))

    def _judge(self, response: httpx.Response, reply: bytes) -> Answer:
        status = response.status_code
        if response.is_success:
            objection = self._quoted(self.dialect.objection(reply))
            return Answer(Verdict.REJECTED if objection else Verdict.TAKEN, objection)
        why = f"HTTP {status} {self._quoted(reply.decode(errors='ignore'))}".strip()
        if response.is_redirect:
            why = f"HTTP {status}, and no redirect is followed"
        if status in _PASSING or status in self.dialect.doubtful:
            verdict = Verdict.LATER if status in _PASSING else Verdict.DOUBTFUL
            return Answer(verdict, why, _seconds(response.headers.get("Retry-After", "")))
        return Answer(Verdict.REJECTED, why)

    def _quoted(self, text: str) -> str:
        """A server's words as part of one line, without the credentials that it may repeat."""
        for secret in *self._secrets, *(value.split()[-1] for value in self._headers.values()):
            text = text.replace(secret, "***") if len(secret) > 3 else text
        printable = (each if each.isprintable() else " " for each in text[:_MAX_QUOTED])
        return " ".join("".join(printable).split())


def _describe(error: BaseException) -> str:
    """Beneath httpx's "All connection attempts failed" is the system's reason."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLError):  # its errno is not the system's
            break
        if isinstance(cause, OSError) and cause.errno and cause.errno > 0:
            return os.strerror(cause.errno)
        if isinstance(cause, BaseExceptionGroup):  # one for each of the host's addresses
            cause = cause.exceptions[0]
        else:
            cause = cause.__cause__ or cause.__context__
    return str(error) or type(error).__name__


def _seconds(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return 0
