"""Follows one event loop from poll to poll, and logs the callbacks that hold it too long."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from ynp.v1 import common_pb2, episode_pb2
from ynp_attach.cpython.asyncio_chains import Chains
from ynp_attach.cpython.asyncio_registry import Registry
from ynp_attach.cpython.asyncio_turns import Callback, LoopThread
from ynp_attach.cpython.frames import ThreadStateRef
from ynp_attach.dump import dump
from ynp_attach.errors import AttachError, BadMemory, UnsupportedPython
from ynp_attach.process.source import SourceReader
from ynp_attach.records import Frame, ThreadStack
from ynp_attach.target import Target
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.frame_message import frame_message
from ynpd.sessions.text import valid_text

LONGEST_POLL = 0.05  # seconds
_LOOK_SHARE = 20  # a stall's stack is read again once it has grown by one part in this many
_MAX_STACKS = 256
_MAX_FRAMES = 256

Stack = tuple[Frame, ...]


class _Hold:
    """One callback, for as long as it has been seen."""

    def __init__(self, callback: Callback, since: float) -> None:
        self.callback = callback
        self.since = self.seen = self.looked = since
        self.start_ns = time.time_ns() - round((time.monotonic() - since) * 1e9)
        self.episode: episode_pb2.Episode | None = None
        self.task = ""
        self.shown: Stack = ()
        self._seconds: dict[Stack, float] = {}

    def add(self, callback: Callback, now: float) -> None:
        """Share the time since the last look between the stacks at its two ends."""
        ends = self.callback.frames[:_MAX_FRAMES], callback.frames[:_MAX_FRAMES]
        seconds = now - self.looked
        # A late look says nothing of the time before it, unless the last one saw the same.
        if ends[0] != ends[1] or not self._seconds:
            seconds = min(seconds, LONGEST_POLL + (now - self.since) / _LOOK_SHARE)
        for stack in ends:
            if stack in self._seconds or len(self._seconds) < _MAX_STACKS:
                self._seconds[stack] = self._seconds.get(stack, 0) + seconds / 2
        self.callback, self.seen, self.looked = callback, now, now

    def longest(self) -> Stack:
        """Calls count before lines, or a loop over many lines would lose to any short wait."""
        by_calls: Counter[object] = Counter()
        for stack, seconds in self._seconds.items():
            by_calls[_calls(stack)] += round(seconds * 1e6)
        return max(self._seconds, key=lambda s: (by_calls[_calls(s)], self._seconds[s]))


class LoopWatch:
    """`poll` raises BadMemory when a read fails, and may be called again."""

    def __init__(
        self,
        target: Target,
        registry: Registry,
        thread: ThreadStateRef,
        stall_after: float,
        log: EpisodeLog,
    ) -> None:
        self._target = target
        self._registry = registry
        self._loop = LoopThread(target, registry, thread)
        self._stall_after = stall_after
        self._log = log
        self._glanced: tuple[Callback, float] | None = None
        self._hold: _Hold | None = None
        self.active_at = time.monotonic()  # when a poll last found that a callback ran or had run
        with suppress(BadMemory):
            self._loop.look()  # to learn its kind, and what idling looks like

    def poll(self) -> None:
        now, switches = time.monotonic(), self._loop.switches
        glance, before = self._loop.glance(), self._glanced
        if glance or switches != self._loop.switches:
            self.active_at = now
        self._glanced = (glance, time.monotonic()) if glance else None
        if self._hold and self._excused(self._hold):
            self._hold = None
        hold = self._hold
        if glance is None or before is None or not glance.continues(before[0]):
            self.end()
            # With no turn to go by, only a look can find it for the next glance.
            if glance and before and glance.turn is None and before[0].turn is None:
                self._loop.look()
            return
        if (
            hold
            and glance.switches == hold.callback.switches
            and now - hold.looked < (now - hold.since) / _LOOK_SHARE
        ):
            hold.seen = now
            return
        callback = self._loop.look()
        if hold and not (callback and callback.continues(hold.callback)):
            self.end()
        if callback is None:
            return
        if self._hold is None:
            proven = callback.continues(before[0])
            self._hold = _Hold(callback, before[1] if proven else time.monotonic())
        self._hold.add(callback, max(now, self._hold.since))
        # At once, and until it is known: the look that proves a stall may be its last moment.
        self._hold.task = self._hold.task or valid_text(self._task_name(callback))
        if self._is_stall(self._hold):
            self._report(self._hold, ongoing=True)

    def end(self) -> None:
        hold, self._hold = self._hold, None
        if hold and (hold.episode or self._is_stall(hold)):
            self._report(hold, ongoing=False)

    def _is_stall(self, hold: _Hold) -> bool:
        return hold.seen - hold.since >= self._stall_after and not self._excused(hold)

    def _excused(self, hold: _Hold) -> bool:
        """A callback that we stopped is timed anew, unless it had stalled by itself."""
        return not hold.episode and hold.since < self._log.pauses.over_at

    def _report(self, hold: _Hold, ongoing: bool) -> None:
        tid, pid = self._loop.thread.tid, self._target.process.pid
        if (episode := hold.episode) is None:
            episode = hold.episode = episode_pb2.Episode(
                kind=episode_pb2.EPISODE_KIND_STALL, name=f"Thread {tid}", tid=tid, pid=pid
            )
            episode.start.FromNanoseconds(hold.start_ns)
        episode.task = hold.task
        if (stack := hold.longest()) != hold.shown:
            if _calls(stack) != _calls(hold.shown):
                episode.ClearField("state")
                if ongoing and (thread := self._thread_now()):
                    episode.name = valid_text(thread.name)
                    # It may have moved on since, to do something else.
                    if _calls(thread.frames)[-len(stack) :] == _calls(stack):
                        episode.state = common_pb2.ThreadState.ValueType(thread.state)
            hold.shown = stack
            sources = SourceReader(self._target.process)
            del episode.frames[:]
            for frame in stack:
                source = sources.line(frame.function.file, frame.line)
                episode.frames.append(frame_message(replace(frame, source=source)))
        episode.duration_ns, episode.ongoing = round((hold.seen - hold.since) * 1e9), ongoing
        copy = episode_pb2.Episode()
        copy.CopyFrom(episode)
        self._log.put(("stall", pid, tid, hold.start_ns), copy)

    def _thread_now(self) -> ThreadStack | None:
        with suppress(AttachError):
            return next((t for t in dump(self._target) if t.tid == self._loop.thread.tid), None)
        return None

    def _task_name(self, callback: Callback) -> str:
        with suppress(BadMemory, UnsupportedPython):
            if not (task := self._registry.current_task(self._loop.thread, self._loop.loop)):
                return ""
            chains = Chains(self._target)
            chains.begin(self._registry.task_types())
            head = chains.head(task)
            if head and (after := self._loop.look()) and after.continues(callback):
                return head.name
        return ""


def _calls(stack: Stack) -> tuple[tuple[str, str], ...]:
    return tuple((frame.function.name, frame.function.file) for frame in stack)
