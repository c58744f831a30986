"""Finding the daemon, and saying why it cannot be reached."""

import socket

import pytest

import ynp
from ynp import addresses


def listen(path):
    path.parent.mkdir(exist_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    return listener


def test_the_variable_comes_first_then_the_service_then_the_users_daemon(tmp_path, monkeypatch):
    service, own = tmp_path / "service", tmp_path / ".ynp" / "ynpd.sock"
    monkeypatch.setattr(addresses, "SERVICE_SOCKET", service)
    monkeypatch.setenv("HOME", str(tmp_path))
    with listen(own):
        with listen(service):
            monkeypatch.setenv("YNP_ADDRESS", "embedded")
            assert addresses.default_address() == "embedded"
            monkeypatch.delenv("YNP_ADDRESS")
            assert addresses.default_address() == f"unix:{service}"
        assert addresses.default_address() == f"unix:{own}"
    with pytest.raises(ynp.Unavailable, match="No daemon is running"):
        ynp.connect()


def test_a_missing_socket_is_named(tmp_path):
    with pytest.raises(ynp.Unavailable, match=f"{tmp_path}/none: No such file"):
        ynp.connect(f"unix://{tmp_path}/none")


@pytest.mark.parametrize(
    "address",
    [
        "localhost",
        "localhost:0",
        "localhost:65536",
        "::1:1",
        "http://localhost:1/a",
        "unix:",
        "embedded",
    ],
)
def test_other_kinds_of_address_are_refused(address):
    with pytest.raises(ynp.InvalidArgument, match="unix:PATH"):
        ynp.connect(address)
