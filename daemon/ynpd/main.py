"""The `ynpd` command."""

import signal
import sys
from importlib.metadata import version

from ynpd.server.options import OptionError
from ynpd.server.options.help import help_text
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.sessions.errors import Refusal


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["install"]:
        from ynpd.server import install

        return install.main(arguments[1:])
    if "--help" in arguments or "-h" in arguments:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # for `| head`
        print(help_text())
        return 0
    if "--version" in arguments:
        print(f"ynpd {version('ynpd')}")
        return 0
    try:
        _run(arguments)
    except (OptionError, Refusal) as error:
        print(f"ynpd: {error}", file=sys.stderr)
        return 2 if isinstance(error, OptionError) else 1
    return 0


def _run(arguments: list[str]) -> None:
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
