"""Takes what the sessions have sampled since the last time: each moment of a process once."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ynpd.analysis.estimate import with_estimated_cpu
from ynpd.analysis.splice import outside
from ynpd.profile.merge import joined, merge
from ynpd.profile.model import RECORDER, SAMPLING, Recording, Samples, Ticks
from ynpd.profile.tap import Tapped
from ynpd.sessions.session import Session

_FLUSH_SECONDS = 1.0  # once stuck targets have taken this long, the rest give what they have
_LAG_NS = 60 * 10**9  # the most by which one sampler's records may arrive after another's


@dataclass(frozen=True, slots=True)
class Series:
    """What the processes that share a push have in common."""

    app_name: str
    unit: str


class _Source:
    """One recording of one session."""

    def __init__(self, session: Session, recording: Recording, filling: Callable[[], None]) -> None:
        self.session = session
        self.recording = recording
        self.take: Callable[[], Tapped] = session.holdings.buffers[recording].tap(filling)

    @property
    def has_stacks(self) -> bool:
        return self.recording == SAMPLING or self.session.settings.stack_telemetry != "states"


class Harvest:
    """Any thread may call `follow`, and one at a time `gather`."""

    def __init__(self, filling: Callable[[], None]) -> None:
        self.lost_ticks = 0
        self._filling = filling
        self._lock = threading.Lock()
        self._sources: dict[Session, list[_Source]] = {}
        # By process and by session and recording, the time that has lately been given out.
        self._covers: dict[Hashable, dict[Hashable, Ticks]] = {}

    def follow(self, session: Session) -> None:
        sources = [_Source(session, each, self._filling) for each in (SAMPLING, RECORDER)]
        with self._lock:
            self._sources[session] = sources

    def gather(self) -> Iterator[tuple[Series, Samples]]:
        with self._lock:
            followed = dict(self._sources)
        # The session that stays names the process, or a short recording would rename it.
        naming: dict[Hashable, Session] = {}
        for session in sorted(followed, key=lambda each: not each.origin.shared):
            naming.setdefault(session.origin.process, session)
        by_series = defaultdict(list)
        for process, taken in self._take(followed).items():
            series = Series(naming[process].app_name, naming[process].process.unit)
            for samples in self._once(process, taken):
                by_series[series].append(samples)
        self._forget_covers()
        for series, parts in by_series.items():
            yield series, merge(parts)

    def _forget_covers(self) -> None:
        """Those in the future are from before the clock was set back."""
        now_ns = time.time_ns()
        self._covers = {
            process: lately
            for process, covers in self._covers.items()
            if (
                lately := {k: v for k, v in covers.items() if abs(now_ns - v.time_ns[-1]) < _LAG_NS}
            )
        }

    def _take(
        self, followed: dict[Session, list[_Source]]
    ) -> dict[Hashable, list[tuple[_Source, Samples]]]:
        taken: dict[Hashable, list[tuple[_Source, Samples]]] = defaultdict(list)
        waited = 0.0
        for session, sources in followed.items():
            if session.ending:  # so nothing can come after what is taken now
                with self._lock:
                    del self._sources[session]
            elif waited < _FLUSH_SECONDS:
                began = time.monotonic()
                session.flush((SAMPLING, RECORDER))
                waited = max(waited, time.monotonic() - began)
            for source in sources:
                tapped = source.take()
                self.lost_ticks += tapped.lost_ticks
                parts = [part for part in tapped.parts if len(part.runs) and source.has_stacks]
                taken[session.origin.process] += [(source, part) for part in parts]
        return taken

    def _once(self, process: Hashable, taken: list[tuple[_Source, Samples]]) -> Iterator[Samples]:
        """The finest samples come first, and the others fill their gaps."""
        covers = self._covers.setdefault(process, {})
        for source, whole in sorted(taken, key=lambda pair: _coarseness(*pair)):
            key = source.session.id, source.recording
            samples = with_estimated_cpu(whole) if source.recording == RECORDER else whole
            if others := [cover for other, cover in covers.items() if other != key]:
                samples = outside(samples, replace(samples, ticks=_united(others)))
            cover = _united([whole.ticks, covers[key]] if key in covers else [whole.ticks])
            lately = cover.time_ns > cover.time_ns[-1] - _LAG_NS
            covers[key] = Ticks(cover.time_ns[lately], cover.weight_ns[lately])
            if len(samples.runs):
                yield samples


def _coarseness(source: _Source, samples: Samples) -> tuple[bool, float]:
    in_part = source.session.settings.target_interpreter is not None
    return in_part, float(samples.ticks.weight_ns.mean())


def _united(all_ticks: list[Ticks]) -> Ticks:
    """The time that any of them stands for, as one long tick for each unbroken stretch."""
    ticks = joined(all_ticks)
    starts = ticks.time_ns - ticks.weight_ns
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ticks.time_ns[order])
    gaps = starts[1:] > reach[:-1]
    ends = reach[np.append(gaps, True)]
    return Ticks(ends, ends - starts[np.append(True, gaps)])
