"""Splits option text into items: commas, quotes, comments and variables."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ynpd.sessions.text import one_line

INCLUDE = "options_file"

# A quote counts only at the start of a value, so that `app_name=bob's` needs no escape.
# Groups are atomic rather than possessive, which early Python 3.11 releases get wrong.
_ITEM = r"""\s*+ (?P<name> @ | (?> (?: (?!{comment}) [^=,] )* ) )
            (?: (?: = | (?<=@) ) \s*+
                (?: "(?P<double>[^"]*+)" \s*+ | '(?P<single>[^']*+)' \s*+
                  | (?!["']) (?P<bare> (?> (?: (?!{comment}) [^,] )* ) ) ) )?
            (?: , | \Z | {comment} .* )"""
_IN_ARGUMENT = re.compile(_ITEM.format(comment="(?!)"), re.VERBOSE)
_IN_FILE = re.compile(_ITEM.format(comment=r"""(?<![^\s,"'])\#"""), re.VERBOSE)
_VARIABLE = re.compile(r"\$\{(?P<name>\w*+)(?P<close>\}?)")


class OptionError(Exception):
    """An option is wrong: one line of cause, one of remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause = one_line(cause)
        self.remedy = one_line(remedy)
        super().__init__(f"{self.cause}\n{self.remedy}")


@dataclass(frozen=True, slots=True)
class Place:
    """Where an item was written: a line of a file, or else an argument."""

    label: str = ""  # as messages begin
    folder: Path = Path()  # where a relative path starts

    def error(self, cause: str, remedy: str) -> OptionError:
        return OptionError(f"{self.label}: {cause}" if self.label else cause, remedy)


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    text: str | None  # None for a flag
    place: Place = Place()
    quoted: bool = False


def key(name: str) -> str:
    """What is left of a name without the differences that do not matter."""
    return name.lower().replace("_", "").replace("-", "")


def split(text: str, place: Place) -> Iterator[Item]:
    """Yield the items of an argument or a line, unquoted and with variables expanded."""
    if "\0" in text:
        raise place.error("This holds a NUL character.", "Save the file as UTF-8 text.")
    position = 0
    while position < len(text):
        item = (_IN_FILE if place.label else _IN_ARGUMENT).match(text, position)
        if not item:
            raise place.error(
                "A quote does not close at the end of its value.",
                'Quote the whole value and put a comma after it: app_name="shop, eu",sampling.',
            )
        position = item.end()
        name = INCLUDE if item["name"] == "@" else _expand(item["name"].rstrip(), place)
        if item.lastgroup == "bare":
            yield Item(name, _expand(item["bare"].rstrip(), place), place)
        elif item.lastgroup in ("double", "single"):
            yield Item(name, _expand(item[item.lastgroup], place), place, quoted=True)
        elif name:
            yield Item(name, None, place)


def _expand(text: str, place: Place) -> str:
    def value(variable: re.Match[str]) -> str:
        name = variable["name"]
        if not variable["close"]:
            raise place.error(
                "A variable has no closing brace after its name.", "Write it as ${NAME}."
            )
        if name in os.environ:
            return os.environ[name]
        if name == "HOSTNAME":
            return os.uname().nodename
        raise place.error(
            f"The environment variable {name!r} is not set.",
            "Export it, or write its value instead.",
        )

    return _VARIABLE.sub(value, text)
