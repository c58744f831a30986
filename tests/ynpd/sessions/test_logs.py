"""Session logs: their text, their rotation and the bounds on their folder."""

import os
import stat

import pytest

from ynpd.sessions.logs import LogLimits, SessionLogs


@pytest.fixture(autouse=True)
def patient_flush(monkeypatch):
    monkeypatch.setattr("ynpd.sessions.logs._FLUSH_SECONDS", 60)


def write(logs, app_name, pid, *lines):
    log = logs.open(app_name, pid)
    for line in lines:
        log.info(line)
    log.flush()


def texts(path):
    return [line.split(" ", 2)[2] for line in path.read_text().splitlines()[1:]]


def test_foreign_text_stays_text(tmp_path):
    write(SessionLogs(tmp_path / "log"), "../a\nb", 7, "é\n\x1b[2J\u2028\udc80 %s", "x" * 9000)
    (path,) = tmp_path.rglob("*.log")
    assert path == tmp_path / "log" / "-.-a-b-7.log"
    assert texts(path) == [r"é\n\x1b[2J\u2028\udc80 %s", "x" * 2000 + "…"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_log_is_rotated_and_keeps_the_latest_lines_in_order(tmp_path):
    write(SessionLogs(tmp_path, LogLimits(file_bytes=500)), "app", 1, *map(str, range(100)))
    new, old = sorted(tmp_path.iterdir())
    assert (new.name, old.name) == ("app-1.log", "app-1.log.1")
    assert max(new.stat().st_size, old.stat().st_size) <= 500
    kept = texts(old) + texts(new)
    assert len(kept) > 10 and kept == list(map(str, range(100)))[-len(kept) :]


def test_the_folder_stays_bounded_across_restarts(tmp_path):
    for pid in range(10):
        write(SessionLogs(tmp_path, LogLimits(files=3)), "worker", pid, "hello")
    assert {path.name for path in tmp_path.iterdir()} == {f"worker-{n}.log" for n in (7, 8, 9)}
    logs = SessionLogs(tmp_path, LogLimits(folder_bytes=1000))
    for pid in range(10, 30):
        write(logs, "master", 1, "hi")
        write(logs, "worker", pid, "hello")
    assert len(texts(tmp_path / "master-1.log")) == 20
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1000


def test_other_programs_files_are_left_alone(tmp_path, caplog):
    for name in "audit.log", "shop-1.log", "elsewhere":
        (tmp_path / name).write_text("theirs")
    (tmp_path / "shop-2.log").symlink_to("elsewhere")
    os.mkfifo(tmp_path / "shop-3.log")
    logs = SessionLogs(tmp_path, LogLimits(files=1))
    for pid in range(1, 5):
        write(logs, "shop", pid, "ours")
    assert texts(tmp_path / "shop-4.log") == ["Lines lost from the session logs: 3.", "ours"]
    assert {(tmp_path / n).read_text() for n in ("audit.log", "shop-1.log", "elsewhere")} == {
        "theirs"
    }
    assert caplog.text.count("another program's file") == 1
