"""The patterns of a filter rule, and the sets that are told by a function's file."""

import re
from collections.abc import Callable

from ynpd.profile.errors import BadRequest

_PACKAGES = re.compile(r"/(site|dist)-packages/")
_LIBRARY = re.compile(r"^<frozen |/lib(64)?/python3\.?\d+t?(/|\.zip/)")
SETS: dict[str, Callable[[str], object]] = {
    "@stdlib": lambda file: _LIBRARY.search(file) and not _PACKAGES.search(file),
    "@site-packages": _PACKAGES.search,
}


def split_patterns(text: str) -> list[str]:
    patterns = [part.strip().removesuffix(".*").removesuffix(".") for part in text.split(",")]
    patterns = [p.lower() if p.startswith("@") else p for p in patterns if p]
    if not patterns:
        raise BadRequest("A filter has no pattern.", "Name a module, such as shop.billing.")
    for pattern in patterns:
        if pattern.startswith("@") and pattern not in SETS:
            cause = f"There is no filter set {pattern[:100]!r}."
            raise BadRequest(cause, f"Use {', '.join(SETS)}, or spell out its patterns.")
        if re.search(r"[*?/]", pattern):
            cause = f"The pattern {pattern[:100]!r} is a glob or a path."
            raise BadRequest(cause, "Give the start of a dotted name, such as shop.billing.")
    return patterns
