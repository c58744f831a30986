"""The functions, stacks and threads of one connection to an agent, which its recordings share."""

import threading
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Self

import numpy as np

from ynpd.profile.model import OLDEST, Function, Samples, Thread
from ynpd.profile.stacks import Indexes, Stacks

MAX_THREADS = 4096
NO_THREAD = -1

_FUNCTION_BYTES = 400
_THREAD_BYTES = 300


class Numbering:
    """The agent bounds its functions and stacks. Of threads, those quiet for longest are merged."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._functions: list[Function] = []
        self._stacks = array("i")
        self._threads: OrderedDict[int, Thread] = OrderedDict()

    @classmethod
    def of(cls, samples: Samples) -> Self:
        numbering, stacks = cls(), samples.stacks
        numbering._functions += samples.functions
        rows = np.stack((stacks.parent, stacks.function, stacks.line), axis=1)
        numbering._stacks.frombytes(rows.astype(np.int32).tobytes())
        numbering._threads.update(enumerate(samples.threads))
        return numbering

    def define(
        self,
        functions: Iterable[Function],
        stacks: Iterable[tuple[int, int, int]],
        threads: Mapping[int, Thread],
        active: Iterable[int],
    ) -> None:
        with self._lock:
            self._functions += functions
            self._stacks.extend(chain.from_iterable(stacks))
            self._threads.update(threads)
            for number in self._threads.keys() & active:
                self._threads.move_to_end(number)
            while len(self._threads) > MAX_THREADS:
                self._threads.popitem(last=False)

    @property
    def size_bytes(self) -> int:
        objects = _FUNCTION_BYTES * len(self._functions) + _THREAD_BYTES * len(self._threads)
        return objects + self._stacks.itemsize * len(self._stacks)

    def function(self, number: int) -> Function:
        return self._functions[number]

    def thread(self, number: int, default: Thread = OLDEST) -> Thread:
        return self._threads.get(number, default)

    def still_apart(self, threads: Indexes) -> Indexes:
        """Replace the number of each thread that has been merged by NO_THREAD."""
        with self._lock:
            known = list(self._threads)
        return np.where(np.isin(threads, known), threads, NO_THREAD).astype(np.int32)

    def tables(self) -> tuple[tuple[Function, ...], Stacks]:
        with self._lock:
            return tuple(self._functions), Stacks(
                *np.array(self._stacks, np.int32).reshape(-1, 3).T
            )
