"""The tables match real headers, and a target's own offsets override them within bounds."""

from dataclasses import fields

import pytest

from tests import interpreters
from tests.attach.cpython.fake_memory import Watched, word
from ynp_attach.cpython.generate import probe, store
from ynp_attach.cpython.layout import Layout
from ynp_attach.cpython.layouts import candidates, read_debug_header
from ynp_attach.cpython.table import Release, Table, load_table, releases
from ynp_attach.errors import BadMemory, UnsupportedPython

recent = pytest.mark.parametrize("python", ["3.13", "3.15"], indirect=True)


class Unmapped:
    def read(self, address, size):
        raise BadMemory("unmapped")


def lying(console, **claims):
    """Return the candidates of a target whose debug offsets make these claims."""
    series = (*console.version[:2], console.python.free_threaded)
    own = max(r for r in releases() if r.series == series and r.version <= console.version)
    places = load_table(own).debug_offsets
    patches = {console.runtime + places[name]: word(value) for name, value in claims.items()}
    return candidates(console.version, series[2], Watched(console.memory, patches), console.runtime)


def test_the_first_candidate_is_what_the_headers_say(console):
    release, table = probe(console.python.path)
    assert release.version == console.version
    assert console.layout == Layout(**table.layout)


def test_a_debug_build_has_the_layout_of_its_release():
    release, table = probe(interpreters.require("3.11-dbg").path)
    assert release.abi_flags == "d"
    assert Layout(**table.layout) in candidates(release.version, False, Unmapped(), 0)


def test_debug_header(console):
    stated = (console.value("sys.hexversion"), console.python.free_threaded)
    expected = stated if console.python.minor >= 13 else None
    assert read_debug_header(console.memory, console.runtime) == expected


def test_unmapped_memory_has_no_debug_header():
    assert read_debug_header(Unmapped(), 4096) is None


def test_every_table_has_exactly_the_fields_of_a_layout():
    names = {field.name for field in fields(Layout)}
    assert {frozenset(load_table(release).layout) for release in releases()} == {frozenset(names)}


def test_each_release_gets_its_own_table_first():
    for release in releases():
        table = load_table(release)
        if not table.debug_offsets:
            assert candidates(release.version, False, Unmapped(), 0)[0] == Layout(**table.layout)


@recent
def test_an_omitted_field_moves_with_its_neighbour(console):
    true = console.layout
    moved = lying(console, interp_threads_head=true.interp_threads_head + 64)[0]
    assert moved.interp_threads_head == true.interp_threads_head + 64
    assert moved.interp_next_thread_id == true.interp_next_thread_id + 64
    assert moved.interp_next == true.interp_next


@recent
@pytest.mark.parametrize(
    "claim",
    [{"interp_next": 2**20}, {"frame_code": 2**64 - 1}, {"str_state": 4096}, {"gil_locked": 0}],
)
def test_offsets_out_of_range_are_refused(console, claim):
    with pytest.raises(UnsupportedPython, match="out of range"):
        lying(console, **claim)


@pytest.mark.parametrize(
    ("version", "free_threaded", "name"),
    [
        ((2, 7, 18), False, "CPython 2.7.18"),
        ((3, 7, 16), False, "CPython 3.7.16"),
        ((3, 99, 0), False, "CPython 3.99.0"),
        ((3, 13, 1), True, "free-threaded CPython 3.13.1"),
    ],
)
def test_an_unknown_version_is_named_with_the_supported_range(version, free_threaded, name):
    with pytest.raises(UnsupportedPython) as refusal:
        candidates(version, free_threaded, Unmapped(), 0)
    assert refusal.value.cause == f"{name} is not supported."
    assert "3.8 to 3.15, or free-threaded 3.14" in refusal.value.remedy


def test_only_the_first_release_with_a_layout_keeps_a_table(tmp_path):
    for patch, flags, offset in [(5, "", 8), (2, "", 8), (3, "t", 8), (7, "", 16), (9, "", 16)]:
        store(Release((3, 20, patch), flags), Table({"interp_next": offset}, {}), tmp_path)
    kept = [release.file_name for release in releases(tmp_path)]
    assert kept == ["3.20.2.json", "3.20.3t.json", "3.20.7.json"]
