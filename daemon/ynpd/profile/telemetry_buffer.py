"""Holds the latest readings of one process."""

import threading
from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from ynpd.profile.stacks import Amounts
from ynpd.profile.telemetry import READING_COLUMNS, Telemetry

_ROW_BYTES = 8 * len(READING_COLUMNS)


class TelemetryBuffer:
    """A ring of packed readings, in order of time. Any thread may call any method."""

    def __init__(self, limit_bytes: int, grew: Callable[[int], None] = lambda _: None) -> None:
        self.keep_ns = 2**62  # back from the newest reading
        self._most_rows = limit_bytes // _ROW_BYTES
        self._grew = grew
        self._lock = threading.Lock()
        self._packed = bytearray()

    def append(self, packed: bytes) -> None:
        """Add rows of READING_COLUMNS, each a little-endian 64-bit integer."""
        if not packed:
            return
        with self._lock:
            # If the time of day was set back, the readings that it overtook give way.
            first_ns = int.from_bytes(packed[:8], "little")
            del self._packed[self._rows_until(first_ns - 1) * _ROW_BYTES :]
            self._packed += packed
            expired = self._rows_until(int(self._rows()[-1, 0]) - self.keep_ns)
            surplus = len(self._packed) // _ROW_BYTES - self._most_rows
            del self._packed[: max(expired, surplus) * _ROW_BYTES]
        self._grew(len(packed))

    def shed(self) -> bool:
        """Drop the oldest eighth. False if that is less than a reading."""
        with self._lock:
            rows = len(self) // 8
            del self._packed[: rows * _ROW_BYTES]
        return rows > 0

    def load(self, telemetry: Telemetry) -> None:
        rows = np.column_stack([telemetry.columns[name] for name in READING_COLUMNS])
        self.append(rows.astype("<i8").tobytes())

    def clear(self) -> None:
        with self._lock:
            self._packed.clear()

    @property
    def size_bytes(self) -> int:
        return len(self._packed)

    def __len__(self) -> int:
        return len(self._packed) // _ROW_BYTES

    def span_ns(self) -> tuple[int, int] | None:
        with self._lock:
            times = self._rows()[[0, -1], 0] if self._packed else None
        return None if times is None else (int(times[0]), int(times[1]))

    def telemetry(self, after_ns: int = 0) -> Telemetry:
        with self._lock:
            columns = self._rows()[self._rows_until(after_ns) :].T.copy()
        named = dict(zip(READING_COLUMNS, columns, strict=True))
        return Telemetry(named).of_process(0)

    def _rows(self) -> Amounts:
        """A view, which must be gone before the bytes are resized."""
        return np.frombuffer(self._packed, "<i8").reshape(-1, len(READING_COLUMNS))

    def _rows_until(self, time_ns: int) -> int:
        return bisect_right(self._rows()[:, 0], time_ns)
