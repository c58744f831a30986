"""Lets Ctrl-C and its kin end a wait, and nothing else."""

import _thread
import atexit
import signal
import threading
import time
from collections.abc import Callable, Collection
from types import FrameType

_ALL = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RETRY_SECONDS = 0.01
_STEP_SECONDS = 0.1


class _Interrupted(BaseException):
    pass


class Interrupts:
    """Catches the signals from now until the process exits, so that none can cut a save short."""

    def __init__(self) -> None:
        self.received: set[int] = set()
        self._ending: Collection[int] = ()
        for number in _ALL:
            # Shells ignore SIGINT for every background job, but only nohup ignores SIGHUP.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._receive)
                # As it exits, Python gives a signal that has a handler its default action back.
                atexit.register(signal.signal, number, signal.SIG_IGN)

    def wait(self, wait: Callable[[], object], ending: Collection[int] = _ALL) -> None:
        """Call `wait` until it returns or one of the `ending` signals has come, now or earlier.

        It must wake now and then, as gRPC's calls do: Python does not act on a signal that comes
        just as it begins to block, until it wakes for another reason.
        """
        try:
            try:
                self._ending = ending
                if not any(number in ending for number in self.received.copy()):
                    wait()
            finally:
                self._ending = ()
        except _Interrupted:
            pass

    def until(self, done: Callable[[], object], ending: Collection[int] = _ALL) -> None:
        """The same for something that can only be asked whether it is done."""
        while self.received.isdisjoint(ending) and not done():
            time.sleep(_STEP_SECONDS)

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.received.add(number)
        if number not in self._ending:
            return
        if _is_busy_in_grpc(frame):
            # A Thread's start takes locks, which the interrupted code may hold.
            _thread.start_new_thread(self._send_again, (number, threading.get_ident()))
        else:
            self._ending = ()
            raise _Interrupted

    def _send_again(self, number: int, thread: int) -> None:
        time.sleep(_RETRY_SECONDS)
        if number in self._ending:
            signal.pthread_kill(thread, number)


def _is_busy_in_grpc(frame: FrameType | None) -> bool:
    """An exception there can leave a channel's lock held, and then the save hangs.

    Its wait for a stream's next reply is safe to leave.
    """
    if frame and frame.f_code is threading.Condition.wait.__code__:
        frame = frame.f_back
        if frame and frame.f_globals.get("__name__") == "grpc._common":
            return False
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] != "grpc":
        frame = frame.f_back
    return frame is not None
