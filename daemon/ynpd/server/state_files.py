"""Writes the state directory's small files, which clients and scripts read."""

from contextlib import suppress
from pathlib import Path

from ynpd.sessions.durable import replace_file
from ynpd.sessions.errors import refusing_os_errors


def keep(path: Path, content: bytes, *, public: bool = False) -> None:
    """Give a file this content. One that has it already is left, so a full disk does no harm."""
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    remedy = "Make room there, or choose a folder that you can write to with state_dir=."
    with refusing_os_errors(f"write {path}", remedy):
        replace_file(path, content)
        if public:
            path.chmod(0o644)
