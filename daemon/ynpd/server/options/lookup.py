"""Finds the option that an item names, or says what is wrong with the name."""

import difflib
import re

from ynpd.server.options.syntax import Item, OptionError, key
from ynpd.server.options.table import BY_KEY, Kind, Option

_SEE_HELP = "`ynpd --help` lists the options."

# Anything else may be a token that strayed, and no message repeats it.
_LIKE_A_NAME = re.compile(r"[a-zA-Z_-]{1,40}")


def find_option(item: Item, previous: Option | None) -> Option:
    option = BY_KEY.get(key(item.name))
    if not option:
        raise _unknown(item, previous)
    if item.place.label and item.text and not item.quoted:
        _check_no_option_inside(item, option)
    return option


def _unknown(item: Item, previous: Option | None) -> OptionError:
    error = item.place.error
    if key(item.name) == "targetclr":
        return error(
            "The option targetclr does not apply to Python.",
            "Its counterpart is target_interpreter.",
        )
    nearest = difflib.get_close_matches(key(item.name[:50]), BY_KEY, n=1)
    remedy = f"Did you mean {BY_KEY[nearest[0]].name}?" if nearest else _SEE_HELP
    if previous and previous.kind is Kind.SECRET:
        remedy = f"{remedy} If it belongs to {previous.name}, quote the whole value."
        return error(f"What follows {previous.name} is not an option.", remedy)
    if first := BY_KEY.get(key(re.split(r"[\s:]", item.name, maxsplit=1)[0])):
        return error(
            f"{first.name} is followed by neither = nor a comma.",
            f"Write {first.usage}, and put commas between options.",
        )
    if _LIKE_A_NAME.fullmatch(item.name):
        return error(f"There is no option {item.name!r}.", remedy)
    if previous and not nearest:
        remedy = "A comma ends a value: write 1.5 or 1000 without one, and quote text that has one."
    what = f"What follows {previous.name}" if previous and not item.place.label else "This"
    return error(f"{what} is not an option.", remedy)


def _check_no_option_inside(item: Item, option: Option) -> None:
    """`dir=/data sampling` could be one option or two. In an argument, the shell has decided."""
    for word in (item.text or "").split()[1:]:
        name, equals, _ = word.partition("=")
        inner = BY_KEY.get(key(name))
        if inner and (equals or inner.flag):
            raise item.place.error(
                f"{inner.name} follows a space, so it may be part of the value of {option.name}.",
                "Put a comma before it, or quote the value.",
            )
