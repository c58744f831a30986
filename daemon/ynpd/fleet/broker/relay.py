"""A daemon's side of a broker: answers to its name, and joins tunnels to the TLS socket."""

import asyncio
import logging
from pathlib import Path

from ynp.broker import wire
from ynp.broker.link import Link, Refused, describe
from ynp.broker.tunnel import Tunnel
from ynp.broker.tunnels import Tunnels
from ynp.broker.urls import Broker

_log = logging.getLogger(__name__)

MAX_TUNNELS = 64
_CLAIM_SECONDS = (0.0, 1.0, 5.0)  # after connecting, as a cluster's nodes may still be meeting
_RIVAL_SECONDS = 5.0
_DRAIN_SECONDS = 1.0


class Relay:
    def __init__(self, broker: Broker, token: str, name: str, socket: Path) -> None:
        self._broker, self._name, self._socket = broker, name, socket
        subjects = wire.EVERYONE, wire.name_subject(name)
        self.link = Link(broker, token, f"ynpd {name}", self, subjects)
        self.tunnels = Tunnels(self.link)
        self.connections = 0
        self.refused_tunnels = 0
        self.contested = False
        self._rival_heard = False
        self._complaint = ""
        self._joining: set[asyncio.Task[None]] = set()

    async def finish(self) -> None:
        """The server has closed its sockets: let their last bytes through."""
        deadline = asyncio.get_running_loop().time() + _DRAIN_SECONDS
        while self.tunnels and self.link.up and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.02)
        self.tunnels.abort()
        await self.link.finish()

    def connected(self, node: str) -> None:
        self.connections += 1
        self._complaint = ""
        _log.info("connected to the broker at nats://%s as %s", node, self._name)
        self.tunnels.reconnected()
        for delay in _CLAIM_SECONDS:
            asyncio.get_running_loop().call_later(delay, self._claim)

    def disconnected(self, failure: Exception) -> None:
        if isinstance(failure, Refused):
            complaint = f"The broker at {self._broker} refuses this daemon. Check broker_token."
        else:
            complaint = f"Cannot reach the broker at {self._broker}: {describe(failure)}."
        if complaint != self._complaint:
            self._complaint = complaint
            _log.warning("%s Sessions go on, and the daemon keeps trying.", complaint)

    def message(self, subject: str, reply: str, data: bytes) -> None:
        if wire.inbox_of(reply) == self.link.inbox:
            return
        direct = wire.inbox_of(subject) == self.link.inbox
        if direct and (segment := wire.Segment.unpack(data)):
            if wire.Flag.OPEN in segment.flags and wire.Flag.RESET not in segment.flags:
                self._admit(reply)
            self.tunnels.receive(reply, segment)
            return
        if (here := wire.Here.unpack(data)) and here.name == self._name:
            self._meet_rival()
        elif data:
            return
        if not direct:
            self.link.send(reply, wire.id_of(reply), self._here())

    def undelivered(self, conversation: str) -> None:
        self.tunnels.undelivered(conversation)

    def _here(self) -> bytes:
        return wire.Here(self._name, self.contested, len(self.tunnels) >= MAX_TUNNELS).pack()

    def _admit(self, peer: str) -> None:
        if wire.id_of(peer) in self.tunnels:
            return
        if len(self.tunnels) >= MAX_TUNNELS:
            self.refused_tunnels += 1
            return
        task = asyncio.create_task(self._join(self.tunnels.add(peer, opening=False)))
        self._joining.add(task)
        task.add_done_callback(self._joining.discard)

    async def _join(self, tunnel: Tunnel) -> None:
        loop = asyncio.get_running_loop()
        try:
            await loop.create_unix_connection(lambda: tunnel, str(self._socket))
        except OSError:
            self.refused_tunnels += 1
            tunnel.abort()

    def _claim(self) -> None:
        self.link.send(wire.name_subject(self._name), wire.new_id(), self._here())

    def _meet_rival(self) -> None:
        self._rival_heard = True
        if not self.contested:
            self.contested = True
            _log.warning(
                "Another daemon has the name %s on the broker, so clients reach neither."
                " Give each its own with broker_name=.",
                self._name,
            )
            self._check_rival()

    def _check_rival(self) -> None:
        self.contested, self._rival_heard = self._rival_heard, False
        if self.contested:
            asyncio.get_running_loop().call_later(_RIVAL_SECONDS / 2, self._claim)
            asyncio.get_running_loop().call_later(_RIVAL_SECONDS, self._check_rival)
        else:
            _log.info("No other daemon answers to the name %s any more.", self._name)
