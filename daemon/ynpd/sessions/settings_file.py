"""Reads the `key=value` lines that the sampling and the tracing settings files are made of."""

import difflib
import re
from collections.abc import Callable, Sequence

from ynp.v1 import common_pb2
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.settings import TextFile
from ynpd.sessions.text import one_line

_KEYS = {
    "sampling": ("time", "sampling_period_ms"),
    "tracing": (
        "time",
        "adaptive",
        "adaptive_min_method_invocation_count",
        "adaptive_max_average_method_time_ns",
    ),
}
_SPELLINGS = {key.replace("_", ""): key for keys in _KEYS.values() for key in keys}
_EXAMPLES = {"sampling": "sampling_period_ms=2.5", "tracing": "time=cpu"}
_CLOCKS = {"cpu": common_pb2.CLOCK_CPU, "wall": common_pb2.CLOCK_WALL}
_LONGEST_KEY = 50


def read_settings(file: TextFile, purpose: str, apply: Callable[[str, str], None]) -> None:
    """Pass on each key and value. `apply` raises ValueError with a cause and a remedy.

    No message repeats the file's text, in case the wrong file was named and it holds a secret.
    """
    for number, line in enumerate(file.read().lower().split("\n"), 1):
        for item in filter(str.strip, line.partition("#")[0].split(",")):
            try:
                name, equals, value = item.partition("=")
                if not equals:
                    remedy = f"Write it like {_EXAMPLES[purpose]}."
                    raise ValueError("This is not key=value.", remedy)
                apply(_key(name, purpose), value.strip().strip("\"'"))
            except ValueError as error:
                cause, remedy = error.args
                place = f"{one_line(file.name)}, line {number}"
                raise Refusal(Reason.INVALID_ARGUMENT, f"{place}: {cause}", remedy) from None


def clock(value: str) -> common_pb2.Clock.ValueType:
    if value not in _CLOCKS:
        raise ValueError("The value of time is not valid.", "Use cpu or wall.")
    return _CLOCKS[value]


def _key(name: str, purpose: str) -> str:
    name = re.sub("[_-]", "", name.strip())
    key = _SPELLINGS.get(name)
    if not key:
        nearest = difflib.get_close_matches(name[:_LONGEST_KEY], _SPELLINGS, n=1)
        remedy = f"Did you mean {_SPELLINGS[nearest[0]]}?" if nearest else _use(_KEYS[purpose])
        raise ValueError("There is no such key.", remedy)
    if key not in _KEYS[purpose]:
        other = next(each for each in _KEYS if each != purpose)
        raise ValueError(f"The key {key} is for {other}, not {purpose}.", "Leave it out.")
    return key


def _use(keys: Sequence[str]) -> str:
    return f"Use {', '.join(keys[:-1])} or {keys[-1]}."
