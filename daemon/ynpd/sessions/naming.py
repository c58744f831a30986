"""Turns name formats with macros into names that are safe for files."""

import re
from datetime import datetime

from ynpd.sessions.text import cut_to_bytes

MACRO = re.compile(r"\{(\w*)\}")
SNAPSHOT_MACROS = ("app_name", "date", "datetime", "pid")

# Snapshots get copied to other systems, so this is what any of them forbids. A leading dot would
# hide the file, or lead out of its folder.
_ILLEGAL = re.compile(r'^\.|[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\<>:"|?*]')
_MAX_BYTES = 200  # of the usual 255, to leave room for a number and the extension


def safe_name(text: str) -> str:
    return cut_to_bytes(_ILLEGAL.sub("-", text) or "-", _MAX_BYTES)


def snapshot_stem(name_format: str, app_name: str, pid: int, now: datetime) -> str:
    values = {
        "app_name": app_name,
        "date": f"{now:%Y-%m-%d}",
        "datetime": f"{now:%Y-%m-%d-%H-%M}",
        "pid": str(pid),
    }
    return safe_name(MACRO.sub(lambda macro: values[macro[1]], name_format))
