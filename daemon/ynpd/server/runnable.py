"""Checks that the service's user could run this installation of ynpd inside the unit's sandbox."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from ynpd.sessions.errors import Reason, Refusal

# What ProtectHome= and PrivateTmp= take away.
_HIDDEN = tuple(map(Path, ("/home", "/root", "/run/user", "/tmp", "/var/tmp")))
_READ, _RUN = stat.S_IROTH, stat.S_IROTH | stat.S_IXOTH


def check_runnable(program: Path) -> None:
    """Refuse unless the program, its interpreter and their libraries are open to any user."""
    needed = {
        Path(sys.executable): _RUN,
        Path(os.__file__): _READ,
        program: _RUN,
        Path(__file__): _READ,
    }
    paths = {step: rights for path, rights in needed.items() for step in _links(path)}
    for path in paths:
        for folder in _HIDDEN:
            if path.is_relative_to(folder):
                raise Refusal(
                    Reason.ACCESS_DENIED,
                    f"The service could not use {path}: its unit hides {folder}.",
                    "Install ynpd into a new virtual environment, such as /opt/ynpd, "
                    "made by a system-wide Python, such as /usr/bin/python3.",
                )
    for path, rights in paths.items():
        for part, wanted in (dict.fromkeys(path.parents, stat.S_IXOTH) | {path: rights}).items():
            if part.stat().st_mode & wanted != wanted:
                raise Refusal(
                    Reason.ACCESS_DENIED,
                    f"The service could not use {path}: {part} is closed to other users.",
                    "Open it with chmod o+rX, or install ynpd again with umask 022.",
                )


def _links(path: Path) -> Iterator[Path]:
    """Yield each name by which the kernel gets from the path to its file."""
    yield path
    path = path.parent.resolve() / path.name
    yield path
    if path.is_symlink():
        yield from _links(Path(os.path.normpath(path.parent / path.readlink())))
