"""Joins sets of samples into one whose tables hold each thing once, and nothing unused."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, replace
from typing import TypeVar

import numpy as np

from ynpd.profile.model import Function, Runs, Samples, Thread, Ticks
from ynpd.profile.stacks import NO_PARENT, Indexes, Stacks

Table = TypeVar("Table", bound=Stacks | Ticks | Runs)


def merge(parts: Sequence[Samples]) -> Samples:
    """Join samples of the same list of processes. Clock, health and names are the last part's."""
    functions: dict[Function, int] = {}
    threads: dict[tuple[int, int, int], tuple[int, Thread]] = {}
    dropped: set[Function] = set()
    all_stacks, all_runs = [], []
    stack_base = tick_base = 0
    for part in parts:
        stacks, stack_moved = part.stacks.pruned(part.runs.stack)

        function_moved = np.zeros(len(part.functions), np.int32)
        for old in _used(stacks.function):
            function_moved[old] = functions.setdefault(part.functions[old], len(functions))
        dropped.update(function for function in part.functions if function.dropped)

        thread_moved = np.zeros(len(part.threads), np.int32)
        for old in _used(part.runs.thread):
            thread = part.threads[old]
            identity = (thread.process, thread.tid, thread.birth)
            new, _ = threads.get(identity, (len(threads), thread))
            threads[identity] = new, thread
            thread_moved[old] = new

        parent = np.where(stacks.parent == NO_PARENT, NO_PARENT, stacks.parent + stack_base)
        all_stacks.append(Stacks(parent, function_moved[stacks.function], stacks.line))
        all_runs.append(
            replace(
                part.runs,
                first_tick=part.runs.first_tick + np.int32(tick_base),
                thread=thread_moved[part.runs.thread],
                stack=(stack_moved + np.int32(stack_base))[part.runs.stack],
            )
        )
        stack_base += len(stacks)
        tick_base += len(part.ticks)

    stacks, stack_moved = joined(all_stacks).interned()
    runs = joined(all_runs)
    return replace(
        parts[-1],
        threads=tuple(thread for _, thread in threads.values()),
        functions=marked_as_dropped(functions, dropped),
        stacks=stacks,
        ticks=joined([part.ticks for part in parts]),
        runs=replace(runs, stack=stack_moved[runs.stack]),
        estimated=any(part.estimated for part in parts),
    )


def marked_as_dropped(
    functions: Iterable[Function], dropped: Collection[Function]
) -> tuple[Function, ...]:
    if not dropped:
        return tuple(functions)
    return tuple(replace(each, dropped=True) if each in dropped else each for each in functions)


def _used(indexes: Indexes) -> list[int]:
    used: list[int] = np.flatnonzero(np.bincount(indexes)).tolist()
    return used


def joined(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    names = [column.name for column in fields(tables[0])]
    columns = {name: np.concatenate([getattr(t, name) for t in tables]) for name in names}
    return type(tables[0])(**columns)
