"""Too little memory or disk is refused before the pause."""

import errno
import os
from pathlib import Path

import pytest

from tests.attach.heap.copying.subject import MIB, count, state
from tests.attach.staging import until
from ynp_attach.errors import AttachError
from ynp_attach.heap.copying.room import measure_room


def assert_refused_unstopped(subject, pattern):
    until(lambda: Path(f"/proc/{subject.pid}/syscall").read_text().startswith("0 0x0 "))
    switches = count(subject.pid, "status", "voluntary_ctxt_switches")
    with pytest.raises(AttachError, match=pattern):
        subject.copy()
    assert count(subject.pid, "status", "voluntary_ctxt_switches") == switches
    assert state(subject.pid) == "S"


@pytest.mark.parametrize(
    ("memory", "disk", "pattern"),
    [
        (50 * MIB, 1 << 40, r"of memory and 50 MiB is available.\n.*MemoryMax"),
        (129 * MIB, 257 * MIB, r"and 257 MiB is free.\nSet tmpdir to a folder with more space"),
        (129 * MIB, None, r"is in memory too.\nSet tmpdir to a folder on a disk"),
    ],
)
def test_no_room(subject, room, memory, disk, pattern):
    room(memory, disk)
    assert_refused_unstopped(subject, pattern)


def test_a_tmpdir_matters_only_if_it_is_needed(subject, room):
    subject.tmpdir /= "missing"
    subject.copy().close()
    subject.assert_unharmed()
    room(129 * MIB, measure_room(subject.tmpdir).disk)
    assert_refused_unstopped(subject, "missing: No such file")


def full(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_quota_is_met_before_the_pause(subject, room, monkeypatch):
    room(129 * MIB, 1 << 40)
    monkeypatch.setattr(os, "posix_fallocate", full)
    assert_refused_unstopped(subject, "No space left")


def test_a_disk_that_fills_in_the_pause_fails_the_copy(subject, room, monkeypatch):
    room(129 * MIB, 1 << 40)
    monkeypatch.setattr(os, "pwrite", full)
    with pytest.raises(AttachError, match="No space left"):
        subject.copy()
    subject.assert_unharmed()


def test_a_target_that_outgrows_the_room_at_the_last_moment(subject, room, before_pause):
    room(129 * MIB, 296 * MIB)
    before_pause(lambda: subject.run("data = bytearray(b'x') * (48 << 20)"))
    with pytest.raises(AttachError, match="No room"):
        subject.copy()
    subject.assert_unharmed()


def measure(folder, mount, cgroup, files):
    device = folder.stat().st_dev
    mount = mount.format(f"{folder}/c\\040g", device=f"{os.major(device)}:{os.minor(device)}")
    proc = {"meminfo": "MemAvailable:  1000 kB", "self/cgroup": cgroup, "self/mountinfo": mount}
    for name, text in {**proc, **{f"c g/{name}": text for name, text in files.items()}}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return measure_room(folder, proc=folder)


def test_the_tightest_limit_of_any_ancestor_counts(tmp_path):
    files = {"a/b/memory.max": "max", "a/b/memory.current": 10, "a/b/memory.stat": "anon 10"}
    files |= {"a/memory.max": 900, "a/memory.high": 700, "a/memory.current": 500}
    files |= {"a/memory.stat": "shmem 100\nactive_file 30\ninactive_file 4"}
    mount = "1 2 0:0 / {} rw shared:4 - cgroup2 cgroup2 rw"
    assert measure(tmp_path, mount, "0::/a/b", files).memory == 234
    assert measure(tmp_path, mount, "0::/other", files).memory == 1024000


def test_the_limit_of_a_container_under_cgroup_v1(tmp_path):
    files = {"memory.limit_in_bytes": 900, "memory.usage_in_bytes": 500}
    files |= {"memory.stat": "inactive_file 1\ntotal_inactive_file 20"}
    mount = "1 2 0:0 /docker/a {} rw - cgroup cgroup rw,memory"
    assert measure(tmp_path, mount, "5:cpu:/\n4:memory:/docker/a", files).memory == 420


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
def test_tmpfs_is_no_disk(tmp_path, kind):
    room = measure(tmp_path, f"1 2 {{device}} / /tmp rw - {kind} none rw", "0::/", {})
    assert (room.disk is None) == (kind == "tmpfs")
