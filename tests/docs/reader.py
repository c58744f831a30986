"""Follows a page as its reader would, with a process, a daemon and a home folder of our own."""

import io
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import ynp
from tests.docs import output
from tests.docs.manual import ROOT
from tests.interpreters import lacking
from tests.waiting import PATIENCE, until
from ynpd.cli import application

# No other program is run, so that a page cannot change the machine.
_PROGRAMS = re.compile(r"(ynp|grpcurl|cat|sleep|export) |ynpd\b(?! install)|\w+=\$\(ynp ")
# What would reach past the test's own process, ports and files.
_FOREIGN = re.compile(
    r"(pid:|\b(dump|record|top|heap|attach)[ (]|\"pid\": )(?!1234\b)\d"
    r"|listen=(?!all\b)|auto_attach=(?!unit:shop\*)|--connect (?!web1:10001\b)|YNP_ADDRESS"
    r"|_url=|[ =@]/(?!etc/ynpd/)"
)
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Mismatch(AssertionError):
    """A command did not do what the page says."""


class Reader(ExitStack):
    """`pace` is the seconds that stand for each duration on the page."""

    def __init__(self, home, address, pace):
        super().__init__()
        self._home, self._pace = home, pace
        self._names = {}
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not re.match("YNP_|XDG_CONFIG_HOME|BROWSER|(WAYLAND_)?DISPLAY|.*_DIRECTORY", name)
        } | {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "YNP_ADDRESS": address,
        }

    def start_shop(self):
        script = shutil.copy(ROOT / "tests/targets/shop.py", self._home)
        shop = self._start([sys.executable, script], stdout=subprocess.PIPE)
        assert shop.stdout.readline() == "READY\n"
        self._names["pid"] = shop.pid
        Path(self._home, "app.py").write_text(f"import time\ntime.sleep({self._pace})\n")
        self._ours = {
            r"\b1234\b": str(shop.pid),
            r"auto_attach=unit:shop\*": f"auto_attach=command:*{script}",
            r"unit:shop\b": "app:shop",
            r"alloc_each=1000": "alloc_each=20",  # for a recording that is as much shorter
            r"listen=all": "listen=localhost",
            r"metrics_port=\d+": "metrics_port=0",
            r"\$HOME/\.ynp/ynpd\.sock": self._environment["YNP_ADDRESS"].removeprefix("unix:"),
            r"ssh web1 ": "",
            r"certs host pki web1": "certs host pki web1,localhost",
            r"\bweb-\d\b": socket.gethostname(),
            r"/etc/ynpd/": f"{self._home}/",
            r"(?<=-d )\w+|(?<=^sleep )\w+": str(self._pace),
            r"(?<=\.sample\()\"\w+\"|(?<=\.sleep\()\d+": str(self._pace),
            r"(?<=--from )[\d:]+": "-30m",
            r"(?:(?<=--to )|(?<=--at ))[\d:]+": "-0s",
        }

    def record_as_the_service(self):
        """Attach, and wait until the recorder has seen what the pages look for."""
        with ynp.connect(self._environment["YNP_ADDRESS"]) as client:
            session = client.attach(self._names["pid"], shared=True)
            until(lambda: any(p.mean.HasField("gil_holders") for p in session.telemetry().points))
            until(lambda: sum(row.lock.deadlock for row in session.frozen().rows) == 2)
            until(lambda: any(map(_is_the_mailers, session.stalls().rows)))

    def follow(self, block):
        if block.language == "python":
            assert not _FOREIGN.search(block.text.replace(" / ", "")), block.text
            with self._as_user(), mock.patch.object(sys, "argv", ["script.py", "slow.ynp"]):
                self._script(self._translate(block.text))
        elif name := re.match(r"# (\S+)\n", block.text):
            path = self._home / self._translate(name[1]).removeprefix("~/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text)
        for command in block.commands:
            self.type(command.line, command.output)

    def type(self, line, shown=()):
        assert _PROGRAMS.match(line.removeprefix("ssh web1 ")), f"list `{line}` in unrun.py"
        assert not _FOREIGN.search(line), f"`{line}` names something that is not the test's own"
        status, said = self._run(self._translate(line))
        refused = bool(shown) and shown[0].startswith(("ynp: ", "ynpd: "))
        if bool(status) != refused:
            raise Mismatch(f"`{line}` exited with {status}:\n{said}")
        if lines := output.missing(shown, said):
            raise Mismatch(f"`{line}` did not print {lines}, but:\n{said}")

    def _translate(self, text):
        for theirs, ours in self._ours.items():
            text = re.sub(theirs, ours, text)
        return text

    def _run(self, line):
        if line.startswith("grpcurl") and not shutil.which("grpcurl"):
            lacking("grpcurl")
        if re.match(r"ynpd(?! --check)", line):
            return self._serve_daemon(words(line, self._environment))
        if line.startswith("ynp ui"):
            page = self._start(words(line, self._environment), stdout=subprocess.PIPE)
            said = page.stdout.readline()
            page.terminate()
            return page.wait(PATIENCE) or "http://127.0.0.1:" not in said, said
        # A launch forks, which needs a process with no threads.
        if line.startswith("ynp ") and not re.search(r"[|>]| -- ", line):
            with self._as_user():
                return run_ynp(words(line, self._environment)[1:])
        return self._shell(line)

    def _shell(self, line):
        script = f"set -ae -o pipefail\n{line}\nenv -0 > .environment"
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        shell = self._start(["bash", "-c", script], **streams)
        said = shell.communicate()[0]
        if not shell.returncode:
            entries = (self._home / ".environment").read_text().split("\0")[:-1]
            self._environment = dict(entry.split("=", 1) for entry in entries)
        return shell.returncode, said

    def _serve_daemon(self, command):
        """The page's later commands go to it."""
        daemon = self._start([*command, "port=0", f"tmpdir={self._home}"], stderr=subprocess.PIPE)
        said = ""
        for line in daemon.stderr:
            said += line
            if address := re.match(r"ynpd: listening on (unix:.*)", line):
                self._environment["YNP_ADDRESS"] = address[1]
                port = until((self._home / ".ynp/address").read_text).strip().rpartition(":")[2]
                self._ours["web1:10001"] = f"localhost:{port}"
                return 0, said
        return daemon.wait(), said

    def _script(self, text):
        with redirect_stdout(io.StringIO()) as said:
            exec(text, self._names)
        if "print(" in text and not said.getvalue():
            raise Mismatch(f"This printed nothing:\n{text}")

    def _start(self, command, **streams):
        options = {"cwd": self._home, "env": self._environment, "stdin": subprocess.DEVNULL}
        process = subprocess.Popen(command, text=True, **options, **streams)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def _as_user(self):
        stack = ExitStack()
        stack.enter_context(mock.patch.dict(os.environ, self._environment, clear=True))
        stack.callback(os.chdir, Path.cwd())
        os.chdir(self._home)
        return stack


def _is_the_mailers(stall):
    return not stall.ongoing and stall.task == "mailer" and stall.frames[0].function == "send_mail"


def words(line, environment=None):
    """As the shell splits and expands them."""
    script = f"printf '%s\\0' {re.sub(r' &( .*)?$', '', line)}"
    split = subprocess.check_output(["bash", "-fc", script], env=environment, text=True)
    return split.split("\0")[:-1]


def run_ynp(arguments):
    """In this process, which spares each command its imports. Returns the status and output."""
    said = io.StringIO()
    with ExitStack() as stack, redirect_stdout(said), redirect_stderr(said):
        for number in _SIGNALS:
            stack.callback(signal.signal, number, signal.getsignal(number))
        status = application.run(arguments)
    return status, said.getvalue()
