"""Option syntax, the table and its refusals."""

import os
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ynpd.server.options import OptionError, split_items
from ynpd.server.options.help import help_text
from ynpd.server.options.parsing import parse_daemon_options, parse_session_options, session_items
from ynpd.server.options.table import DAEMON_OPTIONS, SESSION_OPTIONS, DaemonSettings
from ynpd.sessions.settings import SessionSettings


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("sampling,app_name=a", ["sampling", "app_name=a"]),
        (" sampling , app_name = a b ,,\r\n", ["sampling", "app_name=a b"]),
        ('app_name="a, b" ,sampling', ["app_name=a, b", "sampling"]),
        ("app_name=' \"a\",'", ['app_name= "a",']),
        ("app_name=bob's,dir=a=b", ["app_name=bob's", "dir=a=b"]),
        ('app_name=,dir=""', ["app_name=", "dir="]),
        ("app_name=${LIST}-$HOME-{default}", ["app_name=x,${y}-$HOME-{default}"]),
        ("app_name=${HOSTNAME}", [f"app_name={os.uname().nodename}"]),
        ("", []),
    ],
)
def test_splitting(text, items, monkeypatch):
    monkeypatch.setenv("LIST", "x,${y}")
    monkeypatch.delenv("HOSTNAME", raising=False)
    assert split_items([text]) == items


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('app_name="a,b', "quote"),
        ('app_name="a"b', "quote"),
        ("dir=${YNP_UNSET}", "'YNP_UNSET' is not set"),
        ("dir=${HOME", "closing brace"),
        ("sampleing", "Did you mean sampling?"),
        ("zzz=1", "--help"),
        ("TelemetryLimit=2", "telemetry_limit is not available yet"),
        ("@options.txt", "options_file is not available yet"),
        ("targetclr=4", "target_interpreter"),
        ("socket", "needs a value"),
        ("app_name=", "needs a value"),
        ("share_cpu=maybe", "on or off"),
        ("snapshot_name_format={time}", "{datetime}"),
        ("socket_group=no such group", "exists"),
        ("app_name=" + "x" * 201, "at most 200"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(OptionError) as caught:
        parse_daemon_options(split_items([text]))
    assert message in str(caught.value)


@given(st.lists(st.text(st.characters(exclude_characters='"$'))))
def test_any_quoted_value_survives(values):
    text = ",".join(f'dir="{value}"' for value in values)
    assert split_items([text]) == [f"dir={value}" for value in values]


def test_names_are_loose_and_the_last_wins():
    items = ["APP-NAME=a", "--appname=b-{Default}", "Sampling", "sharecpu=OFF", "StateDir=/s"]
    daemon, session = parse_daemon_options(items)
    assert session == SessionSettings(app_name="b-{default}", sampling=True, share_cpu=False)
    assert daemon == DaemonSettings(Path("/s/ynpd.sock"), Path("/s"), Path("/s/snapshots"))
    assert SessionSettings(**parse_session_options(session_items(session))) == session


def test_a_session_takes_no_daemon_option():
    with pytest.raises(OptionError, match="option of the daemon"):
        parse_session_options(["dir=/tmp"])


def test_the_table_matches_the_settings_and_the_help():
    for options, settings in (DAEMON_OPTIONS, DaemonSettings), (SESSION_OPTIONS, SessionSettings):
        assert {option.name for option in options} == {field.name for field in fields(settings)}
        assert all(f"\n  {option.name}" in help_text() for option in options)
    stated = [f"{option.name}={option.default}" for option in SESSION_OPTIONS]
    assert SessionSettings(**parse_session_options(stated)) == SessionSettings()
