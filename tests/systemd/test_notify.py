"""What a supervised process tells systemd, and when."""

import os
import subprocess
import sys
import uuid

import pytest

from tests.systemd.unit import notify_socket

# Each line of input is one answer of the health check. The end of input ends the block.
PROGRAM = """
import os, queue, sys
from ynpd.server.notify import supervised

os.system("env | grep -c -e ^NOTIFY_SOCKET= -e ^WATCHDOG_")
answers = queue.Queue()
with supervised(answers.get, "Listening\\nMAINPID=1"):
    for line in sys.stdin:
        answers.put(line == "well\\n")
"""
READY = {"READY": "1", "STATUS": "Listening MAINPID=1"}


@pytest.fixture
def start(spawn):
    def start(**variables):
        env = os.environ | {"WATCHDOG_USEC": "3000"} | variables
        return spawn(sys.executable, "-c", PROGRAM, env=env, stderr=subprocess.PIPE)

    return start


@pytest.fixture(params=["path", "abstract"])
def address(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # its full path may be too long for a socket
    return "/proc/self/cwd/notify" if request.param == "path" else f"@ynpd-{uuid.uuid4()}"


def test_ready_then_a_ping_for_each_good_check_then_stopping(start, address):
    with notify_socket(address) as heard:
        process = start(NOTIFY_SOCKET=address)
        assert heard() == READY
        print("well\nill\nwell\nill", file=process.stdin, flush=True)
        assert [heard(), heard()] == [{"WATCHDOG": "1"}] * 2
        for _ in range(2):
            assert "health check failed" in process.stderr.readline()
        inherited, _ = process.communicate()  # a fifth check is stuck, and holds nothing up
        assert heard()["STOPPING"] == "1"
    assert (inherited, process.returncode) == ("0\n", 0)


def test_a_watchdog_that_is_another_processs_is_not_fed():
    address = f"@ynpd-{uuid.uuid4()}"
    program = (
        "import threading; from ynpd.server.notify import supervised\n"
        "with supervised(bool, ''): print(threading.active_count())"
    )
    env = os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "3000", "WATCHDOG_PID": "1"}
    with notify_socket(address) as heard:
        assert subprocess.check_output([sys.executable, "-c", program], env=env) == b"1\n"
        assert heard()["READY"] == "1"


def test_a_socket_that_is_gone_is_reported_and_survived(start, address):
    process = start(NOTIFY_SOCKET=address)
    assert "cannot send READY=1" in process.communicate()[1]
    assert process.returncode == 0


def test_without_systemd_nothing_happens(start):
    process = start(NOTIFY_SOCKET="")
    assert process.communicate("ill\n") == ("0\n", "")
    assert process.returncode == 0
