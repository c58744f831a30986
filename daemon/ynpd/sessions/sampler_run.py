"""Drains one sampler, from its start to its end."""

import logging
import threading
from collections.abc import Callable

from ynp_attach.records import Batch
from ynp_attach.sampler import Ending, Sampler
from ynpd.sessions.errors import bug_report

_log = logging.getLogger(__name__)

_DRAIN_PERIOD_SECONDS = 0.2
_STOP_SECONDS = 1.0


class SamplerRun:
    """Takes over the sampler. When that has ended and been drained, `over` is set before `wake`."""

    def __init__(
        self,
        sampler: Sampler,
        take: Callable[[Batch], None],
        wake: Callable[[], None],
        period: float = _DRAIN_PERIOD_SECONDS,
    ) -> None:
        self.over = False
        self.elapsed = False
        self.failure = ""
        self._sampler = sampler
        self._take = take
        self._period = period
        self._wake = wake
        self._in_order = threading.Lock()
        self._abandoned = False
        self._thread = threading.Thread(target=self._run, name="drain", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._sampler.stop()

    def close(self) -> None:
        """Stop, and take the rest. A sampler that is stuck in a read gives what it has."""
        self._sampler.stop()
        self._thread.join(_STOP_SECONDS)
        self._abandoned = True
        self._thread.join()
        self._sampler.close()

    def drain(self, flush: bool) -> None:
        with self._in_order:
            self._take(self._sampler.drain(flush=flush))

    def _run(self) -> None:
        sampler = self._sampler
        try:
            while not sampler.wait(self._period) and not self._abandoned:
                self.drain(flush=False)
            self.drain(flush=True)
            self.elapsed = sampler.ending is Ending.ELAPSED
            if sampler.ending is Ending.FAILED:
                self.failure = sampler.failure
        except Exception as error:
            _log.exception("Sampling failed")
            self.failure = bug_report(error)
        self.over = True
        self._wake()
