"""Samples a target at a low rate, only to tell which of some functions were on its stacks."""

import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing

import numpy as np

from ynp_attach import records
from ynp_attach.errors import AttachError
from ynp_attach.sampler import Ending, Sampler, SamplerSettings
from ynp_attach.target import Target

RATE_HZ = 10.0

_RUN = np.dtype(records.RUN_FIELDS)


class StackMatcher:
    """Follows one sampler's batches, and keeps for each stack only which names are on it."""

    def __init__(self, names: Collection[str]) -> None:
        self._bits = {name: 1 << number for number, name in enumerate(names)}
        self._functions: list[int] = []
        self._stacks: list[int] = []

    def seen_in(self, batch: records.Batch) -> frozenset[str]:
        if batch.renumbered:
            self._functions, self._stacks = [], []
        self._functions += map(self._names_of, batch.functions)
        for parent, function, _ in batch.stacks:
            below = 0 if parent == records.NO_PARENT else self._stacks[parent]
            self._stacks.append(below | self._functions[function])
        runs = np.frombuffer(batch.runs, _RUN)
        found = 0
        for stack in set(runs["stack"][runs["count"] > 0].tolist()):
            found |= self._stacks[stack]
        return frozenset(name for name, bit in self._bits.items() if found & bit)

    def _names_of(self, function: records.Function) -> int:
        if function.kind != records.FrameKind.PYTHON:
            return 0
        path = f".{function.module}.{function.name}"
        return sum(bit for name, bit in self._bits.items() if path.endswith(f".{name}"))


class SamplingLookout:
    """The CPU budget may call the methods of a `Spender`; the rest is for one thread."""

    def __init__(
        self, open_target: Callable[[], Target | None], names: Collection[str], share_cpu: bool
    ) -> None:
        self._open_target = open_target
        self._matcher = StackMatcher(names)
        self._share_cpu = share_cpu
        self._resources = ExitStack()
        self._lock = threading.Lock()
        self._sampler: Sampler | None = None
        self._earlier_cpu_ns = 0
        self._rate_hz = self._allowed_hz = RATE_HZ
        self._closed = False

    def seen(self) -> frozenset[str]:
        """The names that were on a stack since the last call. The first begins the watch."""
        found: frozenset[str] = frozenset()
        if sampler := self._sampler:
            ending = sampler.ending
            found = self._matcher.seen_in(sampler.drain(flush=True))
            if ending or self._rate_hz != self._allowed_hz:
                self._retire()
            if ending is Ending.FAILED:
                raise AttachError(*sampler.failure.split("\n", 1))
        if not self._sampler:
            self._launch()  # which resolves the process anew, as it must after an exec
        return found

    def close(self) -> None:
        self._closed = True
        self._retire()

    def sampling_rate(self) -> float | None:
        return None if self._closed else RATE_HZ

    def sampler_cpu_ns(self) -> int:
        with self._lock:
            return self._earlier_cpu_ns + (self._sampler.cpu_ns if self._sampler else 0)

    def throttle(self, rate_hz: float | None) -> None:
        self._allowed_hz = rate_hz or RATE_HZ

    def _launch(self) -> None:
        self._rate_hz = self._allowed_hz
        settings = SamplerSettings(self._rate_hz, share_cpu=self._share_cpu)
        with ExitStack() as resources:
            if target := self._open_target():
                resources.enter_context(target)
                self._sampler = resources.enter_context(closing(Sampler(target, settings)))
            self._resources = resources.pop_all()

    def _retire(self) -> None:
        with self._lock:
            if self._sampler:
                self._earlier_cpu_ns += self._sampler.cpu_ns
            self._sampler = None
        self._resources.close()
