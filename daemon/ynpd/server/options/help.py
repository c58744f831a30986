"""Writes `ynpd --help` from the table of options."""

import textwrap
from collections.abc import Iterable

from ynpd.server.options.table import DAEMON_OPTIONS, SESSION_OPTIONS, Kind, Option

_TEXT = """\
usage: ynpd [--check] [OPTION ...]
       ynpd install [--help]
       ynpd --help | --version

Attaches to running Python processes and serves their profiles to `ynp` over gRPC.
--check validates the options and the files that they name, and exits.
install sets ynpd up as a systemd service.

An option is name=value or a flag. Give each as an argument, or join them with
commas; the last one wins. Case, _ and - in a name do not matter. Quote a value
that holds a comma. ${{VAR}} is the value of an environment variable. Durations
and sizes take units: 90s, 2h, 512M.

Daemon options:
{daemon}

Session options (given here, the default for every session):
{session}"""


def help_text() -> str:
    return _TEXT.format(daemon=_describe(DAEMON_OPTIONS), session=_describe(SESSION_OPTIONS))


def meaning(option: Option) -> str:
    return f"{option.meaning} Repeatable." if option.kind is Kind.REPEATABLE else option.meaning


def _describe(options: Iterable[Option]) -> str:
    return "\n".join(
        f"  {option.usage}\n" + _wrap(f"{meaning(option)} Default: {option.default}", 6)
        for option in options
    )


def _wrap(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(text, 79 - indent, break_on_hyphens=False), " " * indent)
