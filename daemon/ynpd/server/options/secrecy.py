"""Takes the values of secret options out of a daemon's command line."""

import re
from collections.abc import Sequence

from ynpd.server.options.syntax import key

_NAME = re.compile(r"(?:^|,)([^=,]*)=")


def without_secrets(command: Sequence[str]) -> list[str]:
    """Another program's options stay as they are, even if they have the names of ours."""
    if not any(word.rpartition("/")[2] == "ynpd" for word in command):
        return list(command)
    return [_cut(word) for word in command]


def _cut(argument: str) -> str:
    from ynpd.server.options.table import BY_KEY, Kind  # `ynp dump` lists children, and is quick

    for name in _NAME.finditer(argument):
        option = BY_KEY.get(key(name[1].strip()))
        if option and option.kind is Kind.SECRET:
            return f"{argument[: name.end()]}<secret>"
    return argument
