"""Checks what the settings name, files and folders, and changes nothing."""

import os
import pwd
from collections.abc import Iterator
from pathlib import Path

from ynpd.server.credentials import check_files
from ynpd.server.listeners import check_socket_path
from ynpd.server.options.syntax import OptionError
from ynpd.server.settings import DaemonSettings
from ynpd.sessions.agent.tracing_settings import parse_tracing_settings
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.sampling_settings import parse_sampling_settings
from ynpd.sessions.settings import HostSettings, SessionSettings
from ynpd.sessions.triggers.parsing import parse_triggers


def check_session_files(host: HostSettings, defaults: SessionSettings) -> None:
    """A mistake in one of these would otherwise fail each session in turn."""
    try:
        if file := defaults.triggers:
            parse_triggers(file.read(), file.name)
        if file := defaults.tracing_settings_path:
            parse_tracing_settings(file)
        if file := defaults.sampling_settings_path:
            rate_hz = parse_sampling_settings(file).rate_hz
            if rate_hz > host.max_rate:
                raise OptionError(
                    f"{file.name} asks for {rate_hz:g} Hz, and max_rate is {host.max_rate:g}.",
                    "Raise sampling_period_ms or max_rate.",
                )
    except Refusal as error:
        raise OptionError(error.cause, error.remedy) from error


def check_surroundings(settings: DaemonSettings) -> list[str]:
    """Foresee what a start by this user would run into. Return what it would only warn of."""
    host = settings.host
    _check_folder("state_dir", settings.state_dir)
    _check_folder("socket", settings.socket.parent)
    for option, folder in ("dir", host.dir), ("logdir", host.logdir), ("tmpdir", host.tmpdir):
        if folder:
            _check_folder(option, folder)
    check_socket_path(settings.socket)
    _check_group(settings.socket_group)
    return check_files(settings)


def doubts(host: HostSettings) -> Iterator[str]:
    """What may be a slip. A unit's dynamic user, for one, exists only while the unit runs."""
    for rule in host.auto_attach:
        if rule.kind == "user" and not rule.pattern.isdecimal():
            try:
                pwd.getpwnam(rule.pattern)
            except KeyError:
                yield f"auto_attach names the user {rule.pattern!r}, who does not exist now."


def _check_folder(option: str, folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):  # noqa: PTH112 (Path's can raise)
        cause = f"Cannot use {folder} for {option}: {nearest} is not a folder."
    elif not os.access(nearest, os.W_OK | os.X_OK):
        cause = f"Cannot use {folder} for {option}: user {os.getuid()} cannot write to {nearest}."
    else:
        return
    raise Refusal(Reason.STORAGE, cause, f"Fix that, or choose another place with {option}=.")


def _check_group(group: int | None) -> None:
    if os.geteuid() != 0 and group not in (None, os.getegid(), *os.getgroups()):
        raise Refusal(
            Reason.STORAGE,
            f"User {os.geteuid()} cannot give the socket to group {group}.",
            "Name a group that the daemon's user is in with socket_group=.",
        )
