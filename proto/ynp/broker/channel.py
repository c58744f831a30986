"""Opens a gRPC channel to a daemon behind a broker, with TLS from end to end."""

import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import grpc

from ynp import tls
from ynp.broker import lease
from ynp.broker.urls import split_address
from ynp.errors import InvalidArgument

_HANDSHAKE_SECONDS = 20
_OPTIONS = (
    ("grpc.min_reconnect_backoff_ms", _HANDSHAKE_SECONDS * 1000),  # the time for one attempt
    ("grpc.max_reconnect_backoff_ms", 2000),
)


def open_channel(address: str, trust: tls.Trust, token: str) -> grpc.Channel:
    broker, name = split_address(address)
    if not name:
        raise InvalidArgument(
            f"{broker} is a broker, and the address names no daemon on it.",
            f"Write {broker}/NAME, with a name that `ynp hosts` lists.",
        )
    with ExitStack() as stack:
        entrance = stack.enter_context(closing(lease(broker))).entrance(name)
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(f"\0{entrance}")
            probe.settimeout(_HANDSHAKE_SECONDS)
            trust = tls.shake_hands(probe, name, f"{broker}/{name}", trust)
        credentials = tls.credentials(trust, token)
        names = ("grpc.ssl_target_name_override", name), ("grpc.default_authority", name)
        channel = grpc.secure_channel(f"unix-abstract:{entrance}", credentials, names + _OPTIONS)
        stack.callback(channel.close)
        return _Tunnelled(channel, stack.pop_all().close)


class _Tunnelled(grpc.Channel):
    """Closing the channel also gives up its way through the broker."""

    def __init__(self, channel: grpc.Channel, close: Callable[[], None]) -> None:
        self._channel, self._close = channel, close

    def close(self) -> None:
        self._close()

    def __enter__(self) -> "_Tunnelled":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def subscribe(self, *args: Any, **kwargs: Any) -> None:
        self._channel.subscribe(*args, **kwargs)

    def unsubscribe(self, *args: Any, **kwargs: Any) -> None:
        self._channel.unsubscribe(*args, **kwargs)

    def unary_unary(self, *args: Any, **kwargs: Any) -> Any:
        return self._channel.unary_unary(*args, **kwargs)

    def unary_stream(self, *args: Any, **kwargs: Any) -> Any:
        return self._channel.unary_stream(*args, **kwargs)

    def stream_unary(self, *args: Any, **kwargs: Any) -> Any:
        return self._channel.stream_unary(*args, **kwargs)

    def stream_stream(self, *args: Any, **kwargs: Any) -> Any:
        return self._channel.stream_stream(*args, **kwargs)
