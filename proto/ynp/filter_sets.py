"""The user's named sets of filter patterns, and which of them are switched on."""

import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path

from ynp import output
from ynp.errors import InvalidArgument, StorageError

BUILT_IN = {"stdlib": "Python's standard library", "site-packages": "every installed package"}

_MAX_BYTES = 1 << 20
_MAX_EDITED = 1000  # patterns: each edit of a list makes tomlkit go through all of it


def sets_path() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "ynp", "filters.toml")


def set_name(text: str) -> str:
    return text.strip().removeprefix("@").lower()


def read_sets() -> dict[str, list[str]]:
    path = sets_path()
    remedy = 'Write each set as name = ["package", "other.module"].'
    try:
        found = tomllib.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"{path}: {error}.", remedy) from None
    sets: dict[str, list[str]] = {}
    for key, patterns in found.items():
        name = set_name(key)
        if not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
            raise InvalidArgument(f"{path}: {key!r} is not a list of patterns.", remedy)
        if name in sets or name in BUILT_IN:
            raise InvalidArgument(f"{path}: there is a set {name!r} already.", "Rename it.")
        sets[name] = patterns
    return sets


def expand(patterns: str) -> str:
    """Replace the user's sets in a comma list by their patterns. The daemon knows the others."""
    if "@" not in patterns:
        return patterns
    sets, done = read_sets(), set()
    pending, plain = patterns.split(","), []
    while pending:
        pattern = pending.pop()
        name = set_name(pattern)
        if not pattern.strip().startswith("@") or name in BUILT_IN:
            plain.append(pattern)
        elif name not in done:
            _check_known([name], sets)
            done.add(name)
            pending += [part for each in sets[name] for part in each.split(",")]
    return ",".join(reversed(plain))


def switched_on() -> list[str]:
    """A set that has been removed from the file since is off."""
    names = _read(_switches_path()).splitlines()
    known = BUILT_IN.keys() | read_sets().keys() if names else set()
    return [name for name in map(set_name, names) if name in known]


def switch(names: Iterable[str], *, on: bool) -> None:
    chosen = list(map(set_name, names))
    _check_known(chosen, read_sets())
    active = [name for name in switched_on() if name not in chosen] + chosen * on
    _write_switches(active)


def save(name: str, patterns: Iterable[str]) -> None:
    """Add or change one set. The rest of the file stays as the user wrote it."""
    name, sets = set_name(name), read_sets()
    if name in BUILT_IN:
        raise InvalidArgument(f"The set '@{name}' is built in.", "Choose another name.")
    if name not in sets and not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InvalidArgument(
            f"{name[:100]!r} is no name for a set.", "Use up to 100 letters, digits, - and _."
        )
    parts = [part.strip() for each in patterns for part in each.split(",") if part.strip()]
    if max(len(parts), len(sets.get(name, ()))) > _MAX_EDITED:
        raise InvalidArgument(
            f"The set '@{name}' has more than {_MAX_EDITED} patterns.", f"Edit {sets_path()}."
        )
    _check_known(_references(parts), [*sets, name])
    _edit(name, list(dict.fromkeys(parts)))


def delete(name: str) -> None:
    name, sets = set_name(name), read_sets()
    if name in BUILT_IN:
        raise InvalidArgument(f"The set '@{name}' is built in.", "Switch it off instead.")
    _check_known([name], sets)
    for other, patterns in sets.items():
        if other != name and name in _references(patterns):
            raise InvalidArgument(f"The set '@{other}' uses '@{name}'.", "Change that set first.")
    _edit(name, None)
    _write_switches(switched_on())  # or a later set of this name would begin switched on


def _references(patterns: Iterable[str]) -> list[str]:
    parts = ",".join(patterns).split(",")
    return [set_name(part) for part in parts if part.strip().startswith("@")]


def _edit(name: str, patterns: list[str] | None) -> None:
    import tomlkit

    path = sets_path()
    document = tomlkit.parse(_read(path))
    key = next((key for key in document if set_name(key) == name), name)
    if patterns is None:
        del document[key]
    elif key not in document:
        document[key] = patterns
    else:
        # Item by item, which keeps the comments beside those that stay.
        items = document.item(key)
        assert isinstance(items, tomlkit.items.Array)
        for index in reversed(range(len(items))):
            if items[index] not in patterns:
                del items[index]
        kept = set(items)
        items.extend(pattern for pattern in patterns if pattern not in kept)
    _write(path, document.as_string())


def _write_switches(names: Iterable[str]) -> None:
    _write(_switches_path(), "".join(f"{name}\n" for name in dict.fromkeys(names)))


def _write(path: Path, text: str) -> None:
    data = text.encode()
    if len(data) > _MAX_BYTES:
        raise InvalidArgument(f"{path} would be larger than 1 MiB.", "Use fewer patterns.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot make {error.filename}: {error.strerror}.", "") from None
    with output.writing(path) as file:
        file.write(data)


def _switches_path() -> Path:
    return sets_path().with_suffix(".on")


def _check_known(names: Iterable[str], sets: Iterable[str]) -> None:
    known = [*BUILT_IN, *sets]
    for name in names:
        if name not in known:
            choices = ", ".join(f"@{each}" for each in known)
            raise InvalidArgument(
                f"There is no filter set '@{name}'.", f"Use {choices}, or add it to {sets_path()}."
            )


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.", "Check the file.") from None
    except UnicodeDecodeError:
        raise InvalidArgument(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    if len(text) > _MAX_BYTES:
        raise InvalidArgument(f"{path} is larger than 1 MiB.", "Use fewer patterns.")
    return text
