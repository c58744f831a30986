"""Runs one of the programs in tests/targets/planted, and tells it which fault to have."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from tests.conftest import TARGETS
from tests.interpreters import lacking
from tests.waiting import until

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


class Program:
    """`root` is the process that was started, and `worker` the one that has the fault."""

    def __init__(self, name, folder):
        self.name, self.worker = name, None
        self._planted, self._mended = folder / "planted", folder / "mended"
        program, *arguments = COMMANDS[name].split()
        path = sys.executable if program == "python" else shutil.which(program) or lacking(program)
        # gunicorn keeps a control socket in one of these folders.
        home = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        (folder / "queue").mkdir()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._address = listener.getsockname()
            self._process = subprocess.Popen(
                [path, *(word.replace("FD", str(listener.fileno())) for word in arguments)],
                cwd=folder,
                env=os.environ
                | home
                | {"PYTHONPATH": str(TARGETS / "planted"), "OPENBLAS_NUM_THREADS": "1"},
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
        self.root = self._process.pid

    def plant(self, fault):
        self._fault, self.worker = fault, None
        self._planted.touch()
        if "FD" in COMMANDS[self.name]:
            with socket.create_connection(self._address) as request:
                request.sendall(f"GET /{fault} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
                self.worker = until(self._announced)
        else:
            self._process.stdin.write(f"{fault}\n".encode())
            self.worker = until(self._announced)

    def mend(self):
        """End the fault, and say whether that could be done."""
        if not self.worker or self._fault == "deadlock" or self.name == "numpy":
            return False
        if self._planted.exists():
            self._planted.unlink()
            until(self._mended.exists)
            self._mended.unlink()
        return True

    def kill(self):
        with self._process, suppress(ProcessLookupError):
            os.killpg(self.root, signal.SIGKILL)

    def _announced(self):
        assert self._process.poll() is None, f"{self.name} has ended"
        return (text := self._planted.read_text()).endswith("\n") and int(text)
