"""The `ynpd install` command, which sets up or upgrades the systemd service."""

import argparse
import hashlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from ynpd.server.options.choices import choose
from ynpd.server.options.files import read_items
from ynpd.server.options.syntax import Item, OptionError, Place, key, split
from ynpd.server.runnable import check_runnable
from ynpd.sessions.durable import replace_file
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors
from ynpd.sessions.settings import Rule

_SHIPPED = Path(__file__).with_name("systemd")
_UNIT = "ynpd.service"
_OPTIONS = Path("etc/ynpd/options")
_RULE_OPTION = "auto_attach"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}.", "See `ynpd install --help`.")


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="ynpd install",
        description="Install and start the systemd service. With no rule, upgrade it.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "rules",
        nargs="*",
        metavar="auto_attach=RULE",
        help="what to record: all, unit:GLOB, user:NAME, command:GLOB or none",
    )
    parser.add_argument(
        "--root", type=Path, metavar="DIR", help="write the files under DIR, and start nothing"
    )
    parser.add_argument(
        "--libdir",
        type=Path,
        default=Path("/etc"),
        metavar="DIR",
        help="where systemd/system and sysusers.d are: /etc, or /usr/lib for a package",
    )
    parser.add_argument(
        "--program",
        type=Path,
        metavar="PATH",
        help="with --root: where ynpd will be on that system, if it is not this one",
    )
    request = parser.parse_intermixed_args(arguments)
    if request.program and not request.root:
        parser.error("--program needs --root")
    if not all(path.is_absolute() for path in (request.libdir, request.program) if path):
        parser.error("--libdir and --program take absolute paths")
    return request


def install(arguments: list[str]) -> None:
    """Whatever can be refused is, before anything changes."""
    request = _parse(arguments)
    root = request.root or Path("/")
    lib = root / request.libdir.relative_to("/")
    options, users = root / _OPTIONS, lib / "sysusers.d/ynpd.conf"
    rules = _chosen_rules(request.rules)
    program = request.program or Path(sys.argv[0]).resolve()
    if not request.root:
        _check_host()
    with refusing_os_errors(f"read {options}", "Run this as root."):
        new_options = _options_text(options, rules)
    if not request.program:
        check_runnable(program)
    unit = _unit_text(program)

    if new_options:
        _write(options, new_options, 0o600)  # it may come to hold secrets
    else:
        print(f"Kept {options}")
    _write(users, (_SHIPPED / "ynpd.sysusers").read_text(), 0o644)
    _write(lib / "systemd/system" / _UNIT, unit, 0o644)
    if not request.root:
        _activate(users, start=rules is not None)


def _chosen_rules(arguments: list[str]) -> tuple[Rule, ...] | None:
    items = [item for text in arguments for item in split(text, Place())]
    if any(key(item.name) != key(_RULE_OPTION) for item in items):
        raise OptionError(
            f"`ynpd install` takes only {_RULE_OPTION}=RULE.",
            f"Write other options in /{_OPTIONS} afterwards.",
        )
    return _rules(items) if items else None


def _rules(items: list[Item]) -> tuple[Rule, ...]:
    ours = [item for item in items if key(item.name) == key(_RULE_OPTION)]
    return tuple(rule for choice in choose(ours, session_only=False) for rule in choice.value)


def _check_host() -> None:
    if not Path("/run/systemd/system").is_dir():
        cause, remedy = "systemd is not running here.", "To write the files only, add --root /."
        raise Refusal(Reason.WRONG_STATE, cause, remedy)
    if os.geteuid() != 0:
        raise Refusal(Reason.ACCESS_DENIED, "Only root can install the service.", "Use sudo.")


def _options_text(path: Path, rules: tuple[Rule, ...] | None) -> str | None:
    """Return what to write, or None to keep the file."""
    if rules is None:
        if path.exists():
            return None
        raise OptionError(
            "Choose what the service records without being asked.",
            "Add auto_attach=all, unit:GLOB, user:NAME or command:GLOB, or else auto_attach=none.",
        )
    if path.exists() and _is_edited(path.read_bytes()):
        if set(_rules(list(read_items([f"options_file={_quoted(str(path))}"])))) == set(rules):
            return None
        raise Refusal(
            Reason.WRONG_STATE,
            f"{path} has been edited, and has other {_RULE_OPTION} rules than these.",
            "Change them in that file. To upgrade, run this again with no rule.",
        )
    lines = "\n".join(f"{_RULE_OPTION}={_quoted(str(rule))}" for rule in rules or ["none"])
    text = (_SHIPPED / "options").read_text().replace(f"\n{_RULE_OPTION}=none\n", f"\n{lines}\n")
    return _checksum_line(text.encode()) + text


def _checksum_line(rest: bytes) -> str:
    checksum = hashlib.sha256(rest).hexdigest()[:16]
    return f"# Once you edit this file, `ynpd install` leaves it alone. Checksum: {checksum}\n"


def _is_edited(content: bytes) -> bool:
    first, newline, rest = content.partition(b"\n")
    return first + newline != _checksum_line(rest).encode()


def _quoted(value: str) -> str:
    """Return the value in the form that an options file reads back unchanged."""
    if value.isprintable() and "${" not in value:
        if not re.search("[,#]", value):
            return value
        for quote in "\"'":
            if quote not in value:
                return quote + value + quote
    raise OptionError(
        f"{value!r} cannot be written as an option.", "In a rule, put ? for each odd character."
    )


def _unit_text(program: Path) -> str:
    path = str(program)
    if not path.isprintable() or set(path) & set("\"'\\"):
        cause = f"systemd cannot run {path!r}: it has a quote, backslash or control character."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, "Install ynpd under a plainer path.")
    word = f'"{path}"' if " " in path else path
    start = f"ExecStart={word.replace('%', '%%')}"
    return re.sub(r"(?m)^ExecStart=\S+", lambda _: start, (_SHIPPED / _UNIT).read_text())


def _write(path: Path, text: str, mode: int) -> None:
    umask = os.umask(0o022)
    try:
        with refusing_os_errors(f"write {path}", "Check that it is writable and has room."):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, text.encode())
            path.chmod(mode)
    finally:
        os.umask(umask)
    print(f"Wrote {path}")


def _activate(users: Path, start: bool) -> None:
    _run("systemd-sysusers", str(users))
    _run("systemctl", "daemon-reload")
    if start:
        _run("systemctl", "enable", _UNIT)
        _run("systemctl", "restart", _UNIT)
        print("The service is running. Root and the group ynpd may use it: try `sudo ynp ps`.")
    else:  # An upgrade does not start what the operator has stopped.
        _run("systemctl", "try-restart", _UNIT)
        print("The service is upgraded, and was restarted if it was running.")


def _run(*command: str) -> None:
    with refusing_os_errors(f"run {command[0]}", "Install it, or add its folder to PATH."):
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = done.stderr.partition("\n")[0]
        cause = f"`{shlex.join(command)}` failed: {said}"
        raise Refusal(Reason.WRONG_STATE, cause, "`journalctl -u ynpd` has the daemon's messages.")
