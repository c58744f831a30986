"""Names the module of a frame from its globals, which may have been freed since."""

import posixpath

from ynp_attach.cpython.layout import Layout
from ynp_attach.cpython.objects import Item, Objects
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory

# The import system sets __name__, __loader__ and __file__ before a module's own code runs.
_LEADING_ITEMS = 32

# Frozen modules that go by another name than the one they were compiled under.
_FROZEN_ALIASES = {
    "_collections_abc": "collections.abc",
    "importlib._bootstrap": "_frozen_importlib",
    "importlib._bootstrap_external": "_frozen_importlib_external",
}


def module_name(memory: Memory, layout: Layout, globals_address: int, code_filename: str) -> str:
    """Return `__name__` from the globals, or "" unless they provably belong to the code's file."""
    objects = Objects(memory, layout)
    try:
        items = objects.items(globals_address)[:_LEADING_ITEMS]
        name = _text(objects, items, "__name__")
        if code_filename.startswith("<frozen "):
            frozen = code_filename.removeprefix("<frozen ").removesuffix(">")
            if name in (frozen, _FROZEN_ALIASES.get(frozen)):
                return name
            # `python -m` runs a frozen module as __main__.
            is_main = name == "__main__" and _spells(_text(objects, items, "__file__"), frozen)
            return name if is_main else ""
        if file := _text(objects, items, "__file__"):
            return name if _same_source(code_filename, file, name) else ""
        return name if name == "__main__" and _is_main(objects, items, code_filename) else ""
    except BadMemory:
        return ""


def _text(objects: Objects, items: list[Item], key: str) -> str:
    value = objects.find(items, key)
    return objects.text(value) if value else ""


def _is_main(objects: Objects, items: list[Item], code_filename: str) -> bool:
    loader = objects.find(items, "__loader__")
    if loader is None:
        return False
    # A script loses its __file__ at its last line, while its threads run on.
    if script := _text(objects, objects.attributes(loader), "path"):
        return _same_source(code_filename, script, "__main__")
    # Code from -c, standard input or the prompt has a file such as "<string>".
    return code_filename.startswith("<")


def _same_source(code_filename: str, module_file: str, name: str) -> bool:
    code, module = posixpath.normpath(code_filename), posixpath.normpath(module_file)
    if code == module:
        return True
    # Bytecode shipped without source keeps the path at which it was compiled.
    if module.endswith(".pyc"):
        module = module.removesuffix("c")
        if _spells(code, name):
            return True
    # We do not know which folder a relative path started from, so the name must agree too.
    shorter, longer = sorted((code, module), key=len)
    ends_alike = f"/{longer}".endswith(f"/{shorter}")
    return ends_alike and (name == "__main__" or _spells(shorter, name))


def _spells(path: str, name: str) -> bool:
    """Tell whether `path` ends as the source of the module `name` would."""
    stem = "/" + name.replace(".", "/")
    return f"/{path}".endswith((f"{stem}.py", f"{stem}/__init__.py"))
