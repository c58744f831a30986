"""The tunnels on one connection to a broker."""

from ynp.broker import wire
from ynp.broker.link import Link
from ynp.broker.tunnel import SEGMENT, Tunnel
from ynp.broker.wire import Flag, Segment


class Tunnels:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._open: dict[str, tuple[Tunnel, str]] = {}  # by id, with the other end's subject
        self.resent_bytes = 0

    def __len__(self) -> int:
        return len(self._open)

    def __contains__(self, id: str) -> bool:
        return id in self._open

    def add(self, peer: str, *, opening: bool) -> Tunnel:
        """Begin a tunnel to the subject `peer`. It waits to be given a socket."""
        id, most_sent = wire.id_of(peer), 0

        def send(segment: Segment) -> None:
            nonlocal most_sent
            self.resent_bytes += min(len(segment.data), most_sent - segment.offset)
            most_sent = max(most_sent, segment.offset + len(segment.data))
            self._link.send(peer, id, segment.pack())

        def ended() -> None:
            del self._open[id]

        size = max(1, min(SEGMENT, self._link.max_payload - wire.HEADER_BYTES))
        tunnel = Tunnel(send, ended, opening=opening, segment=size)
        self._open[id] = tunnel, peer
        return tunnel

    def receive(self, sender: str, segment: Segment) -> None:
        tunnel, peer = self._open.get(wire.id_of(sender), (None, ""))
        if tunnel and peer == sender:
            tunnel.receive(segment)
        elif Flag.RESET not in segment.flags:
            self._link.send(sender, wire.id_of(sender), Segment(Flag.RESET).pack())

    def undelivered(self, id: str) -> None:
        if id in self._open:
            self._open[id][0].undelivered()

    def reconnected(self) -> None:
        for tunnel in self._all():
            tunnel.reconnected()

    def abort(self) -> None:
        for tunnel in self._all():
            tunnel.abort()

    def _all(self) -> list[Tunnel]:
        return [tunnel for tunnel, _ in self._open.values()]
