"""Turns a sampler's batches into appends on a sample buffer."""

from collections.abc import Mapping

import numpy as np

from ynp_attach import records
from ynpd.profile.buffer import SampleBuffer
from ynpd.profile.model import Function, Thread
from ynpd.profile.segment import RecordTypes
from ynpd.sessions.text import valid_text

_RECORD_TYPES = RecordTypes(np.dtype(records.TICK_FIELDS), np.dtype(records.RUN_FIELDS))


def feed(buffer: SampleBuffer, batch: records.Batch) -> None:
    """Add a batch. A buffer takes the batches of one sampler at a time, in their order."""
    if batch.renumbered:
        buffer.renumber(_RECORD_TYPES)
    if batch.functions or batch.stacks or batch.threads:
        buffer.define(map(function_of, batch.functions), batch.stacks, threads_of(batch.threads))
    if batch.lost_ticks or batch.failed_reads or batch.retaken:
        buffer.count_faults(batch.lost_ticks, batch.failed_reads, batch.retaken)
    buffer.append(batch.ticks, batch.runs, samples=batch.samples, complete=batch.flushed)


def threads_of(threads: Mapping[int, records.Thread]) -> dict[int, Thread]:
    return {n: Thread(each.tid, each.birth, valid_text(each.name)) for n, each in threads.items()}


def function_of(function: records.Function) -> Function:
    name, module, file = map(valid_text, (function.name, function.module, function.file))
    return Function(name, module, file, function.first_line, int(function.kind))
