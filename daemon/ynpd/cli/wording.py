"""Puts numbers, times and the daemon's enums into words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date
from typing import Any, Protocol

from google.protobuf.timestamp_pb2 import Timestamp

from ynp.v1.common_pb2 import SamplingHealth
from ynpd.cli.terminal import plain

_RETAKEN_TOLERATED = 0.05  # for each tick

EXITED = "the process exited"  # a session's end_reason
GAPS = "gaps with no hook on a thread"  # the one loss that does not count what was lost


class _Enum(Protocol):
    def Name(self, number: Any) -> str: ...
    def values(self) -> list[Any]: ...


class Named(Protocol):
    name: str
    opaque: bool


def enum_word(kind: _Enum, value: int) -> str:
    """A member's short name, as options take it: `gil_wait` for THREAD_STATE_GIL_WAIT."""
    if not value or value not in kind.values():
        return "unknown"
    return kind.Name(value).removeprefix(kind.Name(0).removesuffix("UNSPECIFIED")).lower()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def more(number: int, noun: str) -> list[str]:
    """The line beneath a table that a limit has cut, if one has."""
    return [f"and {count(number, f'more {noun}')}"] if number > 0 else []


def marked(row: Named, dropped: bool = False) -> str:
    return row.name + "*" * row.opaque + " [dropped]" * dropped


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def without_address(problem: str, host: str) -> str:
    """For a line that begins with the host's name, so that hosts with one fault share a line."""
    return re.sub(rf" at nats://\S+/{re.escape(host)}\b", "", problem)


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}" if whole else "-"


def span(nanoseconds: int) -> str:
    seconds = nanoseconds / 1e9
    if seconds >= 0.9995:
        return f"{seconds:,.{2 if seconds < 100 else 0}f} s"
    return f"{seconds * 1e3:.{1 if 0 < seconds < 0.01 else 0}f} ms"


def fine_span(nanoseconds: int) -> str:
    """For what was timed, which unlike a sample may be far below a millisecond."""
    if nanoseconds >= 999_500:
        return span(nanoseconds)
    if nanoseconds < 1000:
        return f"{nanoseconds} ns"
    return f"{nanoseconds / 1e3:.{1 if nanoseconds < 10_000 else 0}f} us"


def size(number: int) -> str:
    """In powers of 1024, as options and the page have them, with three significant digits."""
    if number < 1024:
        return f"{number} B"
    power = min((number.bit_length() - 1) // 10, 4)
    scaled = number / 1024**power
    return f"{scaled:.{(scaled < 99.95) + (scaled < 9.995)}f} {'KMGT'[power - 1]}iB"


def brief(number: float | None, *, of_bytes: bool = False) -> str:
    """In at most four characters, with powers of 1000, or of 1024 for bytes; `-` if unknown."""
    if number is None:
        return "-"
    for unit in "", "K" if of_bytes else "k", "M", "G", "T":  # noqa: B007
        if number < 999.5:
            break
        number /= 1024 if of_bytes else 1000
    return f"{number:.{1 if number < 9.95 and (unit or number % 1) else 0}f}{unit}"


def place(module: str, file: str, line: int) -> str:
    """The file's path from its top package down, and the line."""
    depth = 1 + module.count(".") + file.endswith("/__init__.py")
    return f"{'/'.join(file.split('/')[-depth:])}:{line}" if file else ""


def thread(tid: int, name: str, pid: int = 0, host: str = "") -> str:
    return f'{tid} "{name}"' + (f" of process {pid}" if pid else "") + on(host)


def on(host: str) -> str:
    return host and f" on {host}"


def moment(time: Timestamp) -> str:
    """Local time, with the date unless it is today; `-` if unset."""
    if not time.ToNanoseconds():
        return "-"
    local = time.ToDatetime(UTC).astimezone()
    return f"{local:%H:%M:%S}" if local.date() == date.today() else f"{local:%Y-%m-%d %H:%M:%S}"


def instant(time: Timestamp) -> str:
    return f"{moment(time)}.{time.nanos // 10**6:03}"


def period(start: Timestamp, end: Timestamp) -> str:
    return f"{moment(start)} to {moment(end)} ({span(end.ToNanoseconds() - start.ToNanoseconds())})"


def python(version: str, flavor: str) -> str:
    return f"{version or 'unknown'} {flavor}".strip()


def health(sampler: SamplingHealth) -> Iterator[str]:
    """The rate achieved, and whatever was lost."""
    if sampler.ticks:
        yield (
            f"Rate: {sampler.achieved_rate_hz:,.1f} Hz achieved, {sampler.requested_rate_hz:,g} Hz"
            f" asked for; {count(sampler.ticks, 'tick')}."
        )
    yield from losses("Lost ticks", sampler.lost_ticks)
    yield from losses("Failed reads", sampler.failed_reads)
    if sampler.retaken_samples > _RETAKEN_TOLERATED * sampler.ticks:
        yield (
            f"Retaken: {count(sampler.retaken_samples, 'sample')}, so very short calls may be"
            " under-counted. Let the daemon use the target's CPUs, or use --blocking."
        )


def gaps(number: int) -> str:
    return (
        f"An unknown number is missing: a thread ran without the hook {count(number, 'time')},"
        " as under a debugger or coverage."
    )


def losses(title: str, by_reason: Mapping[str, int]) -> Iterator[str]:
    reasons = [f"{plain(reason)} {n:,}" for reason, n in sorted(by_reason.items()) if n]
    if reasons:
        yield f"{title}: {sum(by_reason.values()):,} ({', '.join(reasons)})."
