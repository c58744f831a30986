"""Sizes, tables on a narrow terminal, and what is said of a saved file."""

import pytest

from ynp.v1.common_pb2 import CLOCK_WALL
from ynp.v1.view_pb2 import Coverage
from ynpd.cli import terminal, wording
from ynpd.cli.destination import saved_lines
from ynpd.cli.tables import Column, table


@pytest.mark.parametrize(
    ("number", "text", "brief"),
    [
        (0, "0 B", "0"),
        (1023, "1023 B", "1.0K"),
        (1024, "1.00 KiB", "1.0K"),
        (10 * 1024 - 1, "10.0 KiB", "10K"),
        (512 << 20, "512 MiB", "512M"),
        (3 << 29, "1.50 GiB", "1.5G"),
    ],
)
def test_sizes_are_in_the_units_of_the_options(number, text, brief):
    assert (wording.size(number), wording.brief(number, of_bytes=True)) == (text, brief)


def test_counts_are_in_powers_of_1000():
    assert wording.brief(512_000) == "512k"


def test_a_narrow_terminal_cuts_names_and_never_ids(monkeypatch):
    columns = [Column("ID"), Column("PATH", cut="start"), Column("COMMAND", cut="end")]
    row = ["i" * 30, "a" * 50 + "end", "start" + "界" * 50]
    monkeypatch.setattr(terminal, "width", lambda: None)
    assert table(columns, [row])[1].split() == row
    monkeypatch.setattr(terminal, "width", lambda: 62)
    assert table(columns, [row])[1].split() == ["i" * 30, f"…{'a' * 10}end", f"start{'界' * 4}…"]


@pytest.mark.parametrize(
    ("format", "reason", "warns"),
    [
        ("collapsed", "tasks_cost", True),
        ("collapsed", "late", False),
        ("pprof", "tasks_cost", False),
    ],
)
def test_a_format_without_times_warns_of_throttled_tasks(format, reason, warns):
    coverage = Coverage(clock=CLOCK_WALL, health={"lost_ticks": {reason: 90}})
    assert ("fewer samples" in " ".join(saved_lines("a", format, coverage))) == warns
