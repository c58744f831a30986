"""Decoded lines equal those that each interpreter reports."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import TARGETS
from ynp_attach.cpython.layout import LineFormat
from ynp_attach.cpython.lines import LineTable
from ynp_attach.cpython.table import load_table, releases

# The whole standard library is slow, so only CI compares it.
FILES, LEAST_CODE_OBJECTS = ("all", 10_000) if os.environ.get("CI") else ("6", 20)


def test_lines_equal_the_interpreters(spawn, python):
    release = next(release for release in releases() if release.version[1] == python.minor)
    format = LineFormat(load_table(release).layout["code_line_format"])
    process = spawn(python.path, TARGETS / "line_tables.py", FILES)
    checked = 0
    for where, table, first_line, spans in map(json.loads, process.stdout):
        lines = LineTable(format, bytes.fromhex(table), first_line)
        expected = {at: line for start, end, line in spans for at in range(start, end, 2)}
        assert {at: lines.line(at) for at in expected} == expected, where
        assert lines.line(-2) == first_line
        if format != LineFormat.LNOTAB:
            assert lines.line(spans[-1][1]) == 0
        checked += 1
    assert process.wait() == 0
    assert checked > LEAST_CODE_OBJECTS


@pytest.mark.parametrize("format", LineFormat)
@given(table=st.binary(max_size=200), first_line=st.integers(-(2**31), 2**32))
def test_garbage_gives_a_line_that_fits_32_bits(format, table, first_line):
    lines = LineTable(format, table, first_line)
    assert all(0 <= lines.line(offset) < 2**31 for offset in (-1, *range(0, 400, 2), 2**63))


def test_an_endless_number_is_cut_short():
    lines = LineTable(LineFormat.LOCATIONS, b"\xe8" + b"\x7e" * 1_000_000, 1)
    assert lines.line(0) == 0
