"""Source lines come only from the files that the target sees, may read, and was started with."""

import os
import struct
import time

import pytest

from tests.attach.staging import BECOME_NOBODY, NOBODY, as_root, order, send, until
from ynp_attach.process.handle import Process
from ynp_attach.process.procfs import epoch_ns
from ynp_attach.process.source import MAX_FILE_BYTES, MAX_LINE_BYTES, SourceReader


@pytest.fixture
def hold():
    held = []
    yield lambda pid: held.append(Process.open(pid)) or held[-1]
    for process in held:
        process.close()


@pytest.fixture
def reader(launch, hold, tmp_path):
    """Start a target in tmp_path, have it run some lines, and return a reader of its source."""

    def start(*lines):
        process = launch("obedient.py", cwd=tmp_path)
        for line in lines:
            order(process, line)
        return SourceReader(hold(process.pid))

    return start


def change_after_start(process, path, change):
    """Repeat the change until the kernel's coarse file clock has passed the process's start."""
    start = epoch_ns(process.stat().birth + 2)
    until(lambda: change() or path.lstat().st_ctime_ns > start)


@pytest.mark.parametrize(
    "content",
    [
        "# one\n    café()\n".encode(),
        "\ufeff# one\r\n\tcafé()\r\n".encode(),
        "# one\rcafé()".encode(),
        "# one \f \u2028 line\ncafé()\n".encode(),
        "# -*- coding: latin-1 -*-\ncafé()\n".encode("latin-1"),
    ],
)
def test_lines_are_counted_and_decoded_as_python_does(reader, tmp_path, content):
    (tmp_path / "app.py").write_bytes(content)
    source = reader()
    assert source.line(str(tmp_path / "app.py"), 2) == source.line("app.py", 2) == "café()"
    assert source.line("app.py", 0) == source.line("app.py", 3) == ""


def test_what_is_no_source_file_gives_nothing(reader, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "<string>").write_text("x\n")
    (tmp_path / "huge").write_text("x\n" * (MAX_FILE_BYTES // 2 + 1))
    (tmp_path / "zlib").write_text("# coding: zlib\n")
    (tmp_path / "unknown").write_text("# coding: unknown\n")
    names = [path.name for path in tmp_path.iterdir()]
    names += ["", ".", "missing", "a\0b", "\ud800", "/dev/zero", "/proc/self/status"]
    source = reader()
    assert {name: source.line(name, 1) for name in names} == dict.fromkeys(names, "")


def test_a_long_line_is_cut_and_marked(reader, tmp_path):
    (tmp_path / "app.py").write_text("x" * 5000)
    assert reader().line("app.py", 1) == "x" * MAX_LINE_BYTES + "…"


def test_a_file_changed_since_the_start_is_not_shown(launch, hold, tmp_path):
    edited, kept, link = (tmp_path / name for name in ("edited.py", "kept.py", "current.py"))
    edited.write_text("old\n")
    kept.write_text("kept\n")
    process = hold(launch("obedient.py").pid)
    change_after_start(
        process, edited, lambda: edited.write_text("new\n") and os.utime(edited, (0, 0))
    )
    link.symlink_to(kept)
    source = SourceReader(process)
    assert [source.line(str(path), 1) for path in (edited, link, kept)] == ["", "", "kept"]


def test_a_forked_worker_runs_its_parents_code(launch, hold, tmp_path):
    parent, edited = launch("obedient.py"), tmp_path / "app.py"
    change_after_start(hold(parent.pid), edited, edited.touch)
    edited.write_text("new\n")
    until(lambda: time.time_ns() > edited.stat().st_ctime_ns)
    send(parent, "import os, signal; print(os.fork() or signal.pause())")
    assert SourceReader(hold(int(parent.stdout.readline()))).line(str(edited), 1) == ""


@as_root
def test_paths_resolve_inside_the_targets_root(reader, tmp_path):
    outside, root = tmp_path / "app.py", tmp_path / "root"
    outside.write_text("outside\n")
    (root / "srv").mkdir(parents=True)
    (root / "app.py").write_text("inside\n")
    (root / "srv/absolute").symlink_to("/app.py")
    (root / "srv/climbing").symlink_to("../../app.py")
    (root / "srv/escaping").symlink_to(outside)
    source = reader("import os; os.chroot('root'); os.chdir('/srv')")
    for name in ("/app.py", "/../app.py", "../../app.py", "absolute", "climbing"):
        assert source.line(name, 1) == "inside"
    assert source.line("escaping", 1) == source.line(str(outside), 1) == ""
    assert reader("import os; os.chroot('root')").line("app.py", 1) == ""


@as_root
def test_the_kernel_agrees_on_what_the_targets_user_can_read(launch, hold, tmp_path):
    def create(name, mode, owner=(0, 0), acl=None):
        path = tmp_path / name
        path.write_text("text\n")
        os.chown(path, *owner)
        path.chmod(mode)
        if acl:
            rights = [(1, 6, 0), acl, (4, 0, 0), (16, mode >> 3 & 7, 0), (32, mode & 7, 0)]
            packed = b"".join(struct.pack("<HHI", *entry) for entry in sorted(rights))
            os.setxattr(path, "system.posix_acl_access", struct.pack("<I", 2) + packed)
        return name

    tmp_path.chmod(0o755)
    (tmp_path / "closed").mkdir(0o744)
    (tmp_path / "link").symlink_to("private")
    readable = [
        create("public", 0o644),
        create("own", 0o400, (NOBODY, 0)),
        create("group", 0o640, (0, NOBODY)),
        create("acl-user", 0o640, acl=(2, 4, NOBODY)),
        create("acl-group", 0o640, acl=(8, 4, NOBODY)),
    ]
    unreadable = [
        create("private", 0o600),
        create("closed/public", 0o644),
        create("own-denied", 0o044, (NOBODY, 0)),
        create("group-denied", 0o604, (0, NOBODY)),
        create("acl-denied", 0o644, acl=(2, 0, NOBODY)),
        create("acl-masked", 0o620, acl=(2, 4, NOBODY)),
        "link",
    ]
    names = readable + unreadable
    process = launch("obedient.py", cwd=tmp_path)
    order(process, "import os; os.chroot('.')")
    assert all(SourceReader(hold(process.pid)).line(name, 1) for name in names)

    order(process, BECOME_NOBODY)
    order(process, f"assert [n for n in {names} if os.access(n, os.R_OK)] == {readable}")
    source = SourceReader(hold(process.pid))
    assert [name for name in names if source.line(name, 1)] == readable
