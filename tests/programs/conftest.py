"""Starts programs that we did not write, with a fault planted in them."""

import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.conftest import TARGETS
from tests.interpreters import lacking
from tests.ynpd.cli.conftest import _isolated, daemon, start_ynp, ynp  # noqa: F401

PLANTED = TARGETS / "planted"
# A server is given its listening socket as descriptor FD, so no port can be taken meanwhile.
COMMANDS = {
    "gunicorn": "python -m gunicorn --timeout 0 --bind fd://FD django_site",
    "uvicorn": "python -m uvicorn --fd FD fastapi_site:application",
    "uwsgi": "uwsgi_python3 --master --processes 2 --enable-threads --http-socket fd://FD"
    " --module wsgi_site",
    "celery": "python -m celery --app celery_jobs worker --concurrency 2",
    "pool": "python -m pool_job",
    "numpy": "python -m numpy_job",
}


@dataclass(frozen=True)
class Program:
    root: int  # the process that was started
    worker: int  # the one that has the fault


@pytest.fixture
def plant(spawn, tmp_path):
    """Start one of COMMANDS, and wait until the fault of that name in faults.py is in place."""

    def start(name, fault):
        program, *arguments = COMMANDS[name].split()
        path = sys.executable if program == "python" else shutil.which(program) or lacking(program)
        # gunicorn keeps a control socket in one of these folders.
        home = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
        (tmp_path / "queue").mkdir()
        planted = Path("planted")
        planted.touch()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            process = spawn(
                path,
                *(word.replace("FD", str(listener.fileno())) for word in arguments),
                env=os.environ | home | {"PYTHONPATH": str(PLANTED), "FAULT": fault},
                pass_fds=[listener.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
            )
            with socket.create_connection(listener.getsockname()) as request:
                request.sendall(f"GET /{fault} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
                while not planted.read_text().endswith("\n"):
                    assert process.poll() is None, f"{name} has ended"
                    time.sleep(0.02)
        return Program(process.pid, int(planted.read_text()))

    return start
