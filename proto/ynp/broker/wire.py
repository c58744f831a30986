"""The subjects and messages that clients and daemons exchange on a broker.

Each connection to the broker has an inbox, `ynp.v1.end.RANDOM`. A conversation, which is a roll
call or a tunnel, has the subject `INBOX.ID` at both ends, and a message names its sender's as the
reply. A roll call is an empty message to `EVERYONE` or to one name's subject.
"""

import re
import secrets
import struct
from dataclasses import dataclass
from enum import IntFlag
from typing import Self

from ynp.broker.urls import is_name

EVERYONE = "ynp.v1.hosts"
_END = re.compile(r"ynp\.v1\.end\.[0-9a-f]{16}\.[0-9a-f]{16}")
_HEADER = struct.Struct("!cBQQQ")
HEADER_BYTES = _HEADER.size


def name_subject(name: str) -> str:
    return f"ynp.v1.name.{name}"


def new_id() -> str:
    return secrets.token_hex(8)


def new_inbox() -> str:
    return f"ynp.v1.end.{new_id()}"


def is_end(subject: str) -> bool:
    """Only such a subject gets a reply, so that nobody can make us publish elsewhere."""
    return bool(_END.fullmatch(subject))


def inbox_of(subject: str) -> str:
    return subject.rpartition(".")[0]


def id_of(subject: str) -> str:
    return subject.rpartition(".")[2]


@dataclass(frozen=True, slots=True)
class Here:
    """A daemon's answer to a roll call. Sent to its name's subject, it is a claim to the name."""

    name: str
    contested: bool = False  # it knows of another daemon with this name
    full: bool = False  # it takes no more tunnels

    def pack(self) -> bytes:
        return b"H" + bytes([self.contested | self.full << 1]) + self.name.encode()

    @classmethod
    def unpack(cls, message: bytes) -> Self | None:
        if message[:1] != b"H" or not is_name(name := message[2:].decode("latin-1")):
            return None
        return cls(name, bool(message[1] & 1), bool(message[1] & 2))


class Flag(IntFlag):
    NONE = 0
    OPEN = 1  # the client has heard nothing on this tunnel yet
    RESET = 2  # the sender has no such tunnel, or no longer
    ASK = 4  # answer this
    GAP = 8  # send again from `received`


@dataclass(frozen=True, slots=True)
class Segment:
    """A piece of a tunnel's stream, with the state of the stream that runs the other way."""

    flags: Flag
    offset: int = 0  # of `data` in the stream
    received: int = 0  # the sender has all bytes before this
    limit: int = 0  # and room for those before this
    data: bytes = b""

    def pack(self) -> bytes:
        return _HEADER.pack(b"S", self.flags, self.offset, self.received, self.limit) + self.data

    @classmethod
    def unpack(cls, message: bytes) -> Self | None:
        if message[:1] != b"S" or len(message) < HEADER_BYTES:
            return None
        _, flags, offset, received, limit = _HEADER.unpack_from(message)
        return cls(Flag(flags), offset, received, limit, message[HEADER_BYTES:])
