"""Reads the values in a triggers file. Each function raises Mistake."""

import re

from ynp import times
from ynp.errors import InvalidArgument
from ynpd.sessions.triggers.model import Mistake

_NUMBER = r"([0-9]{1,15}(?:\.[0-9]+)?)\s*"
_MAX_SECONDS = 365 * 86400


def seconds(text: str, least: float = 0.0) -> float:
    try:
        value = times.duration(text).ToNanoseconds() / 1e9
    except InvalidArgument as error:
        raise Mistake(error.cause, error.remedy) from None
    if not least <= value <= _MAX_SECONDS:
        raise Mistake(f"The duration {text} is out of range.", f"Give {least:g}s to 365d.")
    return value


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or not int(text):
        raise Mistake(f"{text!r} is not a count.", "Give a whole number from 1, as in `max 3`.")
    return int(text)


def share(text: str) -> float | None:
    """0.8 for 80%, and None for what is no percentage."""
    match = re.fullmatch(f"{_NUMBER}%", text)
    return float(match[1]) / 100 if match else None


def size(text: str) -> int | None:
    """Bytes, and None for what is no size with a unit."""
    match = re.fullmatch(f"{_NUMBER}(?:([kmgt])(?:i?b)?|b)", text.lower())
    return round(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else None
