"""Lets Ctrl-C and its kin end a wait, and nothing else."""

import atexit
import signal
from collections.abc import Callable, Container

_ALL = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Interrupted(BaseException):
    pass


class Interrupts:
    """Catches the signals from now until the process exits, so that none can cut a save short."""

    def __init__(self) -> None:
        self.received: set[int] = set()
        self._ending: Container[int] = ()
        for number in _ALL:
            # Shells ignore SIGINT for every background job, but only nohup ignores SIGHUP.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._receive)
                # As it exits, Python gives a signal that has a handler its default action back.
                atexit.register(signal.signal, number, signal.SIG_IGN)

    def wait(self, wait: Callable[[], object], ending: Container[int] = _ALL) -> None:
        """Call `wait` until it returns or one of the `ending` signals has come, now or earlier."""
        try:
            try:
                self._ending = ending
                if not any(number in ending for number in self.received.copy()):
                    wait()
            finally:
                self._ending = ()
        except _Interrupted:
            pass

    def _receive(self, number: int, _: object) -> None:
        self.received.add(number)
        if number in self._ending:
            self._ending = ()
            raise _Interrupted
