"""Where the daemon's temporary files go."""

import sys
import tempfile

import pytest

from tests.ynpd.server.harness import failed_start
from ynpd.server.listeners import private_socket
from ynpd.sessions.errors import Refusal

# Asks the daemon's own process, and a child of it, as the daemon exits.
ASK = """
import atexit, runpy, subprocess, sys, tempfile
atexit.register(lambda: print(tempfile.mkdtemp(), file=sys.stderr))
atexit.register(subprocess.run, ["mktemp"], stdout=sys.stderr)
tempfile.gettempdir()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_the_daemon_and_its_children_use_tmpdir(start_daemon, state):
    daemon = start_daemon(f"tmpdir={state}/scratch", prefix=[sys.executable, "-c", ASK])
    daemon.process.terminate()
    made = daemon.process.stderr.read().splitlines()
    assert sorted(made) == sorted(map(str, (state / "scratch").iterdir()))
    assert len(made) == 2


def test_an_unusable_one_stops_the_start(state):
    (state / "file").touch()
    assert "tmpdir=" in failed_start(state, "listen=none", f"tmpdir={state}/file/x")


def test_so_does_one_that_cannot_take_a_private_socket(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(Refusal, match="tmpdir="), private_socket(pytest.fail):
        pass
