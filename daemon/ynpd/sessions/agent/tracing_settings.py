"""Parses the tracing settings file."""

import re

from ynp.v1 import session_pb2
from ynpd.sessions.settings import SWITCH, TextFile
from ynpd.sessions.settings_file import clock, read_settings

LARGEST = 10**12


def parse_tracing_settings(file: TextFile) -> session_pb2.TracingSettings:
    """Read the file now. What it does not mention stays unset."""
    settings = session_pb2.TracingSettings()

    def apply(key: str, value: str) -> None:
        match key:
            case "time":
                settings.clock = clock(value)
            case "adaptive":
                if value not in SWITCH:
                    raise ValueError("The value of adaptive is not valid.", "Use true or false.")
                settings.adaptive = SWITCH[value]
            case "adaptive_min_method_invocation_count":
                settings.adaptive_min_calls = _number(key, value)
            case _:
                settings.adaptive_max_average_ns = _number(key, value.removesuffix("ns").rstrip())

    read_settings(file, "tracing", apply)
    return settings


def _number(key: str, text: str) -> int:
    if not re.fullmatch(r"\d(_?\d){0,19}", text) or int(text) > LARGEST:
        remedy = f"Use a whole number from 0 to {LARGEST}, in digits alone."
        raise ValueError(f"The value of {key} is not valid.", remedy)
    return int(text)
