"""Parses the sampling settings file."""

import re

from ynp.v1 import session_pb2
from ynp_attach.sampler import MAX_RATE_HZ, MIN_RATE_HZ
from ynpd.sessions.settings import TextFile
from ynpd.sessions.settings_file import clock, read_settings

_PERIOD = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(?:ms)?")


def parse_sampling_settings(file: TextFile) -> session_pb2.SamplingSettings:
    """Read the file now. What it does not mention stays unset."""
    settings = session_pb2.SamplingSettings()

    def apply(key: str, value: str) -> None:
        if key == "time":
            settings.clock = clock(value)
        else:
            settings.rate_hz = 1000 / _period_ms(value)

    read_settings(file, "sampling", apply)
    return settings


def _period_ms(text: str) -> float:
    shortest, longest = 1000 / MAX_RATE_HZ, 1000 / MIN_RATE_HZ
    number = _PERIOD.fullmatch(text)
    if not number or not shortest <= float(number[1]) <= longest:
        remedy = f"Use a number of milliseconds from {shortest:g} to {longest:g}."
        raise ValueError("The value of sampling_period_ms is not valid.", remedy)
    return float(number[1])
