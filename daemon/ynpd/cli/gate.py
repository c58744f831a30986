"""Holds a launched Python just before its program's first line, until recording has begun."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

_PYTHON = re.compile(r"python(3[\d.]*[dt]*(-dbg)?)?")
_LONG_PATH_SCRIPT = re.compile(r"#!/bin/sh\n'''exec' (.*) \"\$0\" \"\$@\"\n")  # as pip writes them
_SHORT_OPTIONS = re.compile(r"-([^-cmWX]*)(?:([cmWX])(.*))?", re.DOTALL)
_POLL_SECONDS = 0.002


def obstacle(command: Sequence[str]) -> str | None:
    """Why this command cannot be held, if it cannot."""
    words = [*_interpreter(command[0]), *command]
    if _PYTHON.fullmatch(Path(command[0]).name):
        words = list(command)
    elif Path(words[0]).name == "env":
        words = [word for word in words[1:] if word != "-S"]
    if not words or not _PYTHON.fullmatch(Path(words[0]).name):
        return f"'{command[0]}' is neither Python nor a Python script"
    arguments = iter(words[1:])
    for argument in arguments:
        if argument == "--check-hash-based-pycs":
            next(arguments, None)
            continue
        if argument == "-" or not (options := _SHORT_OPTIONS.fullmatch(argument)):
            break
        flags, with_value, value = options.groups()
        if deaf := next((flag for flag in flags if flag in "IES"), None):
            return f"Python runs with -{deaf}"
        if with_value in ("c", "m"):
            break
        if with_value and not value:
            next(arguments, None)
    return None


def _interpreter(program: str) -> list[str]:
    """The words of a script's #! line."""
    try:
        with Path(shutil.which(program) or "").open("rb") as file:
            start = os.fsdecode(file.read(4096))
    except OSError:
        return []
    if wrapped := _LONG_PATH_SCRIPT.match(start):
        return wrapped[1].replace('"', "").replace("'", "").split()
    return start.partition("\n")[0][2:].split() if start.startswith("#!") else []


class Gate:
    """A private folder, which is first on the command's PYTHONPATH until its `site` has run."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="ynp-")).resolve()
        shutil.copy(Path(__file__).with_name("gate_site.py"), self._folder / "sitecustomize.py")

    def hold(self, environment: dict[bytes, bytes]) -> None:
        """Call this in the forked child, before it execs with this environment."""
        (self._folder / f"hold-{os.getpid()}").symlink_to(f"/proc/{os.getppid()}")
        before = environment.get(b"PYTHONPATH")
        if before == b"":
            (self._folder / "was-empty").touch()
        environment[b"PYTHONPATH"] = b":".join(filter(None, [bytes(self._folder), before]))

    def wait(self, seconds: float, has_ended: Callable[[], object]) -> bool:
        """Whether the command has arrived, and is held."""
        deadline = time.monotonic() + seconds
        while not (self._folder / "arrived").exists():
            if has_ended() or time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def open(self) -> None:
        for link in self._folder.glob("hold-*"):
            link.unlink()

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
