"""Looks at processes without a session: opens one, lists them, dumps one's stacks."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ynp.v1 import common_pb2, process_pb2
from ynp_attach.discovery import python_processes
from ynp_attach.records import ThreadStack
from ynp_attach.target import Target
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.text import valid_text

MAX_WAIT_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Dump:
    process: common_pb2.Process
    time_ns: int
    threads: list[ThreadStack]


def open_target(pid: int, wait: float = 0.0) -> Target:
    if not 0 <= wait <= MAX_WAIT_SECONDS:
        raise Refusal(
            Reason.INVALID_ARGUMENT,
            f"Cannot wait {wait:g} s for Python to start.",
            f"Wait between 0 and {MAX_WAIT_SECONDS} s.",
        )
    with refusing_attach_errors():
        return Target.open(pid, wait)


def describe(target: Target) -> common_pb2.Process:
    info = target.info
    process = common_pb2.Process(
        pid=info.pid,
        app_name=valid_text(info.app_name),
        command=map(valid_text, info.command),
        user=valid_text(info.user),
        python_version=target.runtime.version,
        python_flavor=target.runtime.flavor,
        host=valid_text(os.uname().nodename),
    )
    process.start_time.FromNanoseconds(info.start_time_ns)
    return process


def list_processes() -> Iterator[tuple[process_pb2.ProcessEntry, int]]:
    """Yield each Python process, and its birth, which tells it from others that had its PID."""
    with refusing_attach_errors():
        processes = python_processes()
    for found in processes:
        entry = process_pb2.ProcessEntry(
            pid=found.info.pid,
            app_name=valid_text(found.info.app_name),
            command=map(valid_text, found.info.command),
            user=valid_text(found.info.user),
            python_version=found.python_version,
            python_flavor=found.python_flavor,
            attachable=found.attachable,
            problem=valid_text(found.problem),
        )
        yield entry, found.info.birth


def dump_process(pid: int, blocking: bool, share_cpu: bool) -> Dump:
    from ynp_attach.dump import dump  # loads the C core, which reading a file does without

    with open_target(pid) as target, refusing_attach_errors():
        return Dump(describe(target), time.time_ns(), dump(target, blocking, share_cpu))
