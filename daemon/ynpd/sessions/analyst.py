"""Analyses snapshots one at a time, each in a child process, so that sampling never waits."""

import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import IO

from ynpd.sessions import durable

_DEADLINE_SECONDS = 1800


class _Failed(Exception):
    pass


class Analyst:
    def __init__(
        self, adopt: Callable[[Path, Path], None], finished: Callable[[Path, str], None]
    ) -> None:
        """`adopt` gets a file and its analysed copy, and `finished` the failure, if any."""
        self._adopt = adopt
        self._finished = finished
        self._lock = threading.Lock()
        self._queue: deque[Path] = deque()  # the first is in hand
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False

    def add(self, path: Path) -> None:
        with self._lock:
            self._queue.append(path)
            if len(self._queue) == 1:
                threading.Thread(target=self._work, name="analyst", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._child:
                self._child.kill()

    def _work(self) -> None:
        while True:
            path = self._queue[0]
            self._finished(path, self._analyse(path))
            with self._lock:
                self._queue.popleft()
                if not self._queue:
                    return

    def _analyse(self, path: Path) -> str:
        try:
            with durable.written(path.parent, lambda copy: self._run_job(path, copy)) as copy:
                self._adopt(path, copy)
        except _Failed as failure:
            return str(failure)
        except OSError as error:
            return f"Cannot write the analysis: {error.strerror}."
        return ""

    def _run_job(self, path: Path, copy: IO[bytes]) -> None:
        command = [sys.executable, "-P", "-m", "ynpd.sessions.analysis_job", str(path)]
        with self._lock:
            if self._closed:
                raise _Failed("The daemon is stopping.")
            child = self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=copy, stderr=subprocess.PIPE
            )
        with child:
            try:
                complaint = child.communicate(timeout=_DEADLINE_SECONDS)[1]
            except subprocess.TimeoutExpired:
                child.kill()
                raise _Failed(f"The analysis took more than {_DEADLINE_SECONDS} s.") from None
        if child.returncode < 0:
            name = signal.strsignal(-child.returncode)
            raise _Failed(f"The analysis was ended ({name}). It may have run out of memory.")
        if child.returncode:
            raise _Failed(
                complaint.decode(errors="replace").strip().rpartition("\n")[2] or "Failed."
            )
