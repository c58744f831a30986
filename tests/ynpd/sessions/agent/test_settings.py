"""What options, the settings file and requests make of the agent's recordings."""

import pytest

from ynp.v1 import common_pb2
from ynp.v1 import session_pb2 as pb
from ynpd.server.options.parsing import parse_session_options
from ynpd.sessions.agent import options, plans, probe_rules, wishes
from ynpd.sessions.agent.kinds import ALLOC, EXCEPTIONS, NAMES, PROBES, TRACING
from ynpd.sessions.agent.tracing_settings import parse_tracing_settings
from ynpd.sessions.errors import Refusal
from ynpd.sessions.settings import SessionSettings, TextFile


def after(*requests, files=None):
    settings = SessionSettings()
    for request in requests:
        settings = options.applied(settings, parse_session_options(request.split(), files))
    return settings


def plan(recording, settings, **asked):
    wish = wishes.by_request(pb.StartRecordingRequest(recording=recording, **asked), settings)
    assert wishes.Wish.from_json(wish.to_json()) == wish
    return plans.plan(recording, wish, settings, ())


@pytest.mark.parametrize(
    "text",
    [
        "time=cpu\nadaptive=false\nadaptive_min_method_invocation_count=50\n",
        "\ufeffTIME = CPU\r\n\r\nAdaptive=No # why\r\nadaptive-min-method-invocation-count='50'",
        "time=wall\rtime=cpu,adaptive=off,adaptiveMinMethodInvocationCount=050",
    ],
)
def test_the_file_is_read_as_users_save_it(text):
    assert parse_tracing_settings(TextFile(text)) == pb.TracingSettings(
        clock=common_pb2.CLOCK_CPU, adaptive=False, adaptive_min_calls=50
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("adaptive=maybe", "Use true or false"),
        ("adaptve=true", "Did you mean adaptive?"),
        ("adaptive_max_average_method_time_ns=1.5", "whole number"),
        ("adaptive_max_average_method_time_ns=1,000", "not key=value"),
        ("sampling_period_ms=5", "is for sampling, not tracing"),
    ],
)
def test_a_mistake_in_the_file_is_placed(line, message):
    with pytest.raises(Refusal, match=r"t\.txt, line 2") as caught:
        parse_tracing_settings(TextFile(f"time=cpu\n{line}", "t.txt"))
    assert message in str(caught.value)


def test_a_request_beats_the_file_and_the_options():
    files = {"tracing_settings_path": "time=cpu\nadaptive_max_average_method_time_ns=7"}
    settings = after("no_inlining include=a,b. exclude=a.c tracing_settings_path=t", files=files)
    dynamic = plan(TRACING, settings)
    assert (dynamic.cpu_time, dynamic.no_inlining, dynamic.adaptive_max_average_ns) == (1, 1, 7)
    assert dynamic.filters == ((True, "a"), (True, "b"), (False, "a.c"))
    asked = {"mode": pb.TRACING_MODE_FULL, "clock": common_pb2.CLOCK_WALL, "no_inlining": False}
    full = plan(TRACING, settings, tracing=asked)
    assert (full.full, full.cpu_time, full.no_inlining, full.adaptive) == (1, 0, 0, 0)


def test_a_later_load_does_not_wait_for_main():
    first = wishes.Wish(tracing=pb.TracingSettings(from_main=True, no_inlining=True))
    assert first.resumed().tracing == pb.TracingSettings(no_inlining=True)


def test_allocation_rules():
    assert plan(ALLOC, after("alloc_size_limit=4K")).each == 1000
    assert plan(ALLOC, after("alloc_each=0 alloc_size_limit=0")).size_limit == 0
    assert plan(ALLOC, after("alloc_count")).count_only
    assert not plan(ALLOC, after("alloc_count", "alloc_each=5")).count_only
    assert not plan(ALLOC, after("alloc_count"), alloc={"each": 5}).count_only
    with pytest.raises(Refusal, match="would record nothing"):
        plan(ALLOC, after("alloc_each=0"))


def test_the_last_probe_rule_wins_but_an_earlier_request_disables_for_good():
    rules = after("probe_disable=* probe_on=S* probe_auto=sql", "probe_on=* probe_off=sub*")
    assert probe_rules.active(rules.probe_rules, cpu_profiling=False) == ("sockets", "sql")
    auto = after("probe_auto=sql").probe_rules
    assert [probe_rules.active(auto, on) for on in (False, True)] == [(), ("sql",)]
    with pytest.raises(Refusal, match="probe_on=sql conflicts with probe_disable"):
        after("probe_disable=sql", "probe_on=sql")


@pytest.mark.parametrize(
    ("ban", "forbidden"),
    [
        ("disable_tracing", {TRACING}),
        ("disable_alloc", {ALLOC}),
        ("exceptions=disable", {EXCEPTIONS}),
        ("probe_disable=*", {PROBES}),
        ("disable_all", set(NAMES)),
        ("disable_agent", set(NAMES)),
    ],
)
def test_a_ban_outlasts_later_options(ban, forbidden):
    settings = after(ban, "exceptions=off probe_off=*")
    assert {each for each in NAMES if options.disabled_by(settings, each) == ban} == forbidden
    assert settings.disable_stack_telemetry == (ban == "disable_all")
