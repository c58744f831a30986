"""Measures what all samplers cost, and holds their rates to the CPU budget."""

import threading
import time
from dataclasses import dataclass
from typing import Protocol

from ynpd.sessions.governor import Governor, Load
from ynpd.sessions.logs import SessionLog

_ROUND_SECONDS = 1.0


class Spender(Protocol):
    """Something that samples."""

    def sampling_rate(self) -> float | None:
        """The rate asked for, or None while it does not sample."""

    def sampler_cpu_ns(self) -> int: ...

    def throttle(self, rate_hz: float | None) -> None:
        """Keep to this rate at most, soon. It does not wait for that."""


@dataclass(slots=True)
class _Account:
    name: str
    log: SessionLog
    asked_hz: float | None = None
    limit_hz: float | None = None
    cpu_ns: int = 0
    time: float = 0.0

    def read(self, spender: Spender) -> Load | None:
        """The load since the last reading, unless that is too recent or was at another rate."""
        asked_hz, cpu_ns, now = spender.sampling_rate(), spender.sampler_cpu_ns(), time.monotonic()
        load = None
        if asked_hz and asked_hz == self.asked_hz and now - self.time >= _ROUND_SECONDS / 2:
            load = Load(asked_hz, self.limit_hz, (cpu_ns - self.cpu_ns) / 1e9 / (now - self.time))
        self.asked_hz, self.cpu_ns, self.time = asked_hz, cpu_ns, now
        return load


class Budget:
    """Its thread lives only while something samples."""

    def __init__(self, cores: float | None) -> None:
        self._cores = cores
        self._lock = threading.Lock()
        self._accounts: dict[Spender, _Account] = {}
        self._at_work = False
        self._closed = threading.Event()

    def notice(self, spender: Spender, name: str, log: SessionLog) -> None:
        """Call this whenever the spender may have begun to sample."""
        with self._lock:
            if self._cores is None or spender in self._accounts or not spender.sampling_rate():
                return
            account = self._accounts[spender] = _Account(name, log)
            account.read(spender)
            if not self._at_work:
                threading.Thread(
                    target=self._run, args=[self._cores], name="budget", daemon=True
                ).start()
                self._at_work = True

    def close(self) -> None:
        self._closed.set()

    def _run(self, cores: float) -> None:
        governor = Governor(cores)
        changes: dict[Spender, float | None] = {}
        while not self._closed.wait(_ROUND_SECONDS):
            with self._lock:
                accounts = dict(self._accounts)
                if not accounts:
                    self._at_work = False
                    return
            loads = {
                each: load for each, account in accounts.items() if (load := account.read(each))
            }
            # A round in which limits took effect was partly at the old rates, and tells nothing.
            changes = {} if changes else governor.step(loads)
            for spender, limit_hz in changes.items():
                account = accounts[spender]
                account.limit_hz = limit_hz
                spender.throttle(limit_hz)
                account.log.info(_announcement(account.name, loads[spender], limit_hz, cores))
            for spender, account in accounts.items():
                if account.asked_hz is None:
                    self._release(spender, account)

    def _release(self, spender: Spender, account: _Account) -> None:
        if account.limit_hz is not None:
            account.limit_hz = None
            spender.throttle(None)
        with self._lock:
            if not spender.sampling_rate():
                del self._accounts[spender]


def _announcement(name: str, load: Load, limit_hz: float | None, cores: float) -> str:
    budget = f"the CPU budget ({cores * 100:g}% of a core)"
    if limit_hz is None:
        return f"{name} is back at {load.asked_hz:g} Hz: {budget} has room."
    verb = "lowered" if limit_hz < load.rate_hz else "raised"
    return f"{name} is {verb} to {limit_hz:g} Hz, of {load.asked_hz:g} asked for, to fit {budget}."
