"""A client's side of a broker: finds daemons by name, and opens tunnels to them."""

import asyncio
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ynp.broker import wire
from ynp.broker.link import Link, Refused, describe
from ynp.broker.tunnel import Tunnel
from ynp.broker.tunnels import Tunnels
from ynp.broker.urls import Broker
from ynp.errors import Error, LimitExceeded, Unauthenticated, Unavailable, WrongState

_CALL_SECONDS = 0.5  # between the repeats of a roll call
_QUIET_CALLS = 3  # a list is complete once this many calls in a row have added nothing
_MAX_CALLS = 30
_MAX_ANSWERS = 100_000
_ABSENT_CALLS = 6  # longer than a daemon takes to come back to a restarted broker
_RIVAL_CALLS = 6
_OUTAGE_SECONDS = 15.0


@dataclass
class _RollCall:
    id: str = field(default_factory=wire.new_id)
    answers: dict[str, wire.Here] = field(default_factory=dict)  # by inbox
    undelivered: int = 0
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Caller:
    def __init__(self, broker: Broker, token: str) -> None:
        self._broker, self._has_token = broker, bool(token)
        self.link = Link(broker, token, "ynp", self, ())
        self._tunnels = Tunnels(self.link)
        self._calls: dict[str, _RollCall] = {}
        self._changed = asyncio.Event()
        self._failure: Exception | None = None
        self._was_up = False

    async def names(self) -> list[str]:
        with self._roll_call() as call:
            quiet = 0
            for _ in range(_MAX_CALLS):
                known = len(call.answers)
                await self._repeat(call, wire.EVERYONE)
                await asyncio.sleep(_CALL_SECONDS)
                quiet = quiet + 1 if len(call.answers) == known and self.link.up else 0
                if quiet == _QUIET_CALLS:
                    break
            return sorted({here.name for here in call.answers.values()})

    async def find(self, name: str) -> str:
        """The inbox of the one daemon with this name."""
        with self._roll_call() as call:
            calls_left = _MAX_CALLS
            while calls_left and call.undelivered < _ABSENT_CALLS and len(call.answers) < 2:
                calls_left -= 1
                call.news.clear()
                await self._repeat(call, wire.name_subject(name))
                with suppress(TimeoutError):
                    await asyncio.wait_for(call.news.wait(), _CALL_SECONDS)
                if any(here.contested for here in call.answers.values()):
                    calls_left = min(calls_left, _RIVAL_CALLS)  # the rival may have left since
                elif call.answers:
                    break
            return self._only_one(name, call)

    def tunnel(self, inbox: str) -> Tunnel:
        return self._tunnels.add(f"{inbox}.{wire.new_id()}", opening=True)

    async def finish(self) -> None:
        self._tunnels.abort()
        await self.link.finish()

    def connected(self, node: str) -> None:
        self._was_up, self._failure = True, None
        self._changed.set()
        self._tunnels.reconnected()

    def disconnected(self, failure: Exception) -> None:
        self._failure = failure
        self._changed.set()

    def message(self, subject: str, reply: str, data: bytes) -> None:
        if segment := wire.Segment.unpack(data):
            self._tunnels.receive(reply, segment)
        elif (call := self._calls.get(wire.id_of(subject))) and (here := wire.Here.unpack(data)):
            inbox = wire.inbox_of(reply)
            if inbox not in call.answers and len(call.answers) < _MAX_ANSWERS:
                call.answers[inbox] = here
                call.news.set()

    def undelivered(self, conversation: str) -> None:
        self._tunnels.undelivered(conversation)
        if call := self._calls.get(conversation):
            call.undelivered += 1

    @contextmanager
    def _roll_call(self) -> Iterator[_RollCall]:
        call = _RollCall()
        self._calls[call.id] = call
        try:
            yield call
        finally:
            del self._calls[call.id]

    async def _repeat(self, call: _RollCall, subject: str) -> None:
        """A broker that has worked is given time to come back. One that never has is not."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_OUTAGE_SECONDS if self._was_up else None):
                while not self.link.up and (self._was_up or not self._failure):
                    self._changed.clear()
                    await self._changed.wait()
        if not self.link.up:
            raise self._unreachable()
        self.link.send(subject, call.id, b"")

    def _unreachable(self) -> Error:
        if isinstance(self._failure, Refused):
            problem = "refuses this token" if self._has_token else "needs a token"
            return Unauthenticated(
                f"The broker at {self._broker} {problem}.",
                "Set YNP_BROKER_TOKEN to the broker's token, which is not the daemon's.",
            )
        return Unavailable(
            f"Cannot reach the broker at {self._broker}: "
            f"{describe(self._failure or TimeoutError())}.",
            "Set SSL_CERT_FILE to the certificate of the authority that signed it."
            if isinstance(self._failure, ssl.SSLCertVerificationError)
            else "Check that nats-server runs there, or correct the address.",
        )

    def _only_one(self, name: str, call: _RollCall) -> str:
        where = f"the broker at {self._broker}"
        if len(call.answers) > 1:
            raise WrongState(
                f"More than one daemon has the name {name} on {where}.",
                "Give each its own with broker_name=. Their logs say which they are.",
            )
        for inbox, here in call.answers.items():
            if here.full:
                raise LimitExceeded(
                    f"The daemon {name} takes no more connections through {where}.",
                    "Close other clients of it, and try again.",
                )
            return inbox
        if call.undelivered >= _ABSENT_CALLS:
            raise Unavailable(
                f"No daemon named {name} is on {where}.",
                "`ynp hosts` lists the names. A daemon's log says why it is not among them.",
            )
        raise Unavailable(
            f"The daemon {name} does not answer on {where}.",
            "Check that ynpd is not stopped or overloaded, and that its network is up.",
        )
