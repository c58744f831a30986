"""Reads arguments, with the items of each options file in the place of its name."""

import os
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from ynpd.server.options import values
from ynpd.server.options.syntax import INCLUDE, Item, Place, key, split
from ynpd.sessions.errors import Refusal
from ynpd.sessions.settings import TextFile

MAX_DEPTH = 8
MAX_FILES = 64
MAX_ITEMS = 10_000


def read_items(arguments: Iterable[str]) -> Iterator[Item]:
    items = (item for argument in arguments for item in split(argument, Place()))
    for number, item in enumerate(_including(items, (), count(1)), 1):
        if number > MAX_ITEMS:
            raise item.place.error(f"There are more than {MAX_ITEMS} options.", "Give fewer.")
        yield item


def read_text(file: TextFile, place: Place) -> str:
    """Read a file, and on failure name the place that asked for it."""
    try:
        return file.read()
    except Refusal as error:
        raise place.error(error.cause, error.remedy) from error


def _including(
    items: Iterable[Item], chain: tuple[str, ...], opened: Iterator[int]
) -> Iterator[Item]:
    for item in items:
        if key(item.name) != key(INCLUDE):
            yield item
            continue
        if not item.text:
            raise item.place.error(f"The option {INCLUDE} needs a value.", "Write @PATH.")
        try:
            path = values.path(values.file_name(item.text), item.place.folder)
        except ValueError as error:
            raise item.place.error(f"This is not a valid {INCLUDE}.", str(error)) from None
        real = os.path.realpath(path)
        if real in chain:
            circle = " > ".join((*chain[chain.index(real) :], real))
            raise item.place.error(f"{path} includes itself: {circle}.", "Take this option out.")
        if len(chain) >= MAX_DEPTH:
            cause = f"Options files are nested more than {MAX_DEPTH} deep."
            raise item.place.error(cause, "Name this one from a file further out.")
        if next(opened) > MAX_FILES:
            cause = f"More than {MAX_FILES} options files are included."
            raise item.place.error(cause, "Join some of them.")
        yield from _including(_items_in(path, item.place), (*chain, real), opened)


def _items_in(path: Path, named_at: Place) -> Iterator[Item]:
    text = read_text(TextFile.at(path), named_at)
    folder = path.parent if path.is_file() else Path()  # a pipe has no folder to speak of
    for number, line in enumerate(text.split("\n"), 1):
        yield from split(line, Place(f"{path}, line {number}", folder))
