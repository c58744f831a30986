"""Takes every thread's stack once."""

import contextlib
import struct

from ynp_attach.errors import AttachError, NoSuchProcess, NotRunning
from ynp_attach.naming import NO_FRAME
from ynp_attach.process.source import SourceReader
from ynp_attach.records import NO_PARENT, Batch, Frame, FrameKind, ThreadStack, ThreadState
from ynp_attach.sampler import Ending, Sampler, SamplerSettings
from ynp_attach.target import Target

_DEADLINE = 10  # seconds
_RUN = struct.Struct("<12xIIIB?6x")  # the count, thread, stack, state and holds_gil of RUN_FIELDS


def dump(
    target: Target,
    blocking: bool = False,
    share_cpu: bool = True,
    locals: bool = False,
    interpreter: int | None = None,
) -> list[ThreadStack]:
    """Return the stacks, the main thread's first."""
    settings = SamplerSettings(None, blocking, share_cpu=share_cpu, interpreter=interpreter)
    if not locals:
        return _stacks(target, settings)
    from ynp_attach.variables import Variables  # a plain dump starts sooner without it

    variables = Variables(target)
    return variables.add_to(_stacks(target, settings))


def _stacks(target: Target, settings: SamplerSettings) -> list[ThreadStack]:
    batch = _one_tick(target, settings)
    sources = SourceReader(target.process)
    threads = []
    for count, number, stack, state, holds_gil in _RUN.iter_unpack(batch.runs):
        if not count:  # CPU time that no sample saw
            continue
        frames = []
        while stack != NO_PARENT:
            stack, function_number, line = batch.stacks[stack]
            function = batch.functions[function_number]
            if function.kind is FrameKind.PYTHON:
                frames.append(Frame(function, line, sources.line(function.file, line)))
            elif function is not NO_FRAME:
                frames.append(Frame(function, line))
        thread = batch.threads[number]
        threads.append(
            ThreadStack(thread.tid, thread.name, ThreadState(state), holds_gil, tuple(frames))
        )
    return sorted(threads, key=lambda thread: (thread.tid != target.process.pid, thread.tid))


def _one_tick(target: Target, settings: SamplerSettings) -> Batch:
    pid = target.process.pid
    with contextlib.closing(Sampler(target, settings)) as sampler:
        if not sampler.join(_DEADLINE):
            raise AttachError(
                f"Reading process {pid} took more than {_DEADLINE} s.",
                "Its memory may be swapped out or on a stalled file system. Try again.",
            )
        if sampler.ending is Ending.EXITED:
            raise NoSuchProcess(
                f"Process {pid} has exited.", "`ynp ps` lists the Python processes."
            )
        if sampler.ending is Ending.EXECED:
            raise NotRunning(f"Process {pid} has just replaced its program.", "Try again.")
        if sampler.ending is Ending.FAILED:
            raise AttachError(sampler.failure)
        return sampler.drain()
