"""The `ynpd` command."""

import sys
from importlib.metadata import version

from ynpd.server.options import OptionError, split_items
from ynpd.server.options.help import help_text
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.sessions.errors import Refusal


def main() -> int:
    arguments = sys.argv[1:]
    if "--help" in arguments or "-h" in arguments:
        print(help_text())
        return 0
    if "--version" in arguments:
        print(f"ynpd {version('ynpd')}")
        return 0
    try:
        settings, defaults = parse_daemon_options(split_items(arguments))
        from ynpd.server.daemon import serve  # loads gRPC, which help and wrong usage do without

        serve(settings, defaults)
    except (OptionError, Refusal) as error:
        print(f"ynpd: {error}", file=sys.stderr)
        return 2 if isinstance(error, OptionError) else 1
    return 0
