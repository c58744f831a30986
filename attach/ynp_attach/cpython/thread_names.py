"""Reads the names that the `threading` module gives to a target's threads."""

from contextlib import suppress

from ynp_attach.cpython.layout import Layout
from ynp_attach.cpython.objects import Item, Objects
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int

_MAX_INTERPRETERS = 256
# A key that was misread, or replaced at the same address, hides the name for no more reads.
RECHECK_EVERY = 16


class ThreadNames:
    """Remembers where `threading._active` was. Names are read afresh, since they can change."""

    def __init__(self, memory: Memory, layout: Layout) -> None:
        self._memory = memory
        self._layout = layout
        self._searches: dict[int, tuple[_Search, _Search]] = {}

    def read(self, interpreter_address: int) -> dict[int, str]:
        """Return the name of each thread that can be read now, by its `threading.get_ident()`."""
        objects = Objects(self._memory, self._layout)
        try:
            active = self._find_active(objects, interpreter_address)
            if active is None:
                return {}
            named = {}
            for ident, thread in objects.items(active):
                with suppress(BadMemory):
                    if name := objects.find(objects.attributes(thread), "_name"):
                        named[ident, thread] = objects.integer(ident), objects.text(name)
            # A thread that ended meanwhile may have left its memory to another.
            remaining = Objects(self._memory, self._layout).items(active)
            return dict(named[item] for item in remaining if item in named)
        except BadMemory:
            return {}

    def _find_active(self, objects: Objects, interpreter: int) -> int | None:
        if interpreter not in self._searches:
            if len(self._searches) == _MAX_INTERPRETERS:
                self._searches.clear()
            self._searches[interpreter] = _Search("threading"), _Search("_active")
        in_modules, in_threading = self._searches[interpreter]
        modules = read_int(self._memory, interpreter + self._layout.interp_modules)
        threading = in_modules.find(objects, objects.items(modules))
        return threading and in_threading.find(objects, objects.attributes(threading))


class _Search:
    """Looks for one name in a dict again and again, reading only the keys that are new to it."""

    def __init__(self, name: str) -> None:
        self._name = name
        # The items that came before the name last time, or all of them if it was missing.
        self._passed: list[Item | None] = []
        self._misses = 0

    def find(self, objects: Objects, items: list[Item]) -> int | None:
        known, self._passed = self._passed, []
        for index, item in enumerate(items):
            try:
                is_new = index >= len(known) or known[index] != item
                if is_new and objects.key_name(item[0]) == self._name:
                    return item[1]
                self._passed.append(item)
            except BadMemory:
                self._passed.append(None)
        self._misses += 1
        if self._misses % RECHECK_EVERY == 0:
            self._passed.clear()
        return None
