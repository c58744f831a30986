"""Ways to run `ynp`: quickly in this process, or as a user does."""

import subprocess
import sys
from pathlib import Path

import pytest

from ynpd.cli import application
from ynpd.server.embedded import Embedded


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("YNP_ADDRESS", "embedded")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def daemon(_isolated, monkeypatch):
    with Embedded() as running:
        monkeypatch.setenv("YNP_ADDRESS", running.address)
        yield running


@pytest.fixture
def ynp(capfd):
    """Run a command in this process, and check its exit status and the form of its error."""

    def run(*arguments, status=0):
        returned = application.run([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert returned == status, err
        if status:
            assert not out
            assert err.startswith("ynp: ") and len(err.splitlines()) <= 2
            assert "Unexpected" not in err
        return err if status else out

    return run


@pytest.fixture
def start_ynp(spawn):
    """Start the installed command, in a process group of its own."""

    def start(*arguments, **options):
        command = Path(sys.executable).with_name("ynp")
        return spawn(command, *map(str, arguments), **{"stderr": subprocess.PIPE} | options)

    return start
