"""`ynp record`: how it ends, what it saves, and what it leaves alone."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests import interpreters
from tests.conftest import TARGETS
from tests.ynpd.cli.conftest import YNP
from ynp import connect
from ynpd.cli.destination import new_file


def total(collapsed):
    return sum(int(line.rpartition(" ")[2]) for line in collapsed.splitlines())


@pytest.mark.parametrize(
    ("options", "status", "named"),
    [
        ("-r fast", 2, "fast"),
        ("-r 0", 2, "0 Hz"),
        ("-r nan", 2, "nan"),
        ("-r 1e9", 2, "Hz"),
        ("-d soon", 2, "soon"),
        ("-d 0", 2, "duration"),
        ("-f gif", 2, "gif"),
        ("--clock sun", 2, "sun"),
        ("-O nonsense", 2, "nonsense"),
        ("1234", 2, "either"),
        ("-o missing/out", 1, "missing/out"),
        ("-o .", 1, "directory"),
    ],
)
def test_bad_input_launches_nothing(ynp, tmp_path, options, status, named):
    assert named in ynp("record", *options.split(), "--", "touch", "launched", status=status)
    assert not list(tmp_path.iterdir())


def test_a_bad_target_leaves_the_old_file(ynp, spawn, tmp_path):
    Path("out").write_text("old")
    old = spawn(interpreters.require("3.7").path, "-uc", "print(); input()")
    old.stdout.readline()
    assert "3.7" in ynp("record", old.pid, "-o", "out", status=1)
    assert "Python" in ynp("record", spawn("cat").pid, "-o", "out", status=1)
    assert "99999999" in ynp("record", 99999999, "-o", "out", status=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_grpc_logs_nothing_and_a_launched_command_keeps_its_own_setting(start_ynp):
    program = "import os, time; print(os.environ['GRPC_VERBOSITY'], flush=True); time.sleep(600)"
    talkative = os.environ | {"GRPC_VERBOSITY": "debug"}
    _, err = start_ynp("record", 99999999, env=talkative).communicate(timeout=60)
    assert err.startswith("ynp: ") and len(err.splitlines()) == 2
    record = start_ynp("record", "--", sys.executable, "-c", program, env=talkative)
    assert record.stdout.readline() == "debug\n"
    record.terminate()
    record.wait(60)


def test_no_permission_is_said_before_recording(spawn, tmp_path):
    undumpable = "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); print(); input()"
    target = spawn(sys.executable, "-uc", undumpable)
    target.stdout.readline()
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    command = [*powerless, YNP, "record", str(target.pid)]
    record = subprocess.run(command, capture_output=True, text=True, timeout=30)
    cause, remedy = record.stderr.splitlines()
    assert (record.returncode, record.stdout) == (1, "")
    assert str(target.pid) in cause and "CAP_SYS_PTRACE" in remedy
    assert not list(tmp_path.iterdir())


def test_the_gil_clock_is_refused_where_there_is_no_gil(ynp, launch, tmp_path):
    pid = launch("prefork.py", python=interpreters.require("3.14t")).pid
    assert "no GIL" in ynp("record", pid, "--clock", "gil", "-d", "1s", status=2)
    assert not list(tmp_path.iterdir())


def test_a_new_name_overwrites_nothing(tmp_path):
    with new_file(tmp_path, "../a", "ynp") as one, new_file(tmp_path, "../a", "ynp") as two:
        assert one != two and one.parent == two.parent == tmp_path


def test_it_ends_at_the_duration_and_names_its_file(ynp, launch, tmp_path):
    out = ynp("record", launch("service.py", 2).pid, "-d", "300ms")
    [saved] = tmp_path.iterdir()
    assert not ynp.err
    assert zipfile.is_zipfile(saved) and saved.name in out
    assert "unit" in out.splitlines()[1] and "Condition.wait" not in out
    assert "Idle waits are left out" in out and "Hz achieved" in out


def test_standard_output_holds_the_profile_alone(ynp, record_until, launch):
    def has_waited(session):
        return session.grid(data="sampling", functions="Condition.wait").rows

    pid = launch("doings.py", "lock").pid
    out = record_until(has_waited, pid, "-f", "collapsed", "-o", "/dev/stdout")
    assert f"Saved {total(out):,} sample" in ynp.err and "counts samples" in ynp.err
    assert "Condition.wait" in out


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_no_number_of_signals_loses_the_recording(start_ynp, launch, await_sampling, number):
    target = launch("prefork.py")
    record = start_ynp("record", target.pid, "-o", "out.txt", "--json")
    await_sampling()
    while record.poll() is None:
        record.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            record.wait(0.002)
    out, _ = record.communicate()
    assert record.returncode == 0 and target.poll() is None
    coverage = json.loads(out)["coverage"]
    samples = int(coverage["samples"]) + int(coverage["idle_samples"])
    assert total(Path("out.txt").read_text()) == samples > 0
    with connect() as client:
        assert (client.sessions(), client.snapshots()) == ([], [])


def test_a_recording_that_cannot_be_written_is_rescued(start_ynp, launch, await_sampling, tmp_path):
    target = launch("prefork.py")
    record = start_ynp("record", target.pid, "-o", "/dev/full", env=os.environ | {"TMPDIR": "."})
    await_sampling()
    target.kill()
    _, err = record.communicate()
    [rescued] = tmp_path.glob("*.ynp")
    assert record.returncode == 1 and "No space left" in err and rescued.name in err
    assert zipfile.is_zipfile(rescued)


def test_a_command_runs_as_it_would_alone(start_ynp, spawn, await_sampling):
    command = [sys.executable, TARGETS / "brief.py", "3"]
    alone = json.loads(spawn(*command).stdout.readline())
    record = start_ynp("record", "-o", "out.txt", "--", *command)
    launched = json.loads(record.stdout.readline())
    assert (launched["env"], launched["fds"]) == (alone["env"], alone["fds"])
    await_sampling()
    out, err = record.communicate("its input")
    assert out.startswith("read its input\n")
    assert record.returncode == 0 and "exited with status 3" in err
    assert total(Path("out.txt").read_text())


def test_a_command_outlives_the_duration(start_ynp):
    record = start_ynp("record", "-d", ".1", "--", sys.executable, TARGETS / "brief.py", 0)
    pid = json.loads(record.stdout.readline())["pid"]
    assert record.wait() == 0
    assert f"runs on, as PID {pid}" in record.stderr.readline()
    assert record.communicate("more")[0].endswith("read more\n")


def test_on_a_terminal_it_stays_until_ctrl_c_ends_the_command(start_ynp):
    ours, theirs = pty.openpty()
    command = [sys.executable, TARGETS / "clerk.py", "price"]
    record = start_ynp("record", "-d", ".1", "--", *command, stdin=theirs, stderr=theirs)
    os.close(theirs)
    with os.fdopen(ours) as screen:
        next(line for line in screen if "Waiting for" in line)
        os.killpg(record.pid, signal.SIGINT)
        next(line for line in screen if "was ended by signal 2" in line)
        assert record.wait() == 0


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("false", "exited with status 1 before it could be sampled"),
        ("true", "use --children"),
        ("./none", "No such file"),
    ],
)
def test_a_command_that_never_ran_python(start_ynp, tmp_path, command, named):
    record = start_ynp("record", "--", command)
    out, err = record.communicate()
    assert (record.returncode, out, len(err.splitlines())) == (1, "", 2)
    assert named in err
    assert not list(tmp_path.iterdir())
