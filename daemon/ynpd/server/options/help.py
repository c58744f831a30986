"""Writes `ynpd --help` from the table of options."""

import textwrap
from collections.abc import Iterable

from ynpd.server.options.table import DAEMON_OPTIONS, SESSION_OPTIONS, Option

_TEXT = """\
usage: ynpd [OPTION ...]
       ynpd --help | --version

Attaches to running Python processes and serves their profiles to `ynp` over gRPC.

An option is name=value or a flag. Give each as an argument, or join them with
commas; the last one wins. Case, _ and - in a name do not matter. Quote a value
that holds a comma. ${{VAR}} is the value of an environment variable.

Daemon options:
{daemon}

Session options (given here, the default for every session):
{session}"""


def help_text() -> str:
    return _TEXT.format(daemon=_describe(DAEMON_OPTIONS), session=_describe(SESSION_OPTIONS))


def _describe(options: Iterable[Option]) -> str:
    lines = []
    for option in options:
        lines.append(f"  {option.name}={option.value}" if option.value else f"  {option.name}")
        meaning = f"{option.meaning} Default: {option.default}"
        lines += [" " * 6 + line for line in textwrap.wrap(meaning, 73, break_on_hyphens=False)]
    return "\n".join(lines)
