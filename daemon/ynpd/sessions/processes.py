"""Looks at processes without a session: opens one, describes it, lists them."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from ynp.v1 import common_pb2, process_pb2
from ynp_attach.cpython.builds import Verdicts
from ynp_attach.cpython.runtime import Unsettled
from ynp_attach.discovery import python_children, python_processes, runs_python_in_a_copy
from ynp_attach.errors import NoSuchProcess, NotRunning
from ynp_attach.process import info, lineage
from ynp_attach.process.handle import Process
from ynp_attach.process.procfs import peek
from ynp_attach.target import Target
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.text import valid_text

MAX_WAIT_SECONDS = 600

_LOOK_SECONDS = 0.005
_CHILD_LOOK_SECONDS = 0.05  # that look reads every process of the host

mark_as_root = lineage.mark


@dataclass(frozen=True, slots=True)
class Opened:
    target: Target  # not resolved, if the process is a wrapper
    description: common_pb2.Process
    birth: int
    bootloader: bool = False  # it is not Python, and a child of it runs the program


def opened(target: Target) -> Opened:
    return Opened(target, describe(target), target.info.birth)


def _check_wait(wait: float) -> None:
    if not 0 <= wait <= MAX_WAIT_SECONDS:
        raise Refusal(
            Reason.INVALID_ARGUMENT,
            f"Cannot wait {wait:g} s for Python to start.",
            f"Wait between 0 and {MAX_WAIT_SECONDS} s.",
        )


def open_target(pid: int, wait: float = 0.0) -> Target:
    _check_wait(wait)
    with refusing_attach_errors():
        return Target.open(pid, wait)


def open_starting(pid: int, wait: float) -> Opened:
    """Wait for a process to become Python, or to prove the bootloader of a bundle."""
    _check_wait(wait)
    with refusing_attach_errors(), ExitStack() as on_failure:
        target = on_failure.enter_context(Target(Process.open(pid)))
        if _proves_bootloader(target, wait):
            facts = info.describe(target.process)
            root = Opened(target, describe_info(facts), facts.birth, bootloader=True)
        else:
            root = opened(target)
        on_failure.pop_all()
    return root


def _proves_bootloader(target: Target, wait: float) -> bool:
    """If not, the target is resolved."""
    verdicts: Verdicts = {}
    started = looked = time.monotonic()
    while (now := time.monotonic()) - started < wait:
        has_copy = False
        if now - looked >= _CHILD_LOOK_SECONDS:
            has_copy, looked = runs_python_in_a_copy(target.process.pid), time.monotonic()
        # This comes second: a process that has just become Python and forked has a copy too.
        with suppress(Unsettled):
            if target.resolve(verdicts):
                return False
            if has_copy:
                return True
        target.process.wait(_LOOK_SECONDS)
    target.refresh(0)
    return False


def open_root(pid: int, wait: float, wrapper: bool) -> Opened:
    """Open a process that a user has named. One that may be a wrapper is not waited for."""
    if not wrapper:
        return opened(open_target(pid, wait))
    with refusing_attach_errors(), ExitStack() as on_failure:
        target = on_failure.enter_context(Target(Process.open(pid)))
        try:
            is_python = target.settle(0)
        except NotRunning:
            is_python = False
        facts = target.info if is_python else info.describe(target.process)
        on_failure.pop_all()
    return opened(target) if is_python else Opened(target, describe_info(facts), facts.birth)


def open_process(pid: int, birth: int) -> Process:
    """Open the process that was seen before, and never another that has its PID now."""
    process = Process.open(pid)
    if not peek(pid, birth):
        process.close()
        raise NoSuchProcess(f"Process {pid} has exited.")
    return process


def describe(target: Target) -> common_pb2.Process:
    process = describe_info(target.info)
    process.python_version, process.python_flavor = target.runtime.version, target.runtime.flavor
    return process


def describe_info(facts: info.ProcessInfo) -> common_pb2.Process:
    process = common_pb2.Process(
        pid=facts.pid,
        app_name=valid_text(facts.app_name),
        command=map(valid_text, facts.command),
        user=valid_text(facts.user),
        host=valid_text(os.uname().nodename),
        unit=valid_text(facts.unit),
    )
    process.start_time.FromNanoseconds(facts.start_time_ns)
    return process


def list_processes(parent: int = 0) -> Iterator[tuple[process_pb2.ProcessEntry, int]]:
    """Yield each Python process, and its birth, which tells it from others that had its PID."""
    with refusing_attach_errors():
        processes = python_children(parent) if parent else python_processes()
    for found in processes:
        entry = process_pb2.ProcessEntry(
            pid=found.info.pid,
            parent_pid=found.info.parent,
            app_name=valid_text(found.info.app_name),
            command=map(valid_text, found.info.command),
            user=valid_text(found.info.user),
            python_version=found.python_version,
            python_flavor=found.python_flavor,
            attachable=found.attachable,
            problem=valid_text(found.problem),
        )
        yield entry, found.info.birth
