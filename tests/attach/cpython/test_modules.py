"""A frame's module is named when its globals belong to its file, and never otherwise."""

import pytest

from tests.attach.cpython.fake_memory import Corrupting
from ynp_attach.cpython.modules import module_name

FUNCTIONS = """
import asyncio, importlib.util, runpy, zipimport
found = {}
for module in list(sys.modules.values()):
    for value in list(getattr(module, "__dict__", {}).values()):
        if type(value) is type(lambda: 0) and value.__code__.co_filename != "<string>":
            scope = value.__globals__
            found[id(scope), value.__code__.co_filename] = scope["__name__"]
result = [[*key, name] for key, name in found.items()]
"""

OUTLIVES_MAIN = """
import sys, threading
def report():
    threading.main_thread().join()
    print(id(globals()), sys._getframe().f_code.co_filename, flush=True)
    sys.stdin.read()
threading.Thread(target=report).start()
"""


def named(console, address, filename):
    return module_name(console.memory, console.layout, address, filename)


def test_each_function_gets_its_own_module_and_no_other(console):
    functions = console.run(FUNCTIONS)
    assert len(functions) > 50
    for index, (address, filename, name) in enumerate(functions):
        assert named(console, address, filename) == name, filename
        assert named(console, functions[index - 1][0], filename) == ""
        assert named(console, address, "<string>") == ""


def test_freed_globals_never_name_the_module_that_took_their_place(console):
    make = "scope = dict(__name__='{0}', __file__='/app/{0}.py'); result = id(scope)"
    address = console.run(make.format("первый"))
    assert named(console, address, "/app/первый.py") == "первый"
    console.run("del scope")
    assert named(console, address, "/app/первый.py") in ("", "первый")
    console.run("others = [dict(__name__='b', __file__='/app/b.py') for _ in range(1000)]")
    assert named(console, address, "/app/первый.py") == ""


@pytest.mark.parametrize("way", ["script", "relative script", "-c"])
def test_main_is_named_after_its_last_line(console, spawn, open_memory, tmp_path, way):
    (tmp_path / "café.py").write_text(OUTLIVES_MAIN)
    arguments = {
        "script": [tmp_path / "café.py"],
        "relative script": ["./café.py"],
        "-c": ["-c", OUTLIVES_MAIN],
    }
    process = spawn(console.python.path, *arguments[way], cwd=tmp_path)
    address, filename = process.stdout.readline().rstrip("\n").split(" ", 1)
    memory = open_memory(process)
    assert module_name(memory, console.layout, int(address), filename) == "__main__"
    assert module_name(memory, console.layout, int(address), "/other.py") == ""


def test_how_the_two_paths_may_differ(console):
    for name, file, code_file, belongs in [
        ("pkg.mod", "/app/./pkg/mod.py", "/app/pkg/mod.py", True),
        ("pkg.mod", "/app/pkg/mod.py", "pkg/mod.py", True),
        ("pkg", "/bundle/pkg/__init__.pyc", "pkg/__init__.py", True),
        ("pkg.mod", "/srv/pkg/mod.pyc", "/build/pkg/mod.py", True),
        ("__main__", "run.py", "/app/run.py", True),
        ("__main__", "/lib/site.py", "<frozen site>", True),
        ("pkg.site", "/app/pkg/site.py", "<frozen site>", False),
        ("pkg.mod", "/app/pkg/mod.py", "mod.py", False),
        ("mod", "/a/mod.py", "/b/mod.py", False),
        ("mod", "/a/mod.pyc", "/a/other.py", False),
        ("made_up", "", "/a/mod.py", False),
        ("__main__", "", "<string>", False),
        (None, "/a/mod.py", "/a/mod.py", False),
    ]:
        address = console.address(f"dict(__name__={name!r}, __file__={file!r})")
        assert named(console, address, code_file) == (name if belongs else ""), (file, code_file)


def test_garbage_gives_no_name_and_no_error(console):
    address, file = console.value("id(vars(sys.modules['json'])), sys.modules['json'].__file__")
    assert named(console, 0, file) == named(console, console.address("[1]"), file) == ""
    memories = [Corrupting(console.memory, seed) for seed in range(100)]
    assert {"", "json"} <= {module_name(m, console.layout, address, file) for m in memories}
