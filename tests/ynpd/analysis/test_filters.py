"""Filters collapse frames and never change a total."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.recordings import SAMPLING, Run, profile_of, recordings, spelled
from ynp.v1.view_pb2 import FilterRule, Selector
from ynp_attach.records import FrameKind, Function
from ynpd.analysis.filters import filtered
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select
from ynpd.profile.errors import BadRequest
from ynpd.profile.stacks import frames_outward


def rules_of(text):
    pairs = (rule.split(" ", 1) for rule in text.split("; "))
    return [FilterRule(include=kind == "include", patterns=patterns) for kind, patterns in pairs]


def shown(rules, functions):
    profile = profile_of([Run(tuple((function, 1) for function in functions))])
    samples = select(profile, Selector(filters=rules_of(rules))).samples
    outward = frames_outward(samples.stacks.parent.tolist(), samples.runs.stack[0])
    found = [samples.functions[samples.stacks.function[stack]] for stack in outward]
    return " ".join(f.full_name + "*" * f.opaque for f in reversed(found))


def function_of(dotted):
    module, _, name = dotted.rpartition(".")
    return Function(name, module)


@pytest.mark.parametrize(
    ("rules", "stack", "expected"),
    [
        ("exclude lib", "main app.a lib.x lib.y", "main app.a lib.x*"),
        ("exclude lib", "main app.a lib.x lib.y app.cb lib.z", "main app.a lib.x* app.cb lib.z*"),
        ("exclude lib; exclude db", "main app.a lib.x db.q", "main app.a lib.x*"),
        ("exclude lib", "main app.a library.f library.g", "main app.a library.f library.g"),
        (
            "exclude lib; include lib.sub",
            "main app.a lib.x lib.y lib.sub.f",
            "main app.a lib.x* lib.sub.f",
        ),
        ("include app", "main app.a lib.x db.q", "main app.a lib.x*"),
        ("include app", "main web.serve app.view db.q db.r", "main app.view db.q*"),
        ("exclude shop., billing.", "main shop.a billing.b", "main shop.a*"),
        ("include lib.sub; exclude lib", "main lib.sub.f lib.x", "main"),
        ("exclude lib.x", "main lib.x lib.xy", "main lib.x* lib.xy"),
        ("exclude lib", "lib.x lib.y app.a lib.x", "lib.x app.a lib.x*"),
    ],
)
def test_rules(rules, stack, expected):
    assert shown(rules, map(function_of, stack.split())) == expected


def test_the_built_in_sets_go_by_file_and_markers_stay():
    stack = [
        Function("main", "app", "/srv/app.py"),
        Function("get", "requests", "/v/lib/python3.12/site-packages/requests/api.py"),
        Function("send", "http.client", "/usr/lib/python3.12/http/client.py"),
        Function("exists", "os", "<frozen os>"),
        Function("<gc>", kind=FrameKind.GC),
    ]
    assert shown("exclude @stdlib", stack) == "app.main requests.get http.client.send* <gc>"
    assert shown("exclude @stdlib,@Site-Packages", stack) == "app.main requests.get* <gc>"


@pytest.mark.parametrize("patterns", [" ,", "@nothing", "lib*", "lib/x.py"])
def test_what_could_never_match_is_refused(patterns):
    with pytest.raises(BadRequest):
        shown(f"exclude {patterns}", [function_of("main")])


RULES = st.lists(
    st.builds(
        FilterRule, include=st.booleans(), patterns=st.sampled_from(["app.a", "app.b", "app"])
    ),
    min_size=1,
    max_size=3,
)


@given(recordings(), RULES)
def test_the_total_never_changes(recording, rules):
    profile = profile_of(*recording)
    plain, collapsed = (grid(select(profile, Selector(filters=each))) for each in ([], rules))
    assert sum(row.self_ns for row in collapsed.rows) == plain.coverage.total_ns
    assert sum(row.self_samples for row in collapsed.rows) == plain.coverage.samples


@given(recordings(), RULES)
def test_filtering_twice_equals_filtering_once(recording, rules):
    def view(samples):
        used = {samples.functions[index] for index in samples.stacks.function}
        return spelled(samples), len(samples.stacks), used

    if samples := profile_of(*recording).data_sets.get(SAMPLING):
        once = filtered(samples, rules)
        assert view(filtered(once, rules)) == view(once)
