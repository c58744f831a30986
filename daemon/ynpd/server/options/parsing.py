"""Turns options into settings, for the daemon, its clients and their requests."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ynp.broker.urls import daemon_name
from ynpd.server.options import values
from ynpd.server.options.choices import choose
from ynpd.server.options.files import MAX_ITEMS, read_items, read_text
from ynpd.server.options.syntax import INCLUDE, Item, OptionError, key
from ynpd.server.options.table import SESSION_OPTIONS, Kind
from ynpd.server.settings import DaemonSettings
from ynpd.sessions.agent.options import applied
from ynpd.sessions.settings import HostSettings, SessionSettings, TextFile
from ynpd.sessions.text import valid_text


def parse_daemon_options(arguments: Iterable[str]) -> tuple[DaemonSettings, SessionSettings]:
    """Return the daemon's own settings, and the defaults for its sessions."""
    chosen: dict[str, Any] = {
        choice.option.field: (
            TextFile.at(choice.value) if choice.option.kind is Kind.FILE else choice.value
        )
        for choice in choose(read_items(arguments), session_only=False)
    }
    state = chosen.get("state_dir") or _from_systemd("STATE_DIRECTORY") or values.path("~/.ynp")
    given = {
        "state_dir": state,
        "socket": (_from_systemd("RUNTIME_DIRECTORY") or state) / "ynpd.sock",
        "dir": state / "snapshots",
        "logdir": state / "log",
        "cpu_budget": 0.5,
        "triggers": TextFile.at(state / "triggers.txt", optional=True),
        "sampling_settings_path": TextFile.at(state / "sampling.txt", optional=True),
        "tracing_settings_path": TextFile.at(state / "tracing.txt", optional=True),
        **chosen,
    }
    if "broker_url" in chosen:
        given["listen"] = chosen.get("listen", "none")
        given["broker_name"] = chosen.get("broker_name") or _host_name()
    host = HostSettings(**_fields_of(HostSettings, given))
    daemon = DaemonSettings(host=host, **_fields_of(DaemonSettings, given))
    return daemon, applied(SessionSettings(), _fields_of(SessionSettings, given))


def read_session_options(arguments: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """On the client's side: return the items of a request, and the content of their files."""
    items, files = [], {}
    for choice in choose(read_items(arguments), session_only=True):
        name = choice.option.name
        if choice.option.kind is Kind.FILE:
            files[name] = read_text(TextFile.at(choice.value), choice.item.place)
            items.append(f"{name}={valid_text(str(choice.value))}")
        else:
            items += [i.name if i.text is None else f"{i.name}={i.text}" for i in choice.items]
    return items, files


def parse_session_options(
    items: Iterable[str], files: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Return the fields of `SessionSettings` that a request sets. No file is opened for it."""
    unclaimed = {key(name): content for name, content in (files or {}).items()}
    given = {}
    for choice in choose(_request_items(items), session_only=True):
        option, value = choice.option, choice.value
        if option.kind is Kind.FILE:
            if key(option.name) not in unclaimed:
                raise OptionError(
                    f"The content of the file for {option.name} was not sent.",
                    "The daemon opens no path for a client: send the content in `files`.",
                )
            value = TextFile(unclaimed.pop(key(option.name)), choice.item.text or "")
        given[option.field] = value
    if unclaimed:
        raise OptionError(
            "A file was sent that no option names.", "Add its option, such as triggers=NAME."
        )
    _check_contents(given)
    return given


def session_items(settings: SessionSettings) -> list[str]:
    """The options in force, as items."""
    items = [*settings.filters, *settings.probe_rules]
    for option in SESSION_OPTIONS:
        value = None if option.kind is Kind.REPEATABLE else getattr(settings, option.field, None)
        if isinstance(value, TextFile):
            items.append(f"{option.name}={value.name}")
        elif option.value and value is not None:
            items.append(f"{option.name}={option.show(value)}")
        elif value:
            items.append(option.name)
    return items


def _check_contents(given: Mapping[str, Any]) -> None:
    """Refuse now what would fail a later start. The imports load what most commands do without."""
    if file := given.get("triggers"):
        from ynpd.sessions.triggers.parsing import parse_triggers

        parse_triggers(file.read(), file.name)
    if file := given.get("sampling_settings_path"):
        from ynpd.sessions.sampling_settings import parse_sampling_settings

        parse_sampling_settings(file)
    if file := given.get("tracing_settings_path"):
        from ynpd.sessions.agent.tracing_settings import parse_tracing_settings

        parse_tracing_settings(file)


def _request_items(items: Iterable[str]) -> Iterable[Item]:
    for number, item in enumerate(items, 1):
        name, equals, text = item.partition("=")
        if number > MAX_ITEMS:
            raise OptionError(f"There are more than {MAX_ITEMS} options.", "Give fewer.")
        if name.startswith("@") or key(name) == key(INCLUDE):
            raise OptionError(
                f"The daemon reads no {INCLUDE} for a client.", "Send the options that it holds."
            )
        yield Item(name, text if equals else None)


def _host_name() -> str:
    name = os.uname().nodename
    try:
        return daemon_name(name)
    except ValueError:
        raise OptionError(
            f"The host's name {name!r} cannot be a name at a broker.", "Give one with broker_name=."
        ) from None


def _from_systemd(variable: str) -> Path | None:
    first = os.environ.get(variable, "").partition(":")[0]  # a unit may have several
    return values.path(first) if first else None


def _fields_of(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: given[field.name] for field in fields(kind) if field.name in given}
