"""Reads a broker's URL, and a daemon's name at it."""

import re
from dataclasses import dataclass
from typing import Self

import ynp  # not ynp.errors, which loads gRPC: the daemon reads its options without

_SCHEME = "nats://"
_DEFAULT_PORT = 4222
_NODE = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9_.-]+)(?::([0-9]{1,5}))?")
# Both a DNS name, for the certificate, and a NATS subject without wildcards.
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_MAX_NAME = 253


@dataclass(frozen=True, slots=True)
class Broker:
    nodes: tuple[str, ...]  # HOST:PORT

    @classmethod
    def parse(cls, url: str) -> Self:
        """A ValueError holds the remedy, and nothing of the text, in which a secret may be."""
        if "@" in url:
            raise ValueError("Give the broker's token apart from its URL.")
        nodes = []
        for part in url.strip().lower().split(","):
            match = _NODE.fullmatch(part.strip().removeprefix(_SCHEME).removesuffix("/"))
            port = int(match[2] or _DEFAULT_PORT) if match else 0
            if not match or not is_brokered(url) or not 0 < port < 1 << 16:
                raise ValueError("Write it as nats://HOST:PORT.")
            nodes.append(f"{match[1]}:{port}")
        return cls(tuple(dict.fromkeys(nodes)))

    def __str__(self) -> str:
        return _SCHEME + ",".join(self.nodes)


def is_brokered(address: str) -> bool:
    return address.strip().lower().startswith(_SCHEME)


def is_name(text: str) -> bool:
    return len(text) <= _MAX_NAME and bool(_NAME.fullmatch(text))


def daemon_name(text: str) -> str:
    """As in DNS, case and a final dot do not matter."""
    name = text.lower().removesuffix(".")
    if not is_name(name):
        raise ValueError("Write a name like a host's: letters, digits, - and _, with dots between.")
    return name


def split_address(address: str) -> tuple[Broker, str]:
    """Split `nats://HOST:PORT/NAME`. The name is empty if there is none."""
    if "@" in address:
        raise ynp.InvalidArgument(
            "A broker's address must not hold a user or a token.", "Set YNP_BROKER_TOKEN instead."
        )
    url, *rest = re.split(r"(?<![:/])/", address.strip().rstrip("/"), maxsplit=1)
    try:
        return Broker.parse(url), daemon_name(rest[0]) if rest else ""
    except ValueError as error:
        raise ynp.InvalidArgument(
            f"Cannot connect to '{address}': this is not an address.",
            "Write nats://HOST:PORT/NAME, with a name that `ynp hosts` lists.",
        ) from error
