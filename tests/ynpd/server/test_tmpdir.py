"""Where the daemon's temporary files go."""

import sys

from tests.ynpd.server.harness import failed_start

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
