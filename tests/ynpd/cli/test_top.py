"""`ynp top`, on a real terminal and off one."""

import json
import os
import re
import select
import signal
import termios

import pytest

from tests.waiting import until
from ynp import connect

HOSTILE = "\x1b]0;owned\x07"


class Terminal:
    """A pseudo-terminal with `ynp top` on it."""

    def __init__(self, start_ynp, pid):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.master, (24, 80))
        self.modes = termios.tcgetattr(self.slave)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.top = start_ynp("top", pid, env=os.environ | {"TERM": "xterm"}, **streams)
        self.output = b""

    def picture(self):
        """The last whole one, which ends with the keys."""
        pictures = self.output.decode(errors="replace").split("\x1b[1;1H")
        last = next((each for each in reversed(pictures) if "q quit" in each), "")
        return re.sub(r"\x1b\[\d+;1H", "\n", re.sub(r"\x1b\[(\d*m|2K)", "", last))

    def until(self, condition):
        def after_reading():
            while select.select([self.master], [], [], 0)[0]:
                self.output += os.read(self.master, 1 << 16)
            return condition()

        until(after_reading)

    def until_shown(self, text):
        self.until(lambda: text in self.picture())

    def until_given_back(self):
        self.until(lambda: b"\x1b[?25h\x1b[?1049l" in self.output and self.top.poll() is not None)
        assert self.top.returncode == 0
        assert termios.tcgetattr(self.slave) == self.modes


@pytest.fixture
def top_on_terminal(start_ynp):
    opened = []
    yield lambda pid: opened.append(Terminal(start_ynp, pid)) or opened[-1]
    for terminal in opened:
        os.close(terminal.master)
        os.close(terminal.slave)


def test_keys_and_resizing(launch, top_on_terminal):
    terminal = top_on_terminal(launch("incident.py", HOSTILE).pid)
    terminal.until_shown(" crunch ")
    terminal.until_shown(r"\x1b]0;owned\x07")
    assert " audit " not in terminal.picture()
    for key, shown in (b"i", " audit "), (b"s", "sort: total"), (b"p", "PAUSED"):
        os.write(terminal.master, key)
        terminal.until_shown(shown)

    termios.tcsetwinsize(terminal.master, (6, 30))
    terminal.top.send_signal(signal.SIGWINCH)
    terminal.until(lambda: len(terminal.picture().splitlines()) == 6)
    assert max(map(len, terminal.picture().splitlines())) <= 30

    os.write(terminal.master, b"q")
    terminal.until_given_back()
    assert HOSTILE.encode() not in terminal.output


def test_the_last_picture_stays_when_the_target_exits(launch, top_on_terminal):
    target = launch("doings.py", "shifts")
    terminal = top_on_terminal(target.pid)
    terminal.until_shown(" work ")
    target.kill()
    terminal.until_given_back()
    terminal.until(lambda: b"the process exited" in terminal.output)
    assert b" work " in terminal.output.rpartition(b"\x1b[?1049l")[2]


def test_ctrl_c_leaves_nothing_in_the_daemon(launch, daemon, top_on_terminal):
    terminal = top_on_terminal(launch("doings.py").pid)
    terminal.until_shown("Every thread is idle.")
    with connect(daemon.address) as client:
        assert len(client.sessions()) == 1
        terminal.top.send_signal(signal.SIGINT)
        terminal.until_given_back()
        assert client.sessions() == client.snapshots() == []


def test_off_a_terminal_it_prints_once(launch, ynp):
    pid = launch("doings.py", "spin", "sleep").pid
    until(lambda: '"sleep": sleep' in ynp("dump", pid))
    text, as_json = (ynp("top", pid, "-d", "400ms", *flags) for flags in ([], ["--json"]))
    assert "\x1b" not in text and re.search(r" sleep +sleep ", text)
    replies = json.loads(as_json)
    assert replies["grid"]["rows"][0]["name"] == replies["threads"]["rows"][0]["name"] == "spin"
