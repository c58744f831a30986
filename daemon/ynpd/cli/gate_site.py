"""Run by a launched Python as `sitecustomize`: it hides its own traces, and waits to be let go.

It is copied to the folder of a gate.Gate, and never imported by ynp. Any Python 3 may run it.
"""

# The program must not find pathlib imported.
# ruff: noqa: PTH102, PTH110, PTH120
import os
import sys
import time


def _vanish(folder: str) -> None:
    rest = [each for each in os.environ["PYTHONPATH"].split(":") if each != folder]
    if rest or os.path.exists(folder + "/was-empty"):
        os.environ["PYTHONPATH"] = ":".join(rest)
    else:
        del os.environ["PYTHONPATH"]
    sys.path.remove(folder)
    sys.path_importer_cache.pop(folder, None)


def _wait(folder: str) -> None:
    """A wrapper's other Pythons have no link. It leads to ynp in /proc, so breaks if ynp dies."""
    link = os.fsencode(folder + "/hold-" + str(os.getpid()))
    if os.access(link, os.F_OK):
        os.mkdir(folder + "/arrived")
    while os.access(link, os.F_OK):
        time.sleep(0.002)


def _pass(folder: str) -> None:
    _vanish(folder)
    del sys.modules["sitecustomize"]
    try:
        __import__("sitecustomize")  # `site` expects the ImportError, if there is no other
    finally:
        _wait(folder)


if __name__ == "sitecustomize":
    _pass(os.path.dirname(__file__))
