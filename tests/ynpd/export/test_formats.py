"""Each format holds what the grid does. pprof is checked by Go's own reader."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.export.exports import CLOCKS, DEEP, SHOP, exported, pieces_of
from tests.ynpd.export.readers import pprof
from tests.ynpd.recordings import MS, SAMPLING, Run, profile_of, recordings
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_GIL
from ynp.v1.view_pb2 import Selector
from ynp_attach.records import FrameKind, Function
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select
from ynpd.export import registry
from ynpd.profile.errors import BadRequest
from ynpd.profile.merge import merge
from ynpd.profile.snapshot import read_snapshot


def test_collapsed_merges_threads_and_puts_the_root_first():
    runs = [Run(("main", "work"), count=2), Run(("main", "work"), tid=2), Run(("main",), first=2)]
    assert exported(profile_of(runs), "collapsed").decode().splitlines() == [
        "main (app.py:2) 1",
        "main (app.py:2);work (app.py:2) 3",
    ]


def test_collapsed_names_cannot_break_a_line_or_a_frame():
    odd = Function("a;b\r\nc\u2028é", "m", "x;\n𠀀.py")
    marker = Function("<truncated>", kind=FrameKind.MARKER)
    text = exported(profile_of([Run(((marker, 0), (odd, 3)))]), "collapsed").decode()
    assert text == "<truncated> (:0);a,b  c é (x, 𠀀.py:3) 1\n"


def test_collapsed_has_one_line_for_functions_that_print_alike():
    runs = [Run(((Function("f", module, "f.py"), 1),)) for module in ("__main__", "f")]
    assert exported(profile_of(runs), "collapsed") == b"f (f.py:1) 2\n"


@given(recordings(), st.sampled_from(CLOCKS))
def test_collapsed_totals_equal_the_grids(recording, clock):
    profile = profile_of(*recording)
    coverage = select(profile, Selector(clock=clock)).coverage
    lines = exported(profile, "collapsed", clock=clock).splitlines()
    expected = (coverage.total_ns + 500) // 1000 if clock == CLOCK_CPU else coverage.samples
    assert sum(int(line.split()[-1]) for line in lines) == expected


def test_collapsed_ten_thousand_deep():
    assert exported(DEEP, "collapsed").count(b";") == 10_000


@pytest.mark.parametrize("clock", CLOCKS)
def test_pprof_totals_equal_the_grids(clock, tmp_path):
    data = exported(SHOP, "pprof", clock=clock)
    rows = grid(select(SHOP, Selector(clock=clock))).rows
    for option, unit in {"-unit=ns": "ns", "-sample_index=samples": "samples"}.items():
        result = pprof(tmp_path, data, "-top", "-nodefraction=0", option)
        found = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.+)$", result.stdout, re.M)
        assert {name: (int(flat), int(total)) for flat, total, name in found} == {
            row.name: (getattr(row, f"self_{unit}"), getattr(row, f"total_{unit}"))
            for row in rows
            if getattr(row, f"total_{unit}")
        }
        assert not result.stderr


def test_pprof_has_files_lines_and_the_range(tmp_path):
    raw = pprof(tmp_path, exported(SHOP, "pprof"), "-raw").stdout
    assert re.search(r"счёт app\.py:2\S* s=1", raw)
    assert "samples/count wall/nanoseconds" in raw
    assert "Period: 10000000\n" in raw
    assert "Duration: 50ms" in raw


def test_pprof_ten_thousand_deep(tmp_path):
    assert pprof(tmp_path, exported(DEEP, "pprof"), "-traces").stdout.count("again") == 10_000


def test_pprof_of_nothing_is_valid(tmp_path):
    assert "wall/nanoseconds" in pprof(tmp_path, exported(profile_of([]), "pprof"), "-raw").stdout


@pytest.mark.parametrize("name", ["chrome", "firefox"])
def test_threads_that_had_one_id_in_turn_stay_apart(name):
    lives = [profile_of([Run(("main",))], birth=birth).data_sets[SAMPLING] for birth in (1, 2)]
    file = json.loads(exported(replace(SHOP, data_sets={SAMPLING: merge(lives)}), name))
    assert len({each["tid"] for each in file.get("threads") or file["traceEvents"]}) == 2


def test_a_saved_selection_keeps_every_clock_and_nothing_else(tmp_path):
    selector = {"threads": ["1"], "end": {"after_start": {"nanos": 10 * MS}}}
    (tmp_path / "part.ynp").write_bytes(exported(SHOP, "ynp", clock=CLOCK_GIL, **selector))
    saved = read_snapshot(tmp_path / "part.ynp")
    for clock in CLOCKS:
        expected = grid(select(SHOP, Selector(clock=clock, **selector)))
        assert grid(select(saved, Selector(clock=clock))) == expected
    samples = saved.data_sets[SAMPLING]
    assert (samples.clock, len(samples.threads), len(samples.functions)) == (CLOCK_GIL, 1, 3)


def test_a_large_file_comes_in_pieces():
    profile = profile_of([Run(("x" * 1000,) * 2500)])
    pieces = list(pieces_of(profile, "Collapsed"))
    assert [len(piece) for piece in pieces[:-1]] == [registry.PIECE_BYTES] * 2
    assert b"".join(pieces).decode() == ";".join(["x" * 1000 + " (app.py:2)"] * 2500) + " 1\n"


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(BadRequest, match=r"'svg'.\nUse ynp, collapsed, pprof"):
        pieces_of(SHOP, "svg")
