"""The frozen and stalls views obey filters and liveness as the other views do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.analysis.flights import at, flight, recorded
from tests.ynpd.analysis.test_filters import rules_of, shown
from tests.ynpd.recordings import Run
from ynp.v1.episode_pb2 import EPISODE_KIND_FROZEN, Episode
from ynp.v1.view_pb2 import Selector
from ynp_attach.records import FrameKind, Function
from ynpd.analysis.episodes import episodes

FUNCTIONS = [
    Function("a", "app"),
    Function("x", "lib"),
    Function("f", "lib.sub"),
    Function("q", "db"),
    Function("len", "builtins", kind=FrameKind.BUILTIN),
    Function("<garbage collection>", "", kind=FrameKind.GC),
]
RULES = ["exclude lib", "exclude lib,db", "exclude lib; include lib.sub", "include app"]


def frozen(tid=1, **fields):
    return Episode(kind=EPISODE_KIND_FROZEN, pid=7, tid=tid, start=at(100)["time"], **fields)


@given(st.sampled_from(RULES), st.lists(st.sampled_from(FUNCTIONS), min_size=1, max_size=8))
def test_frames_collapse_as_in_a_sampled_stack(rules, functions):
    frames = [{"function": f.name, "module": f.module, "kind": f.kind} for f in reversed(functions)]
    profile = flight(recorded([Run(("a",), count=5)]), episodes=(frozen(frames=frames),))
    _, [row] = episodes(profile, Selector(filters=rules_of(rules)), None, EPISODE_KIND_FROZEN)
    names = (f"{f.module}.{f.function}".lstrip(".") + "*" * f.opaque for f in reversed(row.frames))
    assert " ".join(names) == shown(rules, functions)
    assert profile.episodes == (frozen(frames=frames),)


@pytest.mark.parametrize(("live", "tids"), [(None, [1, 2]), (True, [1]), (False, [2])])
def test_live_and_finished_threads(live, tids):
    samples = recorded([Run(("a",), count=9), Run(("a",), count=3, tid=2)])
    profile = flight(samples, episodes=(frozen(1), frozen(2)))
    _, rows = episodes(profile, Selector(live=live), None, EPISODE_KIND_FROZEN)
    assert [row.tid for row in rows] == tids
