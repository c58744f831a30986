"""Takes the metrics' port when the daemon starts, and serves it until the sessions end."""

import errno
import os
import socket
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from ipaddress import ip_address

from ynpd.fleet.metrics.page import Page
from ynpd.fleet.metrics.replies import PATH, Responder
from ynpd.fleet.metrics.serving import Server
from ynpd.server.options import OptionError
from ynpd.server.outlet import Context, Outlet
from ynpd.server.settings import DaemonSettings
from ynpd.server.tcp import join, listening_socket, local_addresses
from ynpd.sessions.errors import Reason, Refusal

_TRIES_FOR_ANY_PORT = 8  # one that is free on the first address may be taken on the second


class MetricsOutlet(Outlet):
    def __init__(self, settings: DaemonSettings) -> None:
        if not (settings.metrics_token or _is_loopback(settings.metrics_listen)):
            cause = f"metrics_listen={settings.metrics_listen} is given without metrics_token."
            raise OptionError(cause, "Add metrics_token=, or keep the metrics on localhost.")
        self._held = ExitStack()

    def open(self, context: Context) -> Iterable[str]:
        settings = context.settings
        hosts = _addresses(settings.metrics_listen)
        self._listeners = _listen(hosts, settings.metrics_port or 0)
        for listener in self._listeners:
            self._held.enter_context(listener)
        self._responder = Responder(Page(context).get, settings.metrics_token)
        port = self._listeners[0].getsockname()[1]
        return [f"metrics at http://{join(host, port)}{PATH}" for host in hosts]

    def start(self) -> None:
        self._held.callback(Server(self._listeners, self._responder.reply).stop)

    def finish(self) -> None:
        self._held.close()  # or a scrape would show a daemon that is up with no sessions

    def close(self) -> None:
        self._held.close()


def _is_loopback(listen: str) -> bool:
    return listen == "localhost" or (listen != "all" and ip_address(listen).is_loopback)


def _addresses(listen: str) -> tuple[str, ...]:
    try:
        return local_addresses(listen)
    except Refusal as refusal:
        remedy = "Name an address of this host with metrics_listen=."
        raise Refusal(refusal.reason, refusal.cause, remedy) from refusal


def _listen(hosts: Sequence[str], port: int) -> list[socket.socket]:
    for _ in range(1 if port else _TRIES_FOR_ANY_PORT):
        try:
            return _bind(hosts, port)
        except OSError as error:
            number = error.errno or errno.EINVAL
    why = "it is taken" if number == errno.EADDRINUSE else os.strerror(number)
    cause = f"Cannot serve metrics on port {port} of {' and '.join(hosts)}: {why}."
    raise Refusal(Reason.WRONG_STATE, cause, "Choose another port with metrics_port=.")


def _bind(hosts: Sequence[str], port: int) -> list[socket.socket]:
    listeners = []
    with ExitStack() as unless_all:
        for host in hosts:
            listeners.append(unless_all.enter_context(listening_socket(host, port)))
            listeners[-1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            port = listeners[-1].getsockname()[1]
        unless_all.pop_all()
    return listeners
