"""Runs the relay for as long as the daemon serves."""

from collections.abc import Iterator

from ynp.background_loop import BackgroundLoop
from ynp.broker.urls import Broker
from ynp.errors import Unavailable
from ynpd.fleet.broker.relay import Relay
from ynpd.server.outlet import Context, Figure, Outlet
from ynpd.sessions.errors import Reason, Refusal


class BrokerOutlet(Outlet):
    def __init__(self, url: str, token: str, name: str) -> None:
        self._broker, self._token, self._name = Broker.parse(url), token, name
        self._loop: BackgroundLoop | None = None

    def open(self, context: Context) -> Iterator[str]:
        try:
            self._relay = Relay(self._broker, self._token, self._name, context.secure_socket())
        except Unavailable as error:
            raise Refusal(Reason.WRONG_STATE, error.cause, error.remedy) from error
        yield f"dialling out to be reached at {self._broker}/{self._name}"

    def start(self) -> None:
        self._loop = BackgroundLoop("broker")
        self._running = self._loop.start(self._relay.link.run())

    def figures(self) -> Iterator[Figure]:
        relay = self._relay
        yield Figure("broker_connected", "1 while connected to the broker.", int(relay.link.up))
        yield Figure(
            "broker_name_contested", "1 while another daemon has this name.", int(relay.contested)
        )
        yield Figure("broker_tunnels", "Clients' connections open now.", len(relay.tunnels))
        for name, meaning, value in (
            ("connections", "Connections made to the broker.", relay.connections),
            ("refused_tunnels", "Refusals of a client's connection.", relay.refused_tunnels),
            ("resent_bytes", "Bytes sent again for want of a receipt.", relay.tunnels.resent_bytes),
        ):
            yield Figure(f"broker_{name}", meaning, value, cumulative=True)

    def close(self) -> None:
        if self._loop:
            self._loop.run(self._relay.finish())
            self._loop.stop()
