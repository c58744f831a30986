"""Names the export formats. A format is a module with `write(selection)`, which yields bytes."""

from collections.abc import Callable, Iterator, Mapping

from ynpd.export import collapsed, pprof, snapshot
from ynpd.profile.errors import BadRequest
from ynpd.profile.selection import Selection

PIECE_BYTES = 1 << 20

FORMATS: Mapping[str, Callable[[Selection], Iterator[bytes]]] = {
    "ynp": snapshot.write,
    "collapsed": collapsed.write,
    "pprof": pprof.write,
}


def export(selection: Selection, format_name: str) -> Iterator[bytes]:
    """Return the file in pieces of at most PIECE_BYTES. An empty file has none."""
    write = FORMATS.get(format_name.lower())
    if not write:
        raise BadRequest(f"There is no format {format_name!r}.", f"Use {', '.join(FORMATS)}.")
    return _in_pieces(write(selection))


def _in_pieces(parts: Iterator[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for part in parts:
        pending += part
        while len(pending) >= PIECE_BYTES:
            yield bytes(pending[:PIECE_BYTES])
            del pending[:PIECE_BYTES]
    if pending:
        yield bytes(pending)
