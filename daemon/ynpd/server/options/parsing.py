"""Turns option items into settings, and session settings back into items."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from ynpd.server.options import values
from ynpd.server.options.syntax import OptionError
from ynpd.server.options.table import (
    DAEMON_OPTIONS,
    RESERVED_NAMES,
    SESSION_OPTIONS,
    DaemonSettings,
    Option,
)
from ynpd.sessions.settings import HostSettings, SessionSettings

_SEE_HELP = "`ynpd --help` lists the options."
_MAX_QUOTED = 100  # characters of a wrong name or value that a message repeats


def parse_daemon_options(items: Iterable[str]) -> tuple[DaemonSettings, SessionSettings]:
    """Return the daemon's own settings, and the defaults for its sessions."""
    given = _parse(items, DAEMON_OPTIONS + SESSION_OPTIONS)
    session = {
        option.name: given.pop(option.name) for option in SESSION_OPTIONS if option.name in given
    }
    state = given.pop("state_dir", values.path("~/.ynp"))
    host = HostSettings(state, given.get("dir", state / "snapshots"), state / "log", cpu_budget=0.5)
    daemon = DaemonSettings(state / "ynpd.sock", state, host.dir, host)
    return replace(daemon, **given), SessionSettings(**session)


def parse_session_options(items: Iterable[str]) -> dict[str, Any]:
    """Return the fields of `SessionSettings` that the items set."""
    return _parse(items, SESSION_OPTIONS)


def session_items(settings: SessionSettings) -> list[str]:
    fields = asdict(settings)
    items = []
    for option in SESSION_OPTIONS:
        value = fields[option.name]
        if isinstance(value, bool) and option.value:
            items.append(f"{option.name}={'on' if value else 'off'}")
        elif value:
            items.append(f"{option.name}={value}" if option.value else option.name)
    return items


def _parse(items: Iterable[str], options: Sequence[Option]) -> dict[str, Any]:
    by_key = {_key(option.name): option for option in options}
    given = {}
    for item in items:
        name, equals, text = item.partition("=")
        option = by_key.get(_key(name))
        if not option:
            raise _refuse(name[:_MAX_QUOTED])
        if not equals and not option.value:
            text = "on"
        if not text:
            example = f"{option.name}={option.value or 'on|off'}"
            raise OptionError(f"The option {option.name} needs a value.", f"Write {example}.")
        try:
            given[option.name] = option.parse(text)
        except ValueError as error:
            cause = f"{text[:_MAX_QUOTED]!r} is not a valid {option.name}."
            raise OptionError(cause, str(error)) from None
    return given


def _key(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _refuse(name: str) -> OptionError:
    working = [option.name for option in DAEMON_OPTIONS + SESSION_OPTIONS]
    names = {_key(known): known for known in (*working, *RESERVED_NAMES)}
    key = _key("options_file" if name.startswith("@") else name)
    if key == "targetclr":
        return OptionError(
            "The option targetclr does not apply to Python.",
            "Its counterpart is target_interpreter, which is not available yet.",
        )
    if names.get(key) in RESERVED_NAMES:
        return OptionError(
            f"The option {names[key]} is not available yet.", f"Leave it out. {_SEE_HELP}"
        )
    if key in names:
        return OptionError(
            f"{names[key]} is an option of the daemon, not of a session.",
            "Give it to ynpd when that starts.",
        )
    nearest = difflib.get_close_matches(key, names, n=1)
    remedy = f"Did you mean {names[nearest[0]]}?" if nearest else _SEE_HELP
    return OptionError(f"There is no option {name!r}.", remedy)
