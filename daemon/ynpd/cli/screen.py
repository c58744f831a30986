"""Takes over the terminal for a live view, reads keys, and always gives the terminal back."""

import os
import re
import select
import signal
import termios
import tty
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any, Self

from ynpd.cli.tables import fitted

# The alternate screen, no cursor and no wrapping; and their opposites.
_TAKE = "\x1b[?1049h\x1b[?25l\x1b[?7l"
_GIVE_BACK = "\x1b[?7h\x1b[?25h\x1b[?1049l"


class Screen:
    """Standard output, which must be a terminal. Keys come from standard input if that is one."""

    def __init__(self) -> None:
        self._modes: list[Any] | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._signals, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._cleanup.callback(os.close, self._signals)
        self._cleanup.callback(os.close, writer)
        self._cleanup.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer))
        for number in signal.SIGWINCH, signal.SIGTSTP:
            self._cleanup.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        self._cleanup.callback(self._give_back)
        self._take()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        columns, rows = os.get_terminal_size(1)
        return columns or 80, rows or 24

    def draw(self, lines: Iterable[str]) -> None:
        """Replace the picture. The lines must have been through `plain`, and are cut to fit."""
        columns, rows = self.size()
        padded = [_cut(line, columns) for line in [*lines, *[""] * rows][:rows]]
        _write("".join(f"\x1b[{row};1H\x1b[2K{line}" for row, line in enumerate(padded, 1)))

    def keys(self, seconds: float) -> str:
        """What was typed. Returns at a key, when the picture must be redrawn, or after the time."""
        inputs = [self._signals, *([0] if self._modes else [])]
        ready = select.select(inputs, [], [], max(seconds, 0))[0]
        if self._signals in ready and signal.SIGTSTP in os.read(self._signals, 256):
            self._give_back()
            os.kill(os.getpid(), signal.SIGSTOP)
            self._take()
        elif 0 in ready:
            typed = os.read(0, 256)
            if not typed:
                raise EOFError
            # What follows an escape is the rest of an arrow or function key.
            return typed.partition(b"\x1b")[0].decode(errors="replace")
        return ""

    def _take(self) -> None:
        if os.isatty(0):
            self._modes = termios.tcgetattr(0)
            tty.setcbreak(0)
        _write(_TAKE)

    def _give_back(self) -> None:
        with suppress(OSError, termios.error):  # the terminal may be gone
            _write(_GIVE_BACK)
            if self._modes:
                termios.tcsetattr(0, termios.TCSAFLUSH, self._modes)


def _cut(line: str, columns: int) -> str:
    bare = re.sub(r"\x1b\[\d*m", "", line)
    shown = fitted(bare, columns)
    return line if shown.startswith(bare) else shown


def _write(text: str) -> None:
    print(text, end="", flush=True)
