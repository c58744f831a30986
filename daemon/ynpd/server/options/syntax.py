"""Splits option text into items: commas, quotes and variables."""

import os
import re
from collections.abc import Iterable, Iterator

# A quote counts only at the start of a value, so that `app_name=bob's` needs no escape.
_ITEM = re.compile(
    r"""(?P<name>[^=,]*+)
        (?: = \s*+ (?: "(?P<double>[^"]*+)" \s*+ | '(?P<single>[^']*+)' \s*+
                     | (?!["']) (?P<bare>[^,]*+) ) )?
        (?: , | \Z )""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"\$\{(?P<name>[^}]*+)(?P<close>\}?)")


class OptionError(Exception):
    """An option is wrong: one line of cause, one of remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n{remedy}")
        self.cause = cause
        self.remedy = remedy


def split_items(texts: Iterable[str]) -> list[str]:
    """Return each flag and `name=value` in the texts, unquoted and with variables expanded."""
    return [_VARIABLE.sub(_expand, item) for text in texts for item in _split(text)]


def _split(text: str) -> Iterator[str]:
    position = 0
    while position < len(text):
        item = _ITEM.match(text, position)
        if not item:
            raise OptionError(
                f"A quote does not close at the end of its value in {text[position:]!r}.",
                'Quote the whole value, as in app_name="shop, eu".',
            )
        position = item.end()
        name = item["name"].strip()
        if item.lastgroup == "bare":
            yield f"{name}={item['bare'].rstrip()}"
        elif item.lastgroup in ("double", "single"):
            yield f"{name}={item[item.lastgroup]}"
        elif name:
            yield name


def _expand(variable: re.Match[str]) -> str:
    name = variable["name"]
    if not variable["close"]:
        raise OptionError(f"{variable[0]!r} has no closing brace.", "Write a variable as ${NAME}.")
    if name in os.environ:
        return os.environ[name]
    if name == "HOSTNAME":
        return os.uname().nodename
    raise OptionError(
        f"The environment variable {name!r} is not set.", "Export it, or write its value instead."
    )
