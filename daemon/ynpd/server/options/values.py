"""Parses option values. Each function raises ValueError with what it expects."""

import grp
import os
from collections.abc import Sequence
from pathlib import Path

from ynpd.sessions.naming import MACRO, SNAPSHOT_MACROS

_MAX_NAME_LENGTH = 200


def switch(text: str) -> bool:
    if text.lower() not in ("on", "off"):
        raise ValueError("Use on or off.")
    return text.lower() == "on"


def path(text: str) -> Path:
    # A shell does not expand the ~ in `--dir=~/x`, or after a comma.
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (Path's raises for ~unknown)


def snapshot_folder(text: str) -> Path:
    return path(_with_macros(text, ["app_name"]))


def group(text: str) -> int:
    try:
        return (grp.getgrgid(int(text)) if text.isdecimal() else grp.getgrnam(text)).gr_gid
    except (KeyError, OverflowError):
        raise ValueError("Name a group that exists on this host.") from None


def app_name(text: str) -> str:
    return _name(text, ["default"])


def snapshot_name_format(text: str) -> str:
    return _name(text, SNAPSHOT_MACROS)


def _name(text: str, macros: Sequence[str]) -> str:
    if len(text) > _MAX_NAME_LENGTH:
        raise ValueError(f"Use at most {_MAX_NAME_LENGTH} characters.")
    return _with_macros(text, macros)


def _with_macros(text: str, macros: Sequence[str]) -> str:
    for name in MACRO.findall(text):
        if name.lower() not in macros:
            known = ", ".join(f"{{{macro}}}" for macro in macros)
            raise ValueError(f"{{{name}}} is not one of its macros: {known}.")
    return MACRO.sub(lambda macro: macro[0].lower(), text)
