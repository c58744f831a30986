"""Points from a one-shot command's result to what it does not show."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Self

import ynp
from ynp.v1.view_pb2 import GetGridResponse
from ynpd.cli import wording

_CONTENDED_SHARE = 0.2
_FEWEST_WAITS = 10  # samples; fewer may be chance
_FIRST_LOOK_SECONDS = 0.5
_LEADING_SHARE = 0.25
_NO_FRAME = "<no Python frame>"


def contention(source: ynp.Source) -> Iterator[str]:
    """The hot spots count a wait for the GIL as time in the function that waited."""
    sampled = partial(source.grid, limit=1, data="sampling", clock="wall")
    try:
        busy, waits = sampled(no_idle=True).coverage, sampled(states=["gil_wait"]).coverage
    except ynp.Error:  # the recording ended before sampling began
        return
    if waits.samples >= _FEWEST_WAITS and waits.total_ns >= _CONTENDED_SHARE * busy.total_ns:
        share = wording.percent(waits.total_ns, busy.total_ns)
        yield (
            f"{share}% of the busy time was spent waiting for the GIL:"
            " see `--view threads`, and `--clock gil` for what held it."
        )


def hot_spots(grid: GetGridResponse) -> Iterator[str]:
    """Say where to look if the hottest functions are nothing that the reader wrote."""
    whole_ns = grid.coverage.total_ns
    frameless = sum(row.self_ns for row in grid.rows if row.name == _NO_FRAME)
    if frameless > _LEADING_SHARE * whole_ns:
        yield (
            f"{_NO_FRAME} is threads in no Python code, such as a native library's workers:"
            " see `--view threads`."
        )
    elif grid.rows and not grid.rows[0].opaque and _is_library(grid.rows[0].file):
        yield (
            "The hottest function is a library's. For the calls that your own code makes, see"
            " `--view tree --no-idle --exclude @stdlib,@site-packages`."
        )


def _is_library(file: str) -> bool:
    from ynpd.analysis.patterns import SETS

    return any(holds(file) for holds in SETS.values())


def episodes(source: ynp.Source) -> Iterator[str]:
    from ynpd.cli.views import frozen, stalls

    if (held := source.stalls()).rows:
        yield f"Caught {stalls.summary(held)}: see `--view stalls`."
    if (stuck := source.frozen()).rows:
        yield f"Caught {frozen.summary(stuck)}: see `--view frozen`."


def workers(client: ynp.Client, pid: int) -> str:
    """Name the process's Python children, if it has any: a server's master does no work itself."""
    try:
        children = [str(child.pid) for child in client.processes(parent=pid)]
    except ynp.Error:  # which must not cost the result
        return ""
    if not children:
        return ""
    return f"The Python children of {pid} are left out: {wording.some(children)}."


class Lookout:
    """Looks for Python children ever more rarely: a pool's are gone by the end of its job."""

    def __init__(self, client: ynp.Client, pid: int) -> None:
        self._look = partial(workers, client, pid)
        self._seen = ""
        self._over = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def workers(self, *, is_running: bool) -> str:
        """Name those that the process has now, or else those that it was seen to have."""
        return (self._look() if is_running else "") or self._seen

    def _watch(self) -> None:
        seconds = _FIRST_LOOK_SECONDS
        with suppress(ValueError):  # gRPC's for a closed channel
            while not self._seen and not self._over.wait(seconds):
                self._seen = self._look()
                seconds *= 2
