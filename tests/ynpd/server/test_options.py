"""Option syntax, values, conflicts and the table."""

import json
import os
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ynpd.server.options import OptionError
from ynpd.server.options.help import help_text
from ynpd.server.options.parsing import parse_daemon_options, parse_session_options, session_items
from ynpd.server.options.reference import reference_page
from ynpd.server.options.syntax import Place, key, split
from ynpd.server.options.table import BY_KEY, FORBIDS, NEEDS, SESSION_OPTIONS
from ynpd.server.settings import DaemonSettings
from ynpd.sessions.errors import Refusal
from ynpd.sessions.settings import HostSettings, Rule, SessionSettings, TextFile

LINE = Place("a file, line 1")


def pairs(text, place):
    return [(item.name, item.text) for item in split(text, place)]


def refusal(*arguments):
    with pytest.raises(OptionError) as caught:
        parse_daemon_options(arguments)
    assert len(str(caught.value).splitlines()) == 2
    return str(caught.value)


@pytest.mark.parametrize("place", [Place(), LINE])
@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("sampling,app_name=a", [("sampling", None), ("app_name", "a")]),
        (" sampling , app_name = a b ,,\r\n", [("sampling", None), ("app_name", "a b")]),
        ('app_name="a, #b" ,sampling', [("app_name", "a, #b"), ("sampling", None)]),
        ("app_name=' \"a\",'", [("app_name", ' "a",')]),
        ("app_name=bob's,dir=a=c#", [("app_name", "bob's"), ("dir", "a=c#")]),
        ('app_name=,dir=""', [("app_name", ""), ("dir", "")]),
        ("app_name=${LIST}-$HOME-{default}", [("app_name", "x,${y}-$HOME-{default}")]),
        ("app_name=${HOSTNAME}", [("app_name", os.uname().nodename)]),
        ('@a=b, @"c, d"', [("options_file", "a=b"), ("options_file", "c, d")]),
        ("", []),
    ],
)
def test_splitting(text, items, place, monkeypatch):
    monkeypatch.setenv("LIST", "x,${y}")
    monkeypatch.delenv("HOSTNAME", raising=False)
    assert pairs(text, place) == items


def test_only_files_have_comments():
    assert pairs("app_name=a #1", Place()) == [("app_name", "a #1")]
    for text in 'app_name=a # "x, ${UNSET}', 'app_name="a"# x', "app_name=a,# x":
        assert pairs(text, LINE) == [("app_name", "a")]


@given(st.lists(st.text(st.characters(exclude_characters='"$\0'))))
def test_any_quoted_value_survives(values):
    text = ",".join(f'dir="{value}"' for value in values)
    assert pairs(text, LINE) == [("dir", value) for value in values]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("port", "80", range(80, 81)),
        ("port", "0", range(1)),
        ("port", "10001 - 10010", range(10001, 10011)),
        ("listen", "ALL", "all"),
        ("listen", "[0:0::1]", "::1"),
        ("auto_attach", "Command: *A:b*", Rule("command", "*A:b*")),
        ("max_rate", "1.5 kHz", 1500),
        ("buffer_limit", "4096", 4096),
        ("buffer_limit", "1.5 GiB", 3 << 29),
        ("keep_size", "512mb", 512 << 20),
        ("keep_size", "Off", None),
        ("keep_age", "30d", 30 * 86400),
        ("cpu_budget", "2.5 %", 0.025),
        ("telemetry_limit", "0.5", 1800),
        ("telemetry_limit", "1H30m", 5400),
        ("telemetry_period", "250", 0.25),
        ("periodic_perf", "90", 90),
        ("stall_after", "200", 0.2),
        ("on_exit", "Snapshot", True),
        ("sampling", "TRUE", True),
        ("tracing", "on", "dynamic"),
        ("alloc_each", "0", 0),
        ("alloc_size_limit", "4096", 4096),
        ("used_mem", "80%", 0.8),
        ("used_mem", "2G", 2 << 30),
    ],
)
def test_values(name, text, value):
    assert BY_KEY[key(name)].parse(text) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('app_name="a,b', "quote"),
        ('app_name="a"b', "quote"),
        ("dir=${YNP_UNSET}", "'YNP_UNSET' is not set"),
        ("dir=${HOME", "closing brace"),
        ("sampleing", "Did you mean sampling?"),
        ("zzz=1", "no option 'zzz'"),
        ("port: 80", "Write port=N"),
        ("telemetry_limit=1,5", "A comma ends a value"),
        ("targetclr=4", "target_interpreter"),
        ("socket", "needs a value"),
        ("app_name=", "needs a value"),
        ("@", "needs a value"),
        ("share_cpu=maybe", "on or off"),
        ("snapshot_name_format={time}", "{datetime}"),
        ("socket_group=no such group", "exists"),
        ("app_name=" + "x" * 201, "at most 200"),
        ("port=65536", "'65536' is not a valid port"),
        ("port=9-1", "65535"),
        ("port=0-9", "65535"),
        ("listen=127.0.0.1:80", "no port"),
        ("auto_attach=shop", "unit:GLOB"),
        ('auto_attach=command:"a b"', "whole value"),
        ("max_sessions=0", "from 1"),
        ("max_rate=nan", "10000 Hz"),
        ("telemetry_limit=8d", "to 7d"),
        ("periodic_perf=-1", "from 100ms"),
        ("buffer_limit=64", "from 4K"),
        *[(text, "ambiguous") for text in ("keep_size=500", "keep_age=30", "used_mem=80")],
        ("cpu_budget=0.5", "with its sign"),
        ("disable_agent=off", "cannot be turned off"),
        ("alloc_each=10,disable_alloc", "alloc_each conflicts with disable_alloc"),
        ("disable_tracing,tracing=full", "tracing conflicts with disable_tracing"),
        ("disable_all,alloc_count", "alloc_count conflicts with disable_all"),
        ("disable_agent,exceptions=on", "exceptions conflicts with disable_agent"),
        ("disable_agent,probe_off=*,probe_auto=sql", "probe_auto conflicts with disable_agent"),
        ("probe_on=sqlite*", "matches none of the probes: files, sockets"),
        ("tracing=fast", "Use dynamic or full or off"),
        ("ssl_certificate=a", "ssl_certificate is given without ssl_certificate_key"),
        ("ssl_certificate_key=a", "without ssl_certificate."),
        ("ssl_password_file=a", "without ssl_certificate_key"),
    ],
)
def test_refusals(text, message):
    assert message in refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "broker_token=Sesame",
        'broker_token="Sesame',
        "broker_token=open,Sesame",
        "broker_token=${Sesame!",
        "broker_token Sesame",
        "broker_token:Sesame",
        "brokr_token=Sesame",
        "brokr_token Sesame",
        "port=1 broker_token=Sesame",
        "broker_url=http://me:Sesame@host",
        "listen=nats://me:Sesame@host",
        "x8Sesame-Qm4_0",
    ],
)
def test_no_message_repeats_a_secret(text):
    assert "sesame" not in refusal(text).lower()


@given(
    st.sampled_from([name for name in BY_KEY if name != "optionsfile"]),
    st.text("019.-e%:kmsh ~{}²٣\0\n\udc80") | st.text(),
)
def test_any_value_parses_or_is_refused(name, text):
    with suppress(OptionError):
        daemon, _ = parse_daemon_options([f'{name}="{text}"'])
        assert daemon.socket.is_absolute()


def test_names_are_loose_and_the_last_wins():
    items = ["APP-NAME=a", "--appname=b-{Default}", "Sampling", "sharecpu=OFF,children"]
    _, session = parse_daemon_options([*items, "children=off", "on_exit=snapshot,periodicperf=.5"])
    assert session_items(session)[:5] == [
        "app_name=b-{default}",
        "snapshot_name_format={app_name}-{date}",
        "sampling",
        "share_cpu=off",
        "telemetry_limit=3600s",
    ]
    files = {"triggers": "", "sampling_settings_path": "", "tracing_settings_path": ""}
    again = SessionSettings(**parse_session_options(session_items(session), files))
    assert (again.periodic_perf, again.on_exit, again.children) == (0.5, True, False)
    assert session_items(again) == session_items(session)


def test_rules_collect_until_none():
    rules = "auto_attach=all,auto_attach=none,auto_attach=unit:a*,AutoAttach=user:b"
    daemon, _ = parse_daemon_options([rules])
    assert list(map(str, daemon.host.auto_attach)) == ["unit:a*", "user:b"]
    assert parse_daemon_options([rules, "auto_attach=none"])[0].host.auto_attach == ()


def test_places_follow_the_state_directory(monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.delenv("RUNTIME_DIRECTORY", raising=False)
    monkeypatch.setenv("HOME", "/h")
    daemon, session = parse_daemon_options([])
    state = Path("/h/.ynp")
    host = HostSettings(state, state / "snapshots", state / "log", cpu_budget=0.5)
    assert daemon == DaemonSettings(state / "ynpd.sock", state, host)
    assert session.triggers == TextFile.at(state / "triggers.txt", optional=True)

    monkeypatch.setenv("STATE_DIRECTORY", "/s:/other")
    monkeypatch.setenv("RUNTIME_DIRECTORY", "/r")
    daemon, _ = parse_daemon_options([])
    assert (daemon.socket, daemon.host.logdir) == (Path("/r/ynpd.sock"), Path("/s/log"))
    daemon, _ = parse_daemon_options(["state_dir=/mine,socket=~/s"])
    assert (daemon.socket, daemon.host.dir) == (Path("/h/s"), Path("/mine/snapshots"))


@pytest.mark.parametrize(
    ("items", "files", "message"),
    [
        (["dir=/tmp"], {}, "option of the daemon"),
        (["triggers=/no/such/file"], {}, "was not sent"),
        (["sampling_settings_path=/no/such/file"], {"triggers": ""}, "was not sent"),
        (["@/no/such/file"], {}, "reads no options_file"),
        (["OptionsFile=/no/such/file"], {}, "reads no options_file"),
        ([], {"triggers": ""}, "no option names"),
        (["sampling"] * 10_001, {}, "more than 10000"),
        (["sampling_settings_path=s.txt"], {"sampling_settings_path": "\nx"}, "s.txt, line 2"),
        (["triggers=t.txt"], {"triggers": "\nx"}, "t.txt, line 2"),
    ],
)
def test_what_a_request_cannot_do(items, files, message):
    with pytest.raises((OptionError, Refusal), match=message):
        parse_session_options(items, files)


def test_a_request_is_taken_literally():
    assert parse_session_options(["app_name=$HOME, 'x'"]) == {"app_name": "$HOME, 'x'"}


def test_the_table_matches_the_settings_and_the_help():
    kinds = DaemonSettings, HostSettings, SessionSettings
    stored = {field.name for kind in kinds for field in fields(kind)}
    assert stored - {option.field for option in BY_KEY.values()} == {"host"}
    assert all(option.name in help_text() for option in BY_KEY.values())
    related = [*FORBIDS, *(name for names in (*NEEDS, *FORBIDS.values()) for name in names)]
    assert all(BY_KEY[key(name)].name == name for name in related)


def test_the_stated_defaults_are_the_real_ones():
    names = "listen auto_attach max_sessions max_rate buffer_limit cpu_budget keep_size keep_age"
    options = [BY_KEY[key(name)] for name in names.split()]
    options += [one for one in SESSION_OPTIONS if one.value != "PATH"]
    unsayable = ("include", "exclude", "disable_", "probe_o", "probe_auto", "probe_disable")
    stated = [f"{one.name}={one.default}" for one in options if not one.name.startswith(unsayable)]
    assert parse_daemon_options(stated) == parse_daemon_options([])


def test_the_reference_page_is_fresh():
    page = Path(__file__).parents[3] / "docs" / "options.md"
    assert page.read_text() == reference_page(), "its first line has the command that writes it"


def test_session_settings_are_stored_for_other_releases():
    settings = SessionSettings(
        periodic_perf=2.5,
        triggers=TextFile("text", "t.txt"),
        sampling_settings_path=TextFile.at(Path("/s.txt"), optional=True),
    )
    stored = json.loads(json.dumps(settings.to_json()))
    stored["later"] = stored["triggers"]["later"] = {}
    del stored["children"]
    assert SessionSettings.from_json(stored) == settings
