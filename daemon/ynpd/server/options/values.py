"""Parses option values. Each parser raises ValueError with what it expects."""

import grp
import ipaddress
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from ynp.broker.urls import Broker
from ynpd.server.options.syntax import OptionError
from ynpd.sessions.agent import probe_rules
from ynpd.sessions.naming import MACRO, SNAPSHOT_MACROS
from ynpd.sessions.settings import SWITCH, Rule

_T = TypeVar("_T")

_MAX_NAME_LENGTH = 200
_MAX_PATH_LENGTH = 4095
_LARGEST = 10**12
_OWN_LABELS = (
    *("service_name", "app_name", "host", "host_name", "unit", "systemd_unit", "part"),
    "pyroscope_spy",  # Pyroscope makes it of spyName, and refuses a push that has a label twice
)
_NUMBER = r"(\d{1,20}(?:\.\d*)?|\.\d+)"


def switch(text: str) -> bool:
    if text.lower() not in SWITCH:
        raise ValueError("Use on or off.")
    return SWITCH[text.lower()]


def final_switch(text: str) -> bool:
    if not SWITCH.get(text.lower()):
        raise ValueError("Give it with no value. Once given, it cannot be turned off.")
    return True


def choice(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(f"Use {' or '.join(words)}.")
        return text.lower()

    return parse


def or_off(parse: Callable[[str], _T]) -> Callable[[str], _T | None]:
    return lambda text: None if text.lower() in ("off", "none") else parse(text)


def on_exit(text: str) -> bool:
    return choice("snapshot", "off")(text) == "snapshot"


def tracing(text: str) -> str:
    if text.lower() in SWITCH:
        return "dynamic" if switch(text) else "off"
    return choice("dynamic", "full", "off")(text)


def interpreter(text: str) -> int | None:
    return None if text.lower() == "all" else integer(0)(text)


def probe_rule(mode: str, text: str) -> str:
    probe_rules.matching(text)
    return f"{mode}={text}"


def integer(least: int, most: int = _LARGEST) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d{1,20}", text) or not least <= int(text) <= most:
            raise ValueError(f"Use a whole number from {least} to {most}.")
        return int(text)

    return parse


def rate(text: str) -> float:
    number = re.fullmatch(rf"{_NUMBER}\s*(?:(k?)hz)?", text.lower())
    hertz = float(number[1]) * (1000 if number[2] else 1) if number else 0
    if not 0.1 <= hertz <= 10_000:
        raise ValueError("Use a rate from 0.1 to 10000 Hz.")
    return hertz


def share(most: int) -> Callable[[str], float]:
    """A percentage, as a fraction. Its sign is needed, since 0.5 could also mean a half."""

    def parse(text: str) -> float:
        number = re.fullmatch(rf"{_NUMBER}\s*%", text)
        if not number or not 0 < float(number[1]) <= most:
            raise ValueError(f"Use a percentage above 0 and up to {most}, with its sign: 50%.")
        return float(number[1]) / 100

    return parse


def duration(bare_unit: str, least: str, most: str) -> Callable[[str], float]:
    """Seconds. With no `bare_unit`, a number alone is refused."""

    def parse(text: str) -> float:
        if re.fullmatch(r"[\d.]+", text):
            if not bare_unit:
                raise ValueError("A number alone is ambiguous. Add a unit, as in 12h or 30d.")
            text += bare_unit
        seconds = _seconds(text)
        if not _seconds(least) <= seconds <= _seconds(most):
            raise ValueError(f"Use a duration from {least} to {most}, in ms, s, m, h or d.")
        return seconds

    return parse


def _seconds(text: str) -> float:
    from ynp import InvalidArgument, times  # loads gRPC, which help does without

    try:
        return times.duration(text).ToNanoseconds() / 1e9 if len(text) <= _MAX_NAME_LENGTH else -1
    except InvalidArgument:
        return -1


def size(least: str, most: str = "1024T", needs_unit: bool = False) -> Callable[[str], int]:
    """Bytes. K, M, G and T are powers of 1024."""

    def parse(text: str) -> int:
        if needs_unit and re.fullmatch(_NUMBER, text):
            raise ValueError("A number alone is ambiguous. Add a unit, as in 512M or 10G.")
        if not _bytes(least) <= _bytes(text) <= _bytes(most):
            raise ValueError(f"Use a size from {least} to {most}, in B, K, M, G or T.")
        return _bytes(text)

    return parse


def _bytes(text: str) -> int:
    number = re.fullmatch(rf"{_NUMBER}\s*(?:([kmgt])i?)?b?", text.lower())
    return round(float(number[1]) * 2 ** (10 * " kmgt".index(number[2] or " "))) if number else -1


def size_or_share(text: str) -> int | float:
    """Bytes as an int, or a fraction as a float."""
    if re.fullmatch(_NUMBER, text):
        raise ValueError("A number alone is ambiguous. Write a size, 512M, or a percentage, 80%.")
    return share(100)(text) if text.endswith("%") else size("1B")(text)


def ports(text: str) -> range:
    numbers = re.fullmatch(r"(\d{1,5})(?:\s*-\s*(\d{1,5}))?", text)
    if numbers:
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if 0 < first <= last <= 65535 or first == last == 0:
            return range(first, last + 1)
    raise ValueError("Use a port from 1 to 65535, a range such as 10001-10010, or 0 for any.")


def listen(text: str) -> str:
    if text.lower() in ("localhost", "all", "none"):
        return text.lower()
    try:
        return str(ipaddress.ip_address(text.removeprefix("[").removesuffix("]")))
    except ValueError:
        raise ValueError("Use localhost, all, none, or an IP address with no port.") from None


def listen_somewhere(text: str) -> str:
    with suppress(ValueError):
        if (place := listen(text)) != "none":
            return place
    raise ValueError("Use localhost, all, or an IP address with no port.")


def bearer_token(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,1000}", text):
        raise ValueError("Use up to 1000 ASCII characters, with no spaces.")
    return text


def broker_url(text: str) -> str:
    return str(Broker.parse(text))


def push_url(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text)
        plain = text.isprintable() and not re.search(r"[ ?#]", text) and "@" not in url.path
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return text
    raise ValueError(
        "Write it as http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]."
        " In a password, write / as %2F, ? as %3F and # as %23."
    )


def push_label(text: str) -> tuple[str, str]:
    label = re.fullmatch(r"([A-Za-z][\w.]{0,99})\s*:\s*([^,{}]{1,200})", text, re.ASCII)
    if not label or not text.isprintable():
        raise ValueError("Write it as region:eu-1. A name has letters, digits, _ and dots.")
    if label[1].replace(".", "_") in _OWN_LABELS:
        raise ValueError(f"The daemon sets {label[1]} itself. Use another name.")
    return label[1], label[2]


def rule(text: str) -> Rule | None:
    if text.lower() in ("all", "none"):
        return Rule("all") if text.lower() == "all" else None
    kind, _, pattern = (part.strip() for part in text.partition(":"))
    if kind.lower() not in ("unit", "user", "command") or not pattern:
        raise ValueError("Use all, unit:GLOB, user:NAME, command:GLOB or none.")
    if pattern[0] in "\"'":
        raise ValueError('Put the quotes around the whole value, as in "command:*app.py *".')
    return Rule(kind.lower(), pattern)


def path(text: str, folder: Path = Path()) -> Path:
    # A shell does not expand the ~ in `--dir=~/x`, or after a comma.
    named = folder / os.path.expanduser(text)  # noqa: PTH111 (Path's can raise)
    try:
        return named.absolute()
    except FileNotFoundError:
        cause = f"{named} starts at the working directory, which has been deleted."
        raise OptionError(cause, "Change to another, or give the whole path.") from None


def file_name(text: str) -> str:
    if len(text) > _MAX_PATH_LENGTH:
        raise ValueError(f"Use at most {_MAX_PATH_LENGTH} characters.")
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        raise ValueError("This locale cannot spell that path. Use a UTF-8 locale.") from None
    return text


def snapshot_folder(text: str) -> str:
    return _with_macros(file_name(text), ["app_name"])


def group(text: str) -> int:
    try:
        return (grp.getgrgid(int(text)) if text.isdecimal() else grp.getgrnam(text)).gr_gid
    except (KeyError, OverflowError):
        raise ValueError("Name a group that exists on this host.") from None


def app_name(text: str) -> str:
    return _name(text, ["default"])


def snapshot_name_format(text: str) -> str:
    return _name(text, SNAPSHOT_MACROS)


def _name(text: str, macros: Sequence[str]) -> str:
    if len(text) > _MAX_NAME_LENGTH:
        raise ValueError(f"Use at most {_MAX_NAME_LENGTH} characters.")
    return _with_macros(text, macros)


def _with_macros(text: str, macros: Sequence[str]) -> str:
    for name in MACRO.findall(text):
        if name.lower() not in macros:
            known = ", ".join(f"{{{macro}}}" for macro in macros)
            raise ValueError(f"{{{name}}} is not one of its macros: {known}.")
    return MACRO.sub(lambda macro: macro[0].lower(), text)


def filter_rule(kind: str, text: str) -> str:
    from ynpd.analysis.patterns import split_patterns
    from ynpd.profile.errors import BadRequest

    try:
        return f"{kind}={','.join(split_patterns(text))}"
    except BadRequest as error:
        raise ValueError(f"{error.cause} {error.remedy}") from None
