"""Turns telemetry and episodes into the members of a snapshot and back, trusting none of them."""

import zipfile
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from google.protobuf.message import DecodeError

from ynp.v1.episode_pb2 import Episode
from ynpd.profile.archive import Damaged, check_limit, find_member, read_member
from ynpd.profile.stacks import Amounts
from ynpd.profile.telemetry import COLUMNS, UNKNOWN, Telemetry

TELEMETRY = "telemetry"
EPISODES = "episodes"

MAX_EPISODES = 1_000_000
MAX_EPISODE_BYTES = 64 << 20

_MESSAGES, _ENDS = f"{EPISODES}/messages.bytes", f"{EPISODES}/episodes.end"
_MAX_TOTAL = 2**62


def telemetry_members(telemetry: Telemetry) -> dict[str, memoryview]:
    return {_member(name): _packed(telemetry.columns[name]) for name in COLUMNS}


def read_telemetry(archive: zipfile.ZipFile, rows: int, processes: int) -> Telemetry:
    columns = {name: _read_column(archive, _member(name), rows) for name in COLUMNS}
    for name, column in columns.items():
        least = 0 if name in ("time_ns", "span_ns", "process") else UNKNOWN
        most = processes - 1 if name == "process" else _MAX_TOTAL
        # Views add up in 64-bit integers, which would wrap around without a word.
        wraps = name != "time_ns" and column.sum(dtype=np.float64) > _MAX_TOTAL
        if wraps or (column < least).any() or (column > most).any():
            raise Damaged(f"{_member(name)} holds a value that is out of range")
    order = np.argsort(columns["process"], kind="stable")
    same_process = np.diff(columns["process"][order]) == 0
    if (np.diff(columns["time_ns"][order])[same_process] < 0).any():
        raise Damaged(f"{_member('time_ns')} is out of order")
    return Telemetry(columns)


def episode_members(episodes: Sequence[Episode]) -> dict[str, memoryview]:
    messages = [episode.SerializeToString() for episode in episodes]
    ends = np.cumsum([len(message) for message in messages])
    _check_size(len(messages), int(ends[-1]))
    return {_MESSAGES: memoryview(b"".join(messages)), _ENDS: _packed(ends)}


def read_episodes(archive: zipfile.ZipFile, rows: int) -> tuple[Episode, ...]:
    member = find_member(archive, _MESSAGES)
    _check_size(rows, member.file_size)
    bounds = [0, *_read_column(archive, _ENDS, rows).tolist()]
    if bounds != sorted(bounds) or bounds[-1] != member.file_size:
        raise Damaged(f"{_ENDS} holds a value that is out of range")
    data = read_member(archive, member)
    try:
        episodes = tuple(Episode.FromString(data[start:end]) for start, end in pairwise(bounds))
    except DecodeError:
        raise Damaged(f"{_MESSAGES} holds an invalid message") from None
    for episode in episodes:
        if not 0 <= episode.start.ToNanoseconds() <= _MAX_TOTAL - episode.duration_ns:
            raise Damaged(f"{_MESSAGES} holds a time that is out of range")
    return episodes


def _check_size(episodes: int, size_bytes: int) -> None:
    check_limit(episodes, MAX_EPISODES, "episodes")
    check_limit(size_bytes, MAX_EPISODE_BYTES, "bytes of episodes")


def _member(column: str) -> str:
    return f"{TELEMETRY}/readings.{column}"


def _packed(column: Amounts) -> memoryview:
    return np.ascontiguousarray(column, "<i8").view(np.uint8).data


def _read_column(archive: zipfile.ZipFile, name: str, rows: int) -> Amounts:
    member = find_member(archive, name)
    if member.file_size != 8 * rows:
        raise Damaged(f"{name} has the wrong length")
    return np.frombuffer(read_member(archive, member), "<i8")
