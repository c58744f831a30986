"""Takes every asyncio task's await chain, once or again and again."""

from contextlib import suppress
from dataclasses import dataclass, replace

from ynp_attach.cpython.asyncio_awaiters import Awaiters
from ynp_attach.cpython.asyncio_chains import Chain, Chains
from ynp_attach.cpython.asyncio_registry import MAX_TASKS, Registry, TooManyTasks
from ynp_attach.cpython.asyncio_turns import steady_stack
from ynp_attach.cpython.frames import Frames, ThreadStateRef, thread_states
from ynp_attach.errors import AttachError, BadMemory
from ynp_attach.process.source import SourceReader
from ynp_attach.records import Frame, FrameKind, Function
from ynp_attach.target import Target

UNREADABLE = Frame(Function("<unreadable>", kind=FrameKind.MARKER), 0)

_TRIES = 12


@dataclass(frozen=True, slots=True)
class TaskStack:
    name: str
    id: int  # its address
    running: bool
    tid: int  # of its event loop; 0 if that is not running
    frames: tuple[Frame, ...]  # innermost first
    awaited_by: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Census:
    loops: dict[int, ThreadStateRef]  # the running ones, by address
    chains: dict[int, Chain]  # by task; one that never held still has only UNREADABLE


class TaskReader:
    """Raises UnsupportedPython for a version or build whose tasks cannot be read."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._chains = Chains(target)
        self._registry = Registry(target)
        self._known: dict[int, Chain] = {}

    def census(self) -> Census:
        """Read all tasks. Raises BadMemory if they cannot be listed just now."""
        target, registry = self._target, self._registry
        threads = thread_states(target.memory, target.runtime, target.process.pid)
        loops = {loop: thread for thread in threads if (loop := registry.running_loop(thread))}
        tasks = registry.tasks(threads)
        self._chains.begin(registry.task_types())
        known, self._known = self._known, {}
        for task in tasks:
            chain = known.get(task)
            if not (chain and self._chains.still(chain)):
                chain = self._read(task, loops)
            if chain:
                self._known[task] = chain
        return Census(loops, self._known)

    def with_thread_frames(self, task: int, census: Census) -> Chain | None:
        """Give an executing task its frames, or else read it as it has since become."""
        chain: Chain | None = census.chains[task]
        for _ in range(_TRIES):
            if chain is None or not chain.executing:
                return chain
            if thread := census.loops.get(chain.head.loop):
                frames = Frames(self._target.memory, self._target.runtime.layout)
                stack = steady_stack(frames, thread)[::-1]
                generators = [frame.generator for frame in stack]
                if chain.head.coroutine in generators:
                    own = stack[generators.index(chain.head.coroutine) :]
                    return replace(chain, frames=tuple(map(frames.frame, own)))
            chain = self._read(task, census.loops)
        return replace(chain, frames=(UNREADABLE,)) if chain and chain.executing else chain

    def _read(self, task: int, loops: dict[int, ThreadStateRef]) -> Chain | None:
        for _ in range(_TRIES):
            with suppress(BadMemory):
                chain = self._chains.chain(task, loops)
                # Only the loop knows whether a coroutine that is not CPython's is executing.
                if chain and not chain.generators and (thread := loops.get(chain.head.loop)):
                    current = self._registry.current_task(thread, chain.head.loop)
                    head = replace(chain.head, span=chain.head.span if chain.head.waiter else None)
                    return replace(chain, head=head, executing=chain.executing or current == task)
                return chain
        with suppress(BadMemory):
            if last := self._chains.head(task):
                return Chain(replace(last, span=None), False, (UNREADABLE,), (), ())
        return None  # it has been freed


def dump_tasks(target: Target) -> list[TaskStack]:
    """Return the tasks that are not done: by loop, the running ones first, and then by name."""
    reader = TaskReader(target)
    census = _census(target, reader)
    read = {task: reader.with_thread_frames(task, census) for task in census.chains}
    chains = {task: chain for task, chain in read.items() if chain}
    awaiters = Awaiters(target, chains).find()
    sources = SourceReader(target.process)
    shown = {
        frames: tuple(
            replace(frame, source=sources.line(frame.function.file, frame.line))
            if frame.function.kind is FrameKind.PYTHON
            else frame
            for frame in reversed(frames)
        )
        for frames in {chain.frames for chain in chains.values()}
    }
    tasks = [
        TaskStack(
            name=chain.head.name,
            id=task,
            running=chain.executing,
            tid=thread.tid if (thread := census.loops.get(chain.head.loop)) else 0,
            frames=shown[chain.frames],
            awaited_by=tuple(awaiters.get(task, ())),
        )
        for task, chain in chains.items()
    ]
    return sorted(tasks, key=lambda t: (not t.tid, t.tid, not t.running, *_natural(t.name)))


def _natural(name: str) -> tuple[str, int, str]:
    """Put Task-9 before Task-10."""
    return name.rstrip("0123456789"), len(name), name


def _census(target: Target, reader: TaskReader) -> Census:
    pid = target.process.pid
    for _ in range(_TRIES):
        try:
            return reader.census()
        except TooManyTasks:
            raise AttachError(
                f"Process {pid} has more than {MAX_TASKS:,} asyncio tasks.", "Leave out the tasks."
            ) from None
        except BadMemory:
            target.process.stat()  # which says so if it has exited
    raise AttachError(f"The asyncio tasks of process {pid} could not be listed.", "Try again.")
