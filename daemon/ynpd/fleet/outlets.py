"""Chooses the outlets that the options ask for, and imports only those."""

from collections.abc import Iterator

from ynpd.server.outlet import Outlet
from ynpd.server.settings import DaemonSettings
from ynpd.sessions.errors import Reason, Refusal


def outlets_for(settings: DaemonSettings) -> list[Outlet]:
    try:
        return list(_chosen(settings))
    except ModuleNotFoundError as error:
        raise Refusal(
            Reason.WRONG_STATE,
            f"The options need the fleet extra, and its module {error.name} is not installed.",
            "Run pip install '.[fleet]' in ynpd's source folder.",
        ) from error


def _chosen(settings: DaemonSettings) -> Iterator[Outlet]:
    if settings.metrics_port is not None:
        from ynpd.fleet.metrics.outlet import MetricsOutlet

        yield MetricsOutlet(settings)
    if settings.broker_url and settings.broker_name:
        from ynpd.fleet.broker.outlet import BrokerOutlet

        yield BrokerOutlet(settings.broker_url, settings.broker_token or "", settings.broker_name)
    if settings.pyroscope_url or settings.otlp_url:
        from ynpd.fleet.push.pusher import Pusher

        yield Pusher(settings)
