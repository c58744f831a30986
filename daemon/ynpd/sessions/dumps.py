"""Takes the stacks of a process, and of its descendants, without a session."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ynp.v1 import common_pb2
from ynp_attach.discovery import python_descendants
from ynp_attach.records import ThreadStack
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.processes import describe, describe_info, open_root, open_target
from ynpd.sessions.settings import SessionSettings

if TYPE_CHECKING:
    from ynp_attach.tasks import TaskStack


@dataclass(frozen=True, slots=True)
class Dump:
    process: common_pb2.Process
    time_ns: int
    threads: list[ThreadStack]
    problem: str = ""  # why there are no threads
    tasks: "list[TaskStack]" = field(default_factory=list)


def dump_process(
    pid: int,
    blocking: bool,
    options: SessionSettings,
    birth: int | None = None,
    *,
    locals: bool = False,
    tasks: bool = False,
) -> Dump:
    from ynp_attach.dump import dump  # loads the C core, which reading a file does without

    with open_target(pid) as target, refusing_attach_errors():
        if birth not in (None, target.info.birth):
            raise Refusal(Reason.NO_SUCH_PROCESS, f"Process {pid} has exited.", "")
        asked = blocking, options.share_cpu, locals, options.target_interpreter
        taken = Dump(describe(target), time.time_ns(), dump(target, *asked))
        if tasks:
            from ynp_attach.tasks import dump_tasks

            taken.tasks.extend(dump_tasks(target))
        return taken


def dump_family(
    pid: int, blocking: bool, options: SessionSettings, *, locals: bool = False, tasks: bool = False
) -> list[Dump]:
    """The process, which need not be Python, and then its Python descendants by rising PID."""
    root = open_root(pid, 0, wrapper=True)
    root.target.close()
    with refusing_attach_errors():
        descendants = python_descendants(pid)
    if not root.description.python_version and not descendants:
        cause = f"Neither process {pid} nor any of its descendants is Python."
        raise Refusal(Reason.NOT_PYTHON, cause, "`ynp ps` lists the Python processes.")

    def attempt(process: common_pb2.Process, birth: int) -> Dump:
        try:
            return dump_process(process.pid, blocking, options, birth, locals=locals, tasks=tasks)
        except Refusal as refusal:
            return Dump(process, time.time_ns(), [], refusal.cause)

    first = Dump(root.description, time.time_ns(), [], f"Process {pid} is not Python.")
    if root.description.python_version:
        first = attempt(root.description, root.birth)
    return [first, *(attempt(describe_info(each.info), each.info.birth) for each in descendants)]
