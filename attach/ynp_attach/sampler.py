"""Runs the C sampler on a target, and decodes what it saw."""

import contextlib
import os
import select
import struct
import threading
import time
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any

from ynp_attach.core.binding import contents, ffi, layout_fields, lib
from ynp_attach.errors import AttachError, NoSuchProcess
from ynp_attach.naming import FrameNamer, ThreadNamer
from ynp_attach.process.memory import ProcessMemory
from ynp_attach.records import Batch, Standstill, ThreadState
from ynp_attach.target import Target

MIN_RATE_HZ = 0.1
MAX_RATE_HZ = 10_000

_FLUSH_EVERY = 30  # seconds
_BRISK_WAIT = 0.025  # while new code and threads turn up, whose names may not last
_DRAIN_COST_SHARE = 0.02  # of a core, at most, for being brisk
_CLOSE_WAIT = 1

_STANDSTILL = struct.Struct("<qqii")  # struct ynp_standstill
LOST_TICKS = {"late": lib.YNP_LOST_LATE, "backlog": lib.YNP_LOST_BACKLOG}
FAILED_READS = {
    "unsteady": lib.YNP_FAILED_UNSTEADY,
    "broken": lib.YNP_FAILED_BROKEN,
    "thread_list": lib.YNP_FAILED_THREAD_LIST,
}


class Detail(IntEnum):
    """What is kept of each thread. The numbers are the core's."""

    STACKS = 0
    STATES = 1
    NOTHING = 2  # batches have no ticks or runs, only readings


@dataclass(frozen=True, slots=True)
class SamplerSettings:
    rate_hz: float | None  # None takes one tick at once, and ends
    blocking: bool = False
    duration_ns: int | None = None
    share_cpu: bool = True
    detail: Detail = Detail.STACKS
    reading_period_ns: int | None = None
    still_after_ns: int | None = None
    # Book CPU time that no running sample saw at once, as a run of count 0. Otherwise it waits for
    # the thread's next running sample, which at a low rate may be minutes away.
    date_cpu: bool = False
    interpreter: int | None = None  # the id of the only one whose frames are wanted


class Ending(Enum):
    STOPPED = auto()
    ELAPSED = auto()
    EXITED = auto()
    EXECED = auto()
    FULL = auto()  # its tables are; a new sampler can take over
    FAILED = auto()


class Sampler:
    """One thread that samples one address space with fixed settings."""

    def __init__(self, target: Target, settings: SamplerSettings) -> None:
        self._target = target
        self._lock = threading.Lock()  # guards the core's lifetime, and is never held for long
        self._draining = threading.Lock()  # held while names are read, which may get stuck
        self._first = True
        self._rested_at = 0.0
        self._flushed_at = time.monotonic()
        self._code = lib.YNP_GOING
        self._core_cpu_ns: int = 0
        self._drain_cpu_ns = 0
        self._ending: Ending | None = None
        self._resources = contextlib.ExitStack()
        try:
            self._core = self._start(settings)
        except BaseException as error:
            self._resources.close()
            if isinstance(error, OSError):
                raise AttachError(
                    f"Cannot sample process {target.process.pid}: {error.strerror}.",
                    "Check the daemon's limits on open files, threads and memory.",
                ) from error
            raise

    def _start(self, settings: SamplerSettings) -> Any:
        process, runtime = self._target.process, self._target.runtime
        # Descriptors of our own: a thread that is stuck in a read may outlive the target object.
        memory = ProcessMemory(self._keep(os.dup(self._target.memory.fd)))
        self._frames = FrameNamer(memory, runtime)
        self._threads = ThreadNamer(memory, runtime, process.pid)
        self._stop_fd = self._keep(os.eventfd(0))
        self._ended_fd = self._keep(os.eventfd(0))
        self._news_fd = self._keep(os.eventfd(0))
        with process.folder():
            tasks_fd = self._keep(os.open(f"/proc/{process.pid}/task", os.O_DIRECTORY))
        tracer_fd = -1
        if settings.blocking:
            from ynp_attach.process.stopper import stopper

            tracer_fd = self._resources.enter_context(stopper(process.pid))
        fields = {
            "layout": layout_fields(runtime.layout),
            "runtime": runtime.address,
            "pid": process.pid,
            "pidfd": self._keep(os.dup(process.pidfd)),
            "memory_fd": memory.fd,
            "tasks_fd": tasks_fd,
            "tracer_fd": tracer_fd,
            "stop_fd": self._stop_fd,
            "ended_fd": self._ended_fd,
            "news_fd": self._news_fd,
            "share_cpu": settings.share_cpu,
            "date_cpu": settings.date_cpu,
            "still_after_ns": settings.still_after_ns or 0,
            "detail": settings.detail,
            "reading_period_ns": settings.reading_period_ns or 0,
            "period_ns": round(1e9 / settings.rate_hz) if settings.rate_hz else 0,
            "duration_ns": 0 if settings.duration_ns is None else max(settings.duration_ns, 1),
            "interpreter": -1 if settings.interpreter is None else settings.interpreter,
            "seed": int.from_bytes(os.urandom(8)),
        }
        core = lib.ynp_sampler_start(ffi.new("struct ynp_settings *", fields))
        if not core:
            raise OSError(ffi.errno, os.strerror(ffi.errno))
        self._resources.callback(lib.ynp_sampler_free, core)
        return core

    def _keep(self, fd: int) -> int:
        self._resources.callback(os.close, fd)
        return fd

    def wait(self, timeout: float) -> bool:
        """Wait for something new to name, or `timeout` seconds. True once it has ended."""
        deadline = time.monotonic() + timeout
        if (pending := self._threads.pending_in()) is not None:
            timeout = min(timeout, pending)
        poll = select.poll()
        poll.register(self._ended_fd, select.POLLIN)
        poll.register(self._news_fd, select.POLLIN)
        if self._news_fd in dict(poll.poll(timeout * 1000)):
            os.eventfd_read(self._news_fd)
        return self.join(max(min(self._rested_at, deadline) - time.monotonic(), 0))

    def join(self, timeout: float) -> bool:
        """Wait for the end alone."""
        poll = select.poll()
        poll.register(self._ended_fd, select.POLLIN)
        return bool(poll.poll(timeout * 1000))

    def drain(self, flush: bool = False) -> Batch:
        with self._draining:
            now, cpu_before_ns = time.monotonic(), time.thread_time_ns()
            flush = flush or now - self._flushed_at > _FLUSH_EVERY
            flush = flush or lib.ynp_sampler_ending(self._core) != lib.YNP_GOING
            if flush:
                self._flushed_at = now
            raw = lib.ynp_sampler_drain(self._core, flush)
            counters = raw.counters
            batch = Batch(
                renumbered=self._first,
                flushed=flush,
                functions=self._frames.functions(raw.codes),
                stacks=self._frames.stacks(raw.nodes),
                threads=self._threads.update(raw.threads, refresh=flush),
                ticks=contents(raw.ticks),
                runs=contents(raw.runs),
                samples=counters[lib.YNP_SAMPLES],
                lost_ticks={why: counters[at] for why, at in LOST_TICKS.items() if counters[at]},
                failed_reads={
                    why: counters[at] for why, at in FAILED_READS.items() if counters[at]
                },
                retaken=counters[lib.YNP_RETAKEN],
                readings=contents(raw.readings),
                standstills=tuple(
                    Standstill(since, until, tid, ThreadState(state))
                    for since, until, tid, state in _STANDSTILL.iter_unpack(
                        contents(raw.standstills)
                    )
                ),
            )
            self._first = False
            cost_ns = time.thread_time_ns() - cpu_before_ns
            self._drain_cpu_ns += cost_ns
            self._rested_at = now + max(_BRISK_WAIT, cost_ns / 1e9 / _DRAIN_COST_SHARE)
            return batch

    @property
    def cpu_ns(self) -> int:
        """The CPU time that sampling and decoding have cost so far."""
        with self._lock:
            if self._core:
                self._core_cpu_ns = lib.ynp_sampler_cpu_ns(self._core)
            return self._core_cpu_ns + self._drain_cpu_ns

    def stop(self) -> None:
        """Ask the sampler to end, without waiting for it."""
        with self._lock:
            if self._core:
                os.eventfd_write(self._stop_fd, 1)

    @property
    def ending(self) -> Ending | None:
        with self._lock:
            if self._ending is None and self._core:
                self._code = lib.ynp_sampler_ending(self._core)
                self._ending = self._name_ending()
            return self._ending

    def _name_ending(self) -> Ending | None:
        if self._code != lib.YNP_MEMORY_GONE:
            return {
                lib.YNP_GOING: None,
                lib.YNP_ASKED: Ending.STOPPED,
                lib.YNP_ELAPSED: Ending.ELAPSED,
                lib.YNP_FULL: Ending.FULL,
            }.get(self._code, Ending.FAILED)
        try:
            self._target.process.stat()
        except NoSuchProcess:
            return Ending.EXITED
        except AttachError:  # the new program is setuid, say; resolving it again tells the user
            pass
        return Ending.EXECED

    @property
    def failure(self) -> str:
        """The cause and remedy, once `ending` is FAILED."""
        pid = self._target.process.pid
        if self._code == lib.YNP_CANNOT_STOP:
            from ynp_attach.process.stopper import refusal

            return str(refusal(pid))
        if self._code == lib.YNP_TOO_MANY_THREADS:
            return f"Process {pid} has more than the 32,768 threads that can be sampled."
        return "The sampler ran out of memory."

    def close(self) -> None:
        """Stop, and free everything: at once, or else when a read that is stuck returns."""
        self.stop()
        with self._draining, self._lock:
            core, self._core = self._core, None
        if core and self.join(_CLOSE_WAIT):
            self._resources.close()
        elif core:
            threading.Thread(target=self._resources.close, daemon=True).start()
