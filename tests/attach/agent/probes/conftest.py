"""Fixtures for the probes: a target, and a private PostgreSQL cluster."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests import interpreters
from tests.attach.agent.hosting import OWN
from tests.attach.agent.probes.probed import Probed


@pytest.fixture
def probed(new_host):
    """Call it with an interpreter, or with none for this one and its packages."""
    return lambda python=OWN: Probed(new_host(python))


@pytest.fixture
def shared_probed(shared_host):
    return lambda python=OWN: Probed(shared_host(python))


@pytest.fixture(scope="module")
def postgres():
    """The connection string of a cluster that listens only on a Unix socket of its own."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        interpreters.lacking("PostgreSQL")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="ynp-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "--no-locale", "-EUTF8")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", settings)
        yield f"host={folder} user=test dbname=postgres"
        run("pg_ctl", "stop", "--wait", "--mode=immediate")
