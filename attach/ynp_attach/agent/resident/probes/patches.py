"""Puts rules on the application's functions, and takes them off again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ynp_attach.agent.resident import native

if TYPE_CHECKING:
    from typing import Any

    from ynp_attach.agent.resident.probes.rules import Rule

# By owner and name: the owner, what it had, and our stand-in. An import may add one at any time.
_made: dict[tuple[int, str], tuple[Any, Any, Any]] = {}
_epoch: int | None = None


def begin(epoch: int) -> None:
    global _epoch
    _epoch = epoch


def apply(module: Any, dotted: str, rule: Rule) -> None:
    """What this version of the library lacks is passed over."""
    *classes, name = dotted.split(".")
    owner = module
    for each in classes:
        owner = _own(owner, each)
    found = _own(owner, name)
    if not callable(found) or rule[0] != _epoch or native.probe_detour(found, rule):
        return
    # Anything else would bind differently from our stand-in, or is in a class that cannot change.
    if not hasattr(type(found), "__get__") or isinstance(found, (staticmethod, classmethod)):
        return
    key, patch = (id(owner), name), (owner, found, native.probe_wrap(found, rule))
    if _made.setdefault(key, patch) is patch:
        _replace(owner, name, found, patch[2])
        if rule[0] != _epoch:  # stopped meanwhile, by another thread
            _made.pop(key, None)
            _replace(owner, name, patch[2], found)


def undo() -> None:
    global _epoch
    _epoch = None
    native.probe_end_detours()
    for key in list(_made):
        if patch := _made.pop(key, None):
            owner, found, stand_in = patch
            _replace(owner, key[1], stand_in, found)


def _own(owner: Any, name: str) -> Any:
    """Not getattr, which would make a lazy module load."""
    try:
        read = type.__getattribute__ if issubclass(type(owner), type) else object.__getattribute__
        return read(owner, "__dict__").get(name)
    except AttributeError:
        return None


def _replace(owner: Any, name: str, old: Any, new: Any) -> None:
    if _own(owner, name) is old:
        try:  # noqa: SIM105 (contextlib may not be loaded)
            setattr(owner, name, new)
        except (TypeError, AttributeError):
            pass
