"""Takes a process's heap: copies its memory until a copy is whole, and scans that."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.errors import AttachError, NotRunning
from ynp_attach.heap.copying.copy import PauseTooLong, copy_memory
from ynp_attach.heap.graph import Graph
from ynp_attach.heap.offsets import offsets_of
from ynp_attach.heap.roots import Torn, find_roots
from ynp_attach.heap.scan import scan
from ynp_attach.process.memory import read_int
from ynp_attach.target import Target

MAX_ATTEMPTS = 8


@dataclass(frozen=True, slots=True)
class Taken:
    graph: Graph
    time_ns: int
    pause_ns: int  # of all attempts together
    attempts: int
    rss_bytes: int
    rss_file_bytes: int


def take_heap(
    target: Target,
    *,
    max_pause: float,
    tmpdir: Path,
    dict_keys: bool = False,
    released: Callable[[], None] = lambda: None,
) -> Taken:
    """Call `released` once the target is needed no more. All pauses together fit `max_pause`."""
    pid, runtime = target.process.pid, target.runtime
    offsets_of(runtime)  # a build that cannot be scanned is refused before it is stopped
    pause_ns, reason = 0, ""
    for attempt in range(1, MAX_ATTEMPTS + 1):
        try:
            copy = copy_memory(target, max_pause=max_pause - pause_ns / 1e9, tmpdir=tmpdir)
        except PauseTooLong:
            if not reason:
                raise
            raise _out_of_time(pid, max_pause, reason) from None
        with copy:
            pause_ns += copy.pause_ns
            if read_int(copy, runtime.address + runtime.layout.runtime_finalizing):
                raise NotRunning(
                    f"Python in process {pid} is shutting down.",
                    "Capture while the program is running.",
                )
            try:
                roots = [find_roots(copy, runtime, pid)]  # in a list, to hand them over
            except Torn as torn:
                reason = str(torn)
                # Spare it a pause that would most likely be cut short.
                if pause_ns + copy.pause_ns > max_pause * 1e9:
                    raise _out_of_time(pid, max_pause, reason) from None
                continue
            released()
            graph = scan(copy, runtime, roots.pop(), dict_keys=dict_keys)
            return Taken(
                graph, copy.time_ns, pause_ns, attempt, copy.rss_bytes, copy.rss_file_bytes
            )
    raise AttachError(
        f"None of {MAX_ATTEMPTS} copies of process {pid} was whole: {reason}.",
        "Try again. If it stays so, the process's memory may be corrupt.",
    )


def _out_of_time(pid: int, max_pause: float, reason: str) -> PauseTooLong:
    return PauseTooLong(
        f"Process {pid} was stopped at a bad moment ({reason}), "
        f"and another copy does not fit in max_pause ({max_pause:.3g} s).",
        "Try again, or raise max_pause.",
    )
