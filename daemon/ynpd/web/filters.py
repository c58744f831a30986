"""The page's use of the user's filter sets: editing them, and expanding them in requests."""

from typing import Any

from google.protobuf.message import Message

import ynp
from ynp import filter_sets


def act(action: str, body: object) -> dict[str, Any]:
    """Do what the page asks, and return the sets as they are then."""
    match action, body:
        case "list", _:
            pass
        case "save", {"name": str(name), "patterns": list(patterns)} if _texts(patterns):
            filter_sets.save(name, patterns)
        case "delete", {"name": str(name)}:
            filter_sets.delete(name)
        case "switch", {"names": list(names), "on": bool(on)} if _texts(names):
            filter_sets.switch(names, on=on)
        case _:
            raise ynp.InvalidArgument("This is no request about filter sets.", "Reload the page.")
    own, active = filter_sets.read_sets(), filter_sets.switched_on()
    sets = [
        {
            "name": name,
            "patterns": own.get(name, []),
            "on": name in active,
            "built_in": name not in own,
            "description": filter_sets.BUILT_IN.get(name, ""),
        }
        for name in [*filter_sets.BUILT_IN, *own]
    ]
    return {"path": str(filter_sets.sets_path()), "sets": sets}


def expand_sets(request: Message) -> None:
    """The daemon cannot read the user's file, so it gets the patterns."""
    for field, selector in request.ListFields():
        if field.message_type and field.message_type.name == "Selector":
            for rule in selector.filters:
                rule.patterns = filter_sets.expand(rule.patterns)
            # As in `ynp filters`, a set may be switched on while it is empty.
            if selector.filters and not any(r.patterns or r.include for r in selector.filters):
                del selector.filters[:]
                selector.unfiltered = True


def _texts(values: list[object]) -> bool:
    return all(isinstance(value, str) for value in values)
