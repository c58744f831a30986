"""Turns items into values: the last one wins, and together they must make sense."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ynpd.server.options import values
from ynpd.server.options.lookup import find_option
from ynpd.server.options.syntax import Item
from ynpd.server.options.table import FORBIDS, NEEDS, SESSION_OPTIONS, Kind, Option

_MAX_QUOTED = 100  # characters of a wrong value that a message repeats


@dataclass(frozen=True, slots=True)
class Choice:
    option: Option
    items: list[Item]  # those that count: the last, or all of a repeatable option
    values: list[Any]

    @property
    def value(self) -> Any:
        return tuple(self.values) if self.option.kind is Kind.REPEATABLE else self.values[-1]

    @property
    def item(self) -> Item:
        return self.items[-1]


def choose(items: Iterable[Item], *, session_only: bool) -> list[Choice]:
    chosen: dict[str, Choice] = {}
    option = None
    for item in items:
        option = find_option(item, previous=option)
        if session_only and option not in SESSION_OPTIONS:
            raise item.place.error(
                f"{option.name} is an option of the daemon, not of a session.",
                "Give it to ynpd when that starts.",
            )
        value = _parse(item, option)
        repeatable = option.kind is Kind.REPEATABLE
        name = option.field if repeatable else option.name
        if not repeatable or value is None or name not in chosen:
            chosen[name] = Choice(option, [], [])
        chosen[name].items.append(replace(item, name=option.name))
        if not repeatable or value is not None:
            chosen[name].values.append(value)
    by_name = {
        item.name: replace(choice, items=[item])
        for choice in chosen.values()
        for item in choice.items
    }
    _check_together(by_name)
    return list(chosen.values())


def _parse(item: Item, option: Option) -> Any:
    text = "on" if item.text is None and option.flag else item.text
    if not text:
        raise item.place.error(f"The option {option.name} needs a value.", f"Write {option.usage}.")
    try:
        value = option.parse(text)
    except ValueError as error:
        # With an = in it, a value may have run on into another option's.
        hidden = option.kind is Kind.SECRET or "=" in text or "://" in text
        shown = "The value" if hidden else repr(text[:_MAX_QUOTED])
        raise item.place.error(f"{shown} is not a valid {option.name}.", str(error)) from None
    return values.path(value, item.place.folder) if option.kind in (Kind.PATH, Kind.FILE) else value


def _check_together(chosen: dict[str, Choice]) -> None:
    for name, others in FORBIDS.items():
        for other in others if name in chosen else ():
            if other in chosen and not _off(chosen[other].value):
                label = chosen[name].item.place.label
                cause = f"{other} conflicts with {name}{f' ({label})' if label else ''}."
                raise chosen[other].item.place.error(cause, "Leave one of them out.")
    for name, other in NEEDS:
        if name in chosen and other not in chosen:
            cause = f"{name} is given without {other}."
            raise chosen[name].item.place.error(cause, f"Add {other}=, or leave {name} out.")


def _off(value: object) -> bool:
    return value is False or value in (None, "off", "disable")
