"""Parses the sampling settings file."""

import difflib
import re

from ynp.v1 import common_pb2, session_pb2
from ynp_attach.sampler import MAX_RATE_HZ, MIN_RATE_HZ
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.settings import TextFile
from ynpd.sessions.text import valid_text

_CLOCKS = {"cpu": common_pb2.CLOCK_CPU, "wall": common_pb2.CLOCK_WALL}
_TRACING_KEYS = (
    "adaptive",
    "adaptive_min_method_invocation_count",
    "adaptive_max_average_method_time_ns",
)
_KEYS = {key.replace("_", ""): key for key in ("time", "sampling_period_ms", *_TRACING_KEYS)}
_PERIOD = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(?:ms)?")
_LONGEST_KEY = 50


def parse_sampling_settings(file: TextFile) -> session_pb2.SamplingSettings:
    """Read the file now. What it does not mention stays unset."""
    settings = session_pb2.SamplingSettings()
    for number, line in enumerate(file.read().lower().split("\n"), 1):
        for item in filter(str.strip, line.partition("#")[0].split(",")):
            try:
                _apply(item, settings)
            except ValueError as error:
                cause, remedy = error.args
                place = f"{valid_text(file.name)}, line {number}"
                raise Refusal(Reason.INVALID_ARGUMENT, f"{place}: {cause}", remedy) from None
    return settings


def _apply(item: str, settings: session_pb2.SamplingSettings) -> None:
    # No message repeats the file's text, in case the wrong file was named and it holds a secret.
    name, equals, value = item.partition("=")
    if not equals:
        raise ValueError("This is not key=value.", "Write it like sampling_period_ms=2.5.")
    name = re.sub("[_-]", "", name.strip())
    value = value.strip().strip("\"'")
    match _KEYS.get(name):
        case "time":
            if value not in _CLOCKS:
                raise ValueError("The value of time is not valid.", "Use cpu or wall.")
            settings.clock = _CLOCKS[value]
        case "sampling_period_ms":
            settings.rate_hz = 1000 / _period_ms(value)
        case None:
            nearest = difflib.get_close_matches(name[:_LONGEST_KEY], _KEYS, n=1)
            remedy = f"Did you mean {_KEYS[nearest[0]]}?" if nearest else None
            raise ValueError("There is no such key.", remedy or "Use time or sampling_period_ms.")
        case key:
            raise ValueError(f"The key {key} is for tracing, not sampling.", "Leave it out.")


def _period_ms(text: str) -> float:
    shortest, longest = 1000 / MAX_RATE_HZ, 1000 / MIN_RATE_HZ
    number = _PERIOD.fullmatch(text)
    if not number or not shortest <= float(number[1]) <= longest:
        remedy = f"Use a number of milliseconds from {shortest:g} to {longest:g}."
        raise ValueError("The value of sampling_period_ms is not valid.", remedy)
    return float(number[1])
