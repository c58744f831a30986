"""Reaches daemons through a NATS broker. All but `urls` and `wire` needs the `fleet` extra."""

from contextlib import closing
from typing import TYPE_CHECKING

import ynp
from ynp.broker.urls import Broker, split_address

if TYPE_CHECKING:
    from ynp.broker.leases import Lease

__all__ = ["host_names", "lease"]


def host_names(url: str, token: str | None = None) -> list[str]:
    """The names of the daemons that answer at `nats://HOST:PORT`, sorted.

    `token` is the broker's, by default $YNP_BROKER_TOKEN. Any user of the broker can claim any
    name: only a connection to the daemon checks it.
    """
    broker, name = split_address(url)
    if name:
        raise ynp.InvalidArgument(f"{url} is one daemon's address.", f"Name the broker: {broker}.")
    with closing(lease(broker, token)) as held:
        return held.run(held.caller.names())


def lease(broker: Broker, token: str | None = None) -> "Lease":
    """A share in this process's one connection to the broker. Close it after use."""
    try:
        from ynp.broker.leases import Lease
    except ModuleNotFoundError as error:
        raise ynp.Unavailable(
            f"A broker needs the fleet extra, and its module {error.name} is not installed.",
            "Run pip install '.[fleet]' in ynpd's source folder.",
        ) from error
    return Lease(broker, token)
