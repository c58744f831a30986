"""Names the export formats. A format is a module with `write(selection)`, which yields bytes."""

from collections.abc import Callable, Iterator, Mapping

from ynpd.export import chrome, collapsed, firefox, pprof, pstats, snapshot, speedscope
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES, TRACING, Profile, Recording
from ynpd.profile.selection import Selection

PIECE_BYTES = 1 << 20

FORMATS: Mapping[str, Callable[[Selection], Iterator[bytes]]] = {
    "collapsed": collapsed.write,
    "pprof": pprof.write,
    "speedscope": speedscope.write,
    "firefox": firefox.write,
    "chrome": chrome.write,
    "pstats": pstats.write,
}
# These give the number of samples, and not their time, on every clock but the CPU's.
COUNTING_FORMATS = ("collapsed",)
# These show the order of calls, which tracing does not keep.
ORDERED_FORMATS = ("chrome",)

_OF_STACKS = ("collapsed", "pprof", "speedscope", "firefox", "html")
_TAKERS: Mapping[Recording, tuple[str, tuple[str, ...]]] = {
    TRACING: ("tracing, which does not keep the order of calls", (*_OF_STACKS, "pstats")),
    ALLOC: ("allocations", _OF_STACKS),
    EXCEPTIONS: ("exceptions", _OF_STACKS),
    PROBES: ("the events of probes", ("chrome", "firefox")),
}


def check_format(format_name: str, data: Recording) -> None:
    """Refuse a format that has no true way to show the data."""
    name = format_name.lower()
    if data in _TAKERS and name in (*FORMATS, "html") and name not in _TAKERS[data][1]:
        what, takers = _TAKERS[data]
        raise BadRequest(f"The format {name} cannot show {what}.", f"Use ynp, {', '.join(takers)}.")


def export(
    selection: Selection, format_name: str, excerpt: Callable[[], Profile]
) -> Iterator[bytes]:
    """Return the file in pieces of at most PIECE_BYTES. An empty file has none.

    A snapshot holds more than one set of samples, and gets it all from `excerpt`.
    """
    if format_name.lower() == "ynp":
        return in_pieces(snapshot.write(excerpt()))
    write = FORMATS.get(format_name.lower())
    if not write:
        raise BadRequest(
            f"There is no format {format_name!r}.", f"Use ynp, {', '.join(FORMATS)}, html."
        )
    check_format(format_name, selection.coverage.data)
    return in_pieces(write(selection))


def in_pieces(parts: Iterator[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for part in parts:
        pending += part
        while len(pending) >= PIECE_BYTES:
            yield bytes(pending[:PIECE_BYTES])
            del pending[:PIECE_BYTES]
    if pending:
        yield bytes(pending)
