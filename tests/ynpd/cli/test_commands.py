"""The commands other than `record`, and what all of them have in common."""

import gzip
import json
import os
import signal
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.waiting import until
from ynp import connect
from ynpd.server import embedded
from ynpd.sessions.settings import SessionSettings


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("dumb 1", "Did you mean 'dump'"),
        ("dump", "PID"),
        ("dump twelve", "twelve"),
        ("ps --nothing", "--nothing"),
        ("ps --connect nowhere", "unix:PATH"),
        ("export x", "--output"),
        ("export x -o out.svg", "-f"),
        ("export x -o - --json", "standard output"),
        ("report x --view pie", "grid"),
        ("report x --from noon", "noon"),
        ("report x --state running,bored", "bored"),
        ("report x --data rumours", "sampling"),
        ("report x --limit -1", "-1"),
        ("attach 1 samplng", "sampling"),
        ("attach 1 app_name=${YNP_NOT_SET}", "YNP_NOT_SET"),
    ],
)
def test_wrong_usage(ynp, line, named):
    assert named in ynp(*line.split(), status=2)


def test_failures(ynp):
    Path("empty.ynp").touch()
    assert "running daemon" in ynp("sessions", status=1)
    assert "gone.ynp" in ynp("report", "gone.ynp", status=1)
    assert "gone.ynp" in ynp("report", "./gone.ynp", status=1)
    assert "empty.ynp" in ynp("report", "empty.ynp", status=1)


def test_version(ynp):
    assert ynp("--version") == f"ynp {version('ynpd')}\n"


def test_connect_and_json_stand_on_either_side(ynp, daemon, monkeypatch):
    monkeypatch.setenv("YNP_ADDRESS", "embedded")
    before = ynp("--json", "--connect", daemon.address, "sessions")
    after = ynp("sessions", "--json", "--connect", daemon.address)
    assert json.loads(before) == json.loads(after) == {"sessions": []}


def test_ps_and_dump(ynp, launch):
    pid = launch("service.py", 1).pid
    until(lambda: '"wait-0": lock' in ynp("dump", pid) and "wait (" in ynp("dump", pid))
    os.kill(pid, signal.SIGSTOP)
    [line] = [line for line in ynp("ps").splitlines() if line.split()[:1] == [str(pid)]]
    assert " yes " in line and line.endswith("service.py 1")

    text = ynp("dump", pid)
    assert f'Thread {pid} "MainThread"' in text
    assert "return nested(depth - 1, job)\n  [the frame above repeats 29 more times]" in text

    main, waiter = json.loads(ynp("dump", pid, "--json"))["threads"]
    assert (main["tid"], waiter["name"], waiter["holds_gil"]) == (pid, "wait-0", False)
    assert main["frames"][-1]["function"] == "<module>"


def test_ps_hides_itself_and_no_other_with_its_pid(ynp, launch, monkeypatch):
    """A daemon on another host may list a process that has the client's PID."""
    pid = launch("prefork.py").pid
    monkeypatch.setattr("ynpd.cli.commands.ps.os", ours := SimpleNamespace(getpid=lambda: pid))
    for ours.getppid, is_listed in (os.getpid, False), (lambda: pid, True):
        listed = json.loads(ynp("ps", "--json"))["processes"]
        assert (pid in [each["pid"] for each in listed]) == is_listed


def test_a_session_from_attach_to_export(ynp, daemon, launch):
    pid = launch("service.py", 1).pid
    session = ynp("attach", pid, "app_name=shop").removesuffix("\n")
    assert ynp("attach", pid) == f"{session}\n"
    with connect() as client:
        handle = client.session(session)
        while handle.info.recordings[0].samples < 20:
            assert ynp("start", session, "sampling", "-r", "500", "-d", "100ms") == ""
            handle.wait()
    os.kill(pid, signal.SIGSTOP)
    assert "Sampling: stopped, 500 Hz, wall clock" in ynp("status", session)
    assert ynp("sessions").splitlines()[1].split()[:3] == [session, str(pid), "attached"]

    snapshot = ynp("capture", session, "-o", "copy.ynp").removesuffix("\n")
    assert ynp("snapshots").splitlines()[1].split()[0] == snapshot
    grids = [
        json.loads(ynp("report", source, "--view", "grid", "--no-idle", "--json"))["rows"]
        for source in (session, f"pid:{pid}", snapshot, "copy.ynp")
    ]
    assert grids[0][0]["name"] == "unit"
    assert all(grid == grids[0] for grid in grids)

    def samples(*selectors):
        return int(
            json.loads(ynp("report", "copy.ynp", "--json", *selectors))["coverage"]["samples"]
        )

    assert 0 < samples("--thread", "wait-*") == samples() - samples("--thread", pid) < samples()
    assert samples("--to", "+1h", "--data", "sampling") == samples()

    assert "microseconds" in ynp("export", snapshot, "-o", "cpu.folded", "--clock", "cpu")
    assert "compute (" in Path("cpu.folded").read_text()
    ynp("export", "copy.ynp", "-o", "out.pb.gz")
    assert b"compute" in gzip.decompress(Path("out.pb.gz").read_bytes())

    ynp("start", session, "sampling")
    ynp("stop", session, "sampling")
    ynp("clear", session, "sampling")
    assert "No samples." in ynp("status", session)
    assert ynp("detach", session) == ""
    [listed] = json.loads(ynp("sessions", "--json"))["sessions"]
    assert (listed["app_name"], listed["state"]) == ("shop", "SESSION_STATE_ENDED")


def test_a_targets_names_stay_text(ynp, daemon, launch):
    pid = launch("loud_names.py", "\x1b[2J").pid
    with connect() as client:
        session = client.attach(pid, ["app_name=a[red]b"])
        session.start()
        until(lambda: session.status().recordings[0].samples)
    os.kill(pid, signal.SIGSTOP)
    shown = [ynp("dump", pid), ynp("report", f"pid:{pid}")]
    assert all(r"[bold]\x1b]0;title\x07\x9b31m\u202e" in text for text in shown)
    shown += [ynp("ps"), ynp("status", session.id), ynp("dump", pid, "--json")]
    shown += [ynp("status", "\x1b[2J", status=1)]
    assert "".join(shown).replace("\n", "").isprintable()
    assert "a[red]b" in ynp("sessions")


def test_dump_loads_nothing_heavy_and_makes_no_noise(start_ynp, launch):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    dump = start_ynp("dump", launch("prefork.py").pid, env=environment)
    out, err = dump.communicate()
    assert dump.returncode == 0 and "prefork.py:" in out
    assert all(line.startswith("import time:") for line in err.splitlines())
    loaded = {line.split()[-1] for line in err.splitlines()}
    assert "grpc" in loaded and not loaded & {"numpy", "rich", "pydantic", "pycparser"}
    assert not loaded & {"ynpd.cli.selecting", "ynpd.server.options.table"}
    assert not [name for name in loaded if name.startswith(("ynpd.analysis", "ynpd.sessions.trig"))]


def test_a_closed_pipe_is_quiet(start_ynp):
    reader, writer = os.pipe()
    os.close(reader)
    ps = start_ynp("--version", stdout=writer)
    os.close(writer)
    assert ps.communicate()[1] == ""


def test_session_commands_take_a_pid(ynp, daemon, launch):
    pid = launch("prefork.py").pid
    assert f"pid:{pid}" in ynp("status", f"pid:{pid}", status=1)
    session = ynp("attach", pid).strip()
    ynp("start", f"pid:{pid}", "sampling")
    status = ynp("status", f"PID:{pid}")
    assert session in status and "Sampling: running" in status
    ynp("detach", f"pid:{pid}", "--discard")
    assert json.loads(ynp("sessions", "--json")) == {"sessions": []}


def test_a_snapshot_may_come_through_a_pipe(ynp, monkeypatch):
    file = Path(__file__).parents[1] / "profile" / "version-1.ynp"

    def report(content, status=0):
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb"):
            with os.fdopen(writer, "wb") as pipe:
                pipe.write(content)
            return ynp("report", f"/dev/fd/{reader}", status=status)

    assert report(file.read_bytes()) == ynp("report", file)
    assert "cut short" in report(file.read_bytes()[:-30], status=1)
    monkeypatch.setattr("ynpd.profile.archive.MAX_UNPACKED_BYTES", 100)
    assert "bytes or more" in report(file.read_bytes(), status=1)


def test_a_dump_follows_the_daemons_share_cpu(ynp, launch, monkeypatch):
    asked = []
    monkeypatch.setattr(embedded, "SessionSettings", lambda: SessionSettings(share_cpu=False))
    monkeypatch.setattr(
        "ynp_attach.dump.dump",
        lambda target, blocking, share_cpu, *_: asked.append(share_cpu) or [],
    )
    ynp("dump", launch("prefork.py").pid)
    assert asked == [False]
