"""Addresses that lead through a broker."""

import subprocess
import sys

import pytest

import ynp
from ynp.broker.urls import split_address


@pytest.mark.parametrize(
    ("address", "url", "name"),
    [
        ("nats://hub:1/web-1", "nats://hub:1", "web-1"),
        (" NATS://Hub/Web-1.Example.org./\r\n", "nats://hub:4222", "web-1.example.org"),
        ("nats://[::1]:5/", "nats://[::1]:5", ""),
        ("nats://a:1,b,nats://c:3,a:1/x", "nats://a:1,b:4222,c:3", "x"),
    ],
)
def test_an_address_is_a_broker_and_a_name(address, url, name):
    broker, found = split_address(address)
    assert (str(broker), found) == (url, name)


@pytest.mark.parametrize(
    "rest", ["", "/a", "hub:0/a", "hub:65536/a", "hub:x/a", "hub/*", "hub/>", "hub/a..b", "hub/a b"]
)
def test_a_wrong_address_is_refused(rest):
    with pytest.raises(ynp.InvalidArgument, match="nats://HOST:PORT/NAME"):
        ynp.connect(f"nats://{rest}")


def test_a_name_is_asked_for():
    with pytest.raises(ynp.InvalidArgument, match=":1/NAME, with a name"):
        ynp.connect("nats://127.0.0.1:1")


def test_a_token_in_the_address_is_not_repeated():
    with pytest.raises(ynp.InvalidArgument, match="YNP_BROKER_TOKEN") as refusal:
        ynp.connect("nats://Sesame@127.0.0.1:1/a")
    assert "Sesame" not in str(refusal.value)


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("ynpd.cli.main", ["--connect", "nats://127.0.0.1:1/a", "sessions"]),
        ("ynpd.main", ["--check", "broker_url=nats://127.0.0.1:1"]),
    ],
)
def test_without_the_extra_both_commands_say_how_to_get_it(module, arguments):
    program = f"import sys; sys.modules['nats'] = None; import {module} as m; sys.exit(m.main())"
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert done.returncode == 1
    assert b"pip install '.[fleet]'" in done.stderr
    assert len(done.stderr.splitlines()) <= 2
