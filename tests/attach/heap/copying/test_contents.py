"""What a copy holds, what it leaves out, and what it costs."""

import ctypes
import os
import signal
import stat
import subprocess

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.attach.heap.copying.subject import MIB, PAGE, count
from ynp_attach.errors import BadMemory
from ynp_attach.heap.copying.copy import copy_memory
from ynp_attach.heap.copying.regions import joined, without
from ynp_attach.process.memory import read_int
from ynp_attach.target import Target

TP_NAME = "ctypes.c_void_p.from_address(id(int) + object.__basicsize__ + 8).value"


def test_objects_and_type_names_outlive_the_target(subject_on, python):
    subject = subject_on(python)
    subject.run("data = bytearray(b'payload' * 100000)")
    data, name = subject.value(f"address(data), {TP_NAME}")
    with subject.copy() as copy:
        subject.assert_unharmed()
        subject.process.kill()
        subject.process.wait()
        assert copy.read(data, 700000) == b"payload" * 100000
        assert copy.read(name, 4) == b"int\0"
        assert (copy.starts < copy.ends).all() and (copy.ends[:-1] <= copy.starts[1:]).all()
        index = copy.starts.searchsorted(data, "right") - 1
        place = int(copy.places[index]) + data - int(copy.starts[index])
        assert ctypes.string_at(place, 7) == b"payload"
        assert 0 < copy.rss_file_bytes < copy.rss_bytes - 700000 and copy.pause_ns > 0
    with pytest.raises(BadMemory):
        copy.read(data, 1)


def test_every_range_equals_the_original(subject, place, kernel):
    subject.run("""
holes = private(3000 * 4096)
for page in range(0, 3000, 2): holes[page * 4096] = 1 + page % 255
dense = os.urandom(9 << 20)
""")
    subject.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, subject.pid, os.WSTOPPED)
    with subject.copy() as copy:
        for start, end in zip(copy.starts.tolist(), copy.ends.tolist(), strict=True):
            same = copy.read(start, end - start) == subject.target.memory.read(start, end - start)
            assert same, hex(start)
        for address, size in [(0, 8), (-8, 8), (1 << 64, 8), (start, 1 << 60), (start, -1)]:
            with pytest.raises(BadMemory):
                copy.read(address, size)


def test_the_copy_is_of_one_instant(subject):
    subject.run("""
pages = private(32 << 20)
words = memoryview(pages).cast('q')
def count_up():
    while True:
        for at in range(0, len(words), 1 << 16): words[at] += 1
start(count_up)
""")
    base = subject.value("address(pages)")
    for _ in range(3):
        with subject.copy() as copy:
            counts = [read_int(copy, base + at) for at in range(0, 32 * MIB, MIB // 2)]
        assert counts == sorted(counts, reverse=True) and counts[0] - counts[-1] <= 1


def test_reserved_space_costs_nothing(subject, place, kernel):
    subject.run("vast = private(1 << 40, 0x4000); sparse = private(1 << 31, 0x4000)")
    subject.run("libc.mprotect(ctypes.c_void_p(address(vast)), 4096, 0); sparse[1 << 30] = 7")
    subject.run("libc.mprotect(ctypes.c_void_p(address(vast) + (1 << 40) - 4096), 4096, 0)")
    vast, sparse = subject.value("address(vast), address(sparse)")
    ours, tables = count("self", "status", "RssAnon"), count(subject.pid, "status", "VmPTE")
    with subject.copy() as copy:
        assert count("self", "status", "RssAnon") - ours < 64 * MIB
        assert copy.read(vast + (1 << 39), 8) == bytes(8)
        assert copy.read(sparse + (1 << 30) - 1, 2) == b"\0\7"
    assert count(subject.pid, "status", "VmPTE") - tables < MIB


def test_mappings_may_change_after_the_preparation(subject, place, before_pause):
    subject.run("old = private(8 << 20); old.write(b'o' * (8 << 20))")
    subject.run("freed = private(1 << 20); freed.write(b'f' * (1 << 20))")
    change = """
freed.madvise(mmap.MADV_DONTNEED); old.resize(1 << 30); old[-1] = 1
import _decimal
"""
    before_pause(lambda: subject.run(change))
    with subject.copy() as copy:
        name = TP_NAME.replace("id(int)", "id(_decimal.Decimal)")
        old, freed, name = subject.value(f"address(old), address(freed), {name}")
        assert copy.read(old + 8 * MIB - 1, 2) == b"o\0"
        assert copy.read(old + (1 << 30) - 1, 1) == b"\1"
        assert copy.read(freed, MIB) == bytes(MIB)
        assert copy.read(name, 16) == b"decimal.Decimal\0"


@pytest.mark.parametrize("guard", ["mprotect({}, 4096, 0)", "madvise({}, 4096, 102)"])
def test_a_guard_page_is_left_out(subject, place, kernel, guard):
    subject.run("pages = private(3 * 4096); pages.write(b'x' * 3 * 4096)")
    if subject.value("libc." + guard.format("ctypes.c_void_p(address(pages) + 4096)")):
        pytest.skip("MADV_GUARD_INSTALL needs Linux 6.13")
    base = subject.value("address(pages)")
    with subject.copy() as copy:
        assert copy.read(base, PAGE) == copy.read(base + 2 * PAGE, PAGE) == b"x" * PAGE
        with pytest.raises(BadMemory):
            copy.read(base + PAGE - 1, 2)


def test_shared_memory_and_mapped_files_are_left_out(subject, tmp_path):
    (tmp_path / "data").write_bytes(b"d" * PAGE)
    subject.run(f"""
file = open({str(tmp_path / "data")!r})
mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
shared = mmap.mmap(-1, 4096); shared[0] = mapped[0]
""")
    with subject.copy() as copy:
        for address in subject.value("address(mapped), address(shared)"):
            with pytest.raises(BadMemory):
                copy.read(address, 1)


@pytest.mark.parametrize("code", ["separate-code", "noseparate-code"])
def test_of_a_giant_library_only_what_its_data_points_at_is_read(subject, tmp_path, code):
    source = """
        const char bulk[32 << 20] = {[9 << 20] = 'd', [17 << 20] = 'r', [25 << 20] = 'b'};
        const char *in_data = bulk + (9 << 20), *const in_relro = bulk + (17 << 20), *in_bss[9999];
        __attribute__((constructor)) void start(void) { in_bss[9000] = bulk + (25 << 20); }"""
    command = ["cc", "-shared", "-fPIC", f"-Wl,-z,relro,-z,{code}", "-xc", "-", "-o", "giant.so"]
    subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)
    subject.run(f"giant = ctypes.CDLL({str(tmp_path / 'giant.so')!r})")
    bulk = subject.value("ctypes.addressof(ctypes.c_char.in_dll(giant, 'bulk'))")
    with subject.copy() as copy:
        assert [copy.read(bulk + at * MIB, 1) for at in (9, 17, 25)] == [b"d", b"r", b"b"]
        with pytest.raises(BadMemory):
            copy.read(bulk + 13 * MIB, 1)


def test_a_forked_workers_shared_pages_stay_shared(subject, place):
    subject.run("data = bytearray(b's') * (48 << 20)")
    subject.run("worker = os.fork()\nwhile not worker: time.sleep(3600)")
    worker, data = subject.value("worker, address(data)")
    with (
        Target.open(worker) as target,
        copy_memory(target, max_pause=60, tmpdir=subject.tmpdir) as copy,
    ):
        assert copy.read(data + 47 * MIB, 2) == b"ss"
    assert count(worker, "smaps_rollup", "Shared_Dirty") >= 48 * MIB
    assert count(worker, "smaps_rollup", "Private_Dirty") < 8 * MIB


def test_nobody_else_can_read_the_copy_and_it_is_gone_afterwards(subject, place):
    subject.run("data = bytearray(b's') * (48 << 20)")

    def files():
        paths = [f"/proc/self/fd/{fd}" for fd in os.listdir("/proc/self/fd")]  # noqa: PTH208
        ours = [path for path in paths if os.path.realpath(path).startswith(str(subject.tmpdir))]
        return {(stat.S_IMODE(s.st_mode), s.st_nlink) for s in map(os.stat, ours)}

    children = set(psutil.Process().children())
    with subject.copy():
        assert files() == ({(0o600, 0)} if place == "file" else set())
        assert not ctypes.CDLL(None).prctl(3)  # PR_GET_DUMPABLE
        held = count("self", "status", "RssAnon")
    assert not files() and set(psutil.Process().children()) <= children
    assert place == "file" or held - count("self", "status", "RssAnon") >= 48 * MIB


SPANS = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 9)).map(lambda s: (s[0], sum(s))))


@given(SPANS, SPANS)
def test_spans_behave_as_sets(spans, holes):
    def points(spans):
        return [point for span in spans for point in range(*span)]

    assert points(without(joined(spans), holes)) == sorted({*points(spans)} - {*points(holes)})
