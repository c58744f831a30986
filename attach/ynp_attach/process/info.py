"""Describes a process as people know it: its command, its user and a short name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ynp_attach.process.handle import Process
from ynp_attach.process.procfs import TICK_NS, epoch_ns, read_stat, user_name
from ynp_attach.process.unit import unit_name

_MAX_COMMAND_BYTES = 64 << 10
_INTERPRETER = re.compile(r"(platform-)?python[\d.]*[dmtu]*(-dbg|-debug)?", re.IGNORECASE)
_OPTION_WITH_VALUE = re.compile(r"-[^-cmWXQ]*([cmWXQ])(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class ProcessInfo:
    """Bytes that are not UTF-8 appear in the texts as lone surrogates, as in `sys.argv`."""

    pid: int
    command: tuple[str, ...]
    user: str
    uid: int  # effective
    unit: str  # empty if it runs in none
    app_name: str
    start_time_ns: int  # since the Unix epoch
    birth: int  # clock ticks since boot; with `pid`, it identifies the process
    parent: int = 0  # 0 if it is outside our PID namespace


def describe(process: Process, *, with_command: bool = True) -> ProcessInfo:
    """Only the command is in the process's memory, and so may take long to read."""
    with process.folder() as folder:
        stat = read_stat(Path(f"/proc/{process.pid}"))
        cwd = os.path.realpath(folder / "cwd") if os.access(folder / "cwd", os.F_OK) else "/"
        cgroups = (folder / "cgroup").read_bytes() if (folder / "cgroup").exists() else b""
    # A process that has set its title pads it with zeros.
    raw = process.read("cmdline", _MAX_COMMAND_BYTES) if with_command else b""
    words = os.fsdecode(raw).rstrip("\0")
    command = tuple(words.split("\0")) if words else ()
    uid = process.status().uids[1]
    return ProcessInfo(
        pid=process.pid,
        command=command,
        user=user_name(uid),
        uid=uid,
        unit=unit_name(cgroups),
        app_name=app_name(command, cwd) or stat.name,
        start_time_ns=epoch_ns(stat.birth) // TICK_NS * TICK_NS,
        birth=stat.birth,
        parent=stat.parent,
    )


def is_interpreter_name(path: str) -> bool:
    return bool(_INTERPRETER.fullmatch(PurePosixPath(path).name))


def app_name(command: Sequence[str], cwd: str) -> str:
    """Name the script, module or program. Empty if the command does not tell."""
    if not command:
        return ""
    program, *arguments = command
    if not arguments and not program.startswith(("/", ".")):
        # Perhaps a title, such as "gunicorn: worker [shop]".
        program, *arguments = program.split() or [""]
        program = program.strip("[]:")
    if not is_interpreter_name(program):
        return PurePosixPath(program).name

    words = iter(arguments)
    for word in words:
        if option := _OPTION_WITH_VALUE.fullmatch(word):
            value = option[2] or next(words, "")
            if option[1] == "c":
                return "python-c"
            if option[1] == "m":
                return value.removesuffix(".__main__")
        elif word == "--check-hash-based-pycs":
            next(words, "")
        elif word == "--":
            return _script_name(next(words, "-"), cwd)
        elif word == "-" or not word.startswith("-"):
            return _script_name(word, cwd)
    return _script_name("-", cwd)


def _script_name(script: str, cwd: str) -> str:
    if script == "-":
        return "python-stdin"
    path = PurePosixPath(os.path.normpath(PurePosixPath(cwd, script)))
    if path.stem == "__main__":
        return path.parent.name
    return path.stem if path.suffix.lower() in (".py", ".pyc", ".pyw", ".pyz") else path.name
