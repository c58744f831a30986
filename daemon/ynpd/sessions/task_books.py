"""Turns censuses of asyncio tasks into batches, as a sampler gives for threads."""

import re
import struct
from collections import Counter

from ynp_attach.cpython.frames import ThreadStateRef
from ynp_attach.cpython.thread_names import ThreadNames
from ynp_attach.records import NO_PARENT, Batch, Frame, FrameKind, Function, Thread, ThreadState
from ynp_attach.target import Target
from ynp_attach.tasks import UNREADABLE, Census

_TICK = struct.Struct("<qq")  # TICK_FIELDS
_RUN = struct.Struct("<QIIIIB?6x")  # RUN_FIELDS
_NUMBER = re.compile(r"\d+")
_MAX_NAMES = 256
_STAND_IN_BIRTH = 1  # no real thread's, so a stand-in can have the id of its loop's thread


class TaskBooks:
    """One numbering of functions, stacks, threads and ticks."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._functions: dict[Function, int] = {}
        self.stacks: dict[tuple[int, int, int], int] = {}
        self._threads: dict[int, int] = {}  # by tid
        self._names: set[str] = set()
        # By task, for as long as its chain is the same object: the chain and its stack.
        self._last: dict[int, tuple[object, int]] = {}
        self._open: dict[tuple[int, int], list[int]] = {}  # first ticks, by thread and stack
        self._tick = 0
        self._renumbered = True
        self._start_batch()

    def _start_batch(self) -> None:
        self._new_functions: list[Function] = []
        self._new_stacks: list[tuple[int, int, int]] = []
        self._new_threads: dict[int, Thread] = {}
        self._ticks, self._runs, self._samples = bytearray(), bytearray(), 0
        self.lost_ticks: Counter[str] = Counter()
        self._failed_reads: Counter[str] = Counter()

    def add(self, census: Census, time_ns: int, weight_ns: int) -> None:
        threads = {loop: self._thread(thread) for loop, thread in census.loops.items()}
        counts: Counter[tuple[int, int]] = Counter()
        last, self._last = self._last, {}
        for task, chain in census.chains.items():
            if chain.executing or chain.head.loop not in threads:
                continue
            known = last.get(task)
            if not known or known[0] is not chain:
                known = chain, self._stack((self._root(chain.head.name), *chain.frames))
                if chain.frames == (UNREADABLE,):
                    self._failed_reads["unsteady"] += 1
            self._last[task] = known
            counts[threads[chain.head.loop], known[1]] += 1
        self._settle(counts)
        self._ticks += _TICK.pack(time_ns, weight_ns)
        self._samples += counts.total()
        self._tick += 1

    def batch(self, flush: bool) -> Batch:
        if flush:
            self._settle(Counter())
        batch = Batch(
            renumbered=self._renumbered,
            flushed=flush,
            functions=self._new_functions,
            stacks=self._new_stacks,
            threads=self._new_threads,
            ticks=bytes(self._ticks),
            runs=bytes(self._runs),
            samples=self._samples,
            lost_ticks=+self.lost_ticks,
            failed_reads=self._failed_reads,
        )
        self._renumbered = False
        self._start_batch()
        return batch

    def _settle(self, counts: Counter[tuple[int, int]]) -> None:
        """Have one run open for each task. Those with equal stacks need not be told apart."""
        for key in counts.keys() | self._open.keys():
            firsts, count = self._open.pop(key, []), counts[key]
            for first in firsts[count:]:
                length = self._tick - first
                self._runs += _RUN.pack(0, first, length, *key, ThreadState.AWAITING, False)
            if count:
                self._open[key] = firsts[:count] + [self._tick] * (count - len(firsts))

    def _root(self, name: str) -> Frame:
        name = _NUMBER.sub("N", name)
        if len(self._names) < _MAX_NAMES:
            self._names.add(name)
        label = f"<task {name}>" if name in self._names else "<task>"
        return Frame(Function(label, kind=FrameKind.TASK), 0)

    def _stack(self, frames: tuple[Frame, ...]) -> int:
        stack = NO_PARENT
        for frame in frames:
            if (function := self._functions.get(frame.function)) is None:
                function = self._functions[frame.function] = len(self._functions)
                self._new_functions.append(frame.function)
            if (node := (stack, function, frame.line)) not in self.stacks:
                self.stacks[node] = len(self.stacks)
                self._new_stacks.append(node)
            stack = self.stacks[node]
        return stack

    def _thread(self, thread: ThreadStateRef) -> int:
        if thread.tid not in self._threads:
            names = ThreadNames(self._target.memory, self._target.runtime.layout)
            name = names.read(thread.interpreter).get(thread.pthread, f"Thread {thread.tid}")
            number = self._threads[thread.tid] = len(self._threads)
            self._new_threads[number] = Thread(thread.tid, _STAND_IN_BIRTH, f"Tasks of {name}")
        return self._threads[thread.tid]
