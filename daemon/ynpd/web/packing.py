"""Joins a module of the page and its imports into one script.

A request costs a browser far more than the code that it brings, and imports are found one level
at a time. The page's modules keep to named imports without circles, and to exported declarations
that are never assigned again. Any other form fails as a whole, with an error in the console.
"""

import json
import posixpath
import re
from collections.abc import Callable

MAIN = "main.js"

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\.[^"]+)";', re.MULTILINE)
_LATER_IMPORT = re.compile(r'\bimport\("(\.[^"]+)"\)(?!\.[A-Z])')  # a type's name follows in JSDoc
_EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) ([\w$]+))", re.MULTILINE)
_DEFAULT = re.compile(r"^export default ", re.MULTILINE)


def packed(entry: str, read: Callable[[str], str]) -> str:
    """A module whose default export holds the entry's exports.

    Other packs leave out what the main one has, and a module that two of them have runs once.
    """
    modules = _closure(entry, read)
    if entry == MAIN:
        lines = ["export const $modules = {};"]
    else:
        lines = [f"import {{ $modules }} from {_url(MAIN)};"]
        for name in _closure(MAIN, read):
            modules.pop(name, None)
    lines += (f"{_slot(name)} ??= {_as_value(name, text)};" for name, text in modules.items())
    return "\n".join([*lines, f"export default {_slot(entry)};", ""])


def _closure(entry: str, read: Callable[[str], str]) -> dict[str, str]:
    """The text of each module, after those that it imports."""
    found: dict[str, str] = {}
    begun: set[str] = set()

    def add(name: str) -> None:
        if name not in begun:
            begun.add(name)
            text = read(name)
            for _, other in _IMPORT.findall(text):
                add(_resolved(name, other))
            found[name] = text

    add(entry)
    return found


def _as_value(name: str, text: str) -> str:
    def now(match: re.Match[str]) -> str:
        return f"const {match[1].replace(' as ', ': ')} = {_slot(_resolved(name, match[2]))};"

    def later(match: re.Match[str]) -> str:
        return f"import({_url(_resolved(name, match[1]))}).then((pack) => pack.default)"

    exports = _EXPORT.findall(text)
    text, defaults = _DEFAULT.subn("const $default = ", _EXPORT.sub("", text))
    exports += ["default: $default"] * defaults
    text = _LATER_IMPORT.sub(later, _IMPORT.sub(now, text))
    return f"(() => {{\n{text}\nreturn {{ {', '.join(exports)} }};\n}})()"


def _resolved(importer: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(importer, "..", relative))


def _slot(name: str) -> str:
    return f"$modules[{json.dumps(name)}]"


def _url(entry: str) -> str:
    return json.dumps(f"./packed.js?entry={entry}")
