"""The child process that copies a target's memory, and writes the heap that it finds there."""

import os
from pathlib import Path
from typing import Any

from ynp.v1.heap_pb2 import HeapSummary
from ynp_attach.heap.capture import take_heap
from ynp_attach.heap.graph import Graph
from ynp_attach.target import Target
from ynpd.analysis.heap.build import build_heap
from ynpd.profile.heap.members import write_heap
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors, refusing_os_errors
from ynpd.sessions.heap import job
from ynpd.sessions.heap.protocol import Order
from ynpd.sessions.processes import open_process

_MORE_SPACE = "Free some space, or choose another folder with the daemon's dir= option."
# The file's size follows the number of objects, which is not known before the pause.
_RSS_PER_FILE_BYTE = 8
_MOST_ROOM_ASKED = 1 << 30


def capture(request: dict[str, Any], reply: job.Reply) -> None:
    order = Order(**request)
    os.set_inheritable(order.file, False)
    summary = HeapSummary(dict_keys=order.dict_keys)
    heap = build_heap(_take(order, reply, summary))  # no name holds the graph, so it can be freed
    summary.MergeFrom(heap.totals)
    with (
        refusing_os_errors("save the memory snapshot", _MORE_SPACE),
        open(order.file, "wb", closefd=False) as file,
    ):
        write_heap(heap, file)
    reply(summary.SerializeToString())


def _take(order: Order, reply: job.Reply, summary: HeapSummary) -> Graph:
    """Add the facts of the capture to the summary."""

    def released() -> None:
        job.step_down()
        reply(b"")

    with refusing_attach_errors(), Target(open_process(order.pid, order.birth)) as target:
        target.refresh(0)
        _check_room(target, order.file)
        taken = take_heap(
            target,
            max_pause=order.max_pause,
            tmpdir=Path(order.tmpdir),
            dict_keys=order.dict_keys,
            released=released,
        )
    summary.time.FromNanoseconds(taken.time_ns)
    summary.pause_ns, summary.attempts = taken.pause_ns, taken.attempts
    summary.rss_bytes, summary.rss_file_bytes = taken.rss_bytes, taken.rss_file_bytes
    summary.skipped.update(taken.graph.skipped)
    return taken.graph


def _check_room(target: Target, file: int) -> None:
    """A process is not stopped for a snapshot that is unlikely to fit."""
    _, resident, shared = map(int, target.process.read("statm", 4096).split()[:3])
    private = (resident - shared) * os.sysconf("SC_PAGE_SIZE")
    needed = min(private // _RSS_PER_FILE_BYTE, _MOST_ROOM_ASKED)
    disk = os.fstatvfs(file)
    if disk.f_blocks and (free := disk.f_bavail * disk.f_frsize) < needed:
        cause = (
            f"The memory snapshot may take {needed / 2**20:,.1f} MiB,"
            f" and the folder of snapshots has room for {free / 2**20:,.1f} MiB."
        )
        raise Refusal(Reason.STORAGE, cause, _MORE_SPACE)


if __name__ == "__main__":
    job.serve(capture)
