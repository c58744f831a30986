"""The `ynpd` command."""

import signal
import sys

from ynpd.server.options import OptionError
from ynpd.server.options.help import help_text
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.sessions.errors import Refusal


def main() -> int:
    return run(sys.argv[1:])


def run(arguments: list[str]) -> int:
    """Return the exit status."""
    try:
        if arguments[:1] == ["install"]:
            from ynpd.server.install import install

            install(arguments[1:])
        elif "--help" in arguments or "-h" in arguments:
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # for `| head`
            print(help_text())
        elif "--version" in arguments:
            from importlib.metadata import version  # slow to load, and no start needs it

            print(f"ynpd {version('ynpd')}")
        else:
            _check_or_serve(arguments)
    except (OptionError, Refusal) as error:
        print(f"ynpd: {error}", file=sys.stderr)
        return 2 if isinstance(error, OptionError) else 1
    return 0


def _check_or_serve(arguments: list[str]) -> None:
    settings, defaults = parse_daemon_options(text for text in arguments if text != "--check")
    # These load gRPC, which help and wrong usage do without.
    from ynpd.fleet.outlets import outlets_for
    from ynpd.server.options import checks

    outlets = outlets_for(settings)
    checks.check_session_files(settings.host, defaults)
    for doubt in checks.doubts(settings.host):
        print(f"ynpd: {doubt}", file=sys.stderr)
    if "--check" in arguments:
        for doubt in checks.check_surroundings(settings):
            print(f"ynpd: {doubt}", file=sys.stderr)
        print("The options are valid.")
    else:
        from ynpd.server.daemon import serve

        serve(settings, defaults, outlets)
