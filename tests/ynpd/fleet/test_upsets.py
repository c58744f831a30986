"""Pushes and metrics follow a target through an exec, and outlast a read that blocks."""

import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests import interpreters
from tests.conftest import TARGETS
from tests.waiting import until
from tests.ynpd.fleet.push_servers import Server
from tests.ynpd.fleet.scraping import BRISK, daemon_with_metrics, fresh, program, scrape
from tests.ynpd.server.harness import tell

LEAF = "функция𠀀"


@pytest.fixture
def server():
    with Server() as started:
        yield started.serve()


@pytest.fixture
def daemon(server):
    options = "push_period=100ms", "recorder_rate=50", f"pyroscope_url={server.url}"
    with daemon_with_metrics(*BRISK, *options) as running:
        yield running


def await_push(server):
    def found():
        stacks = (stack for each in server.on("wall") for stack in each.stacks)
        return next((stack for stack in stacks if stack[-1] == LEAF and "descend" in stack), None)

    server.until(found)
    return found()


def test_an_exec_into_a_deep_program_and_then_into_no_python(daemon, server, launch):
    target = launch("obedient.py", python=interpreters.require("3.9"))
    session = daemon.attach(target.pid)
    cpu = "target_cpu_seconds_total"
    before = fresh(daemon, session).find(cpu, session=session.id)
    command = [interpreters.require("3.13").path, str(TARGETS / "polyglot.py"), "10000"]
    assert tell(target, f"import os; os.execv({command[0]!r}, {command})") == "READY\n"
    assert await_push(server).count("descend") == 10_001
    page = fresh(daemon, session)
    after = page.find(cpu, session=session.id)
    assert sum(each.value for each in after) >= sum(each.value for each in before)
    assert after and page.value("target_threads", session=session.id) == 2

    assert tell(target, "os.execlp('sh', 'sh', '-c', 'echo GONE; read _')") == "GONE\n"
    scrape(daemon, lambda page: not page.find("target", session=session.id))


def samplers(daemon):
    for name in Path(f"/proc/{daemon.process.pid}/task").glob("*/comm"):
        with suppress(FileNotFoundError, ProcessLookupError):  # other threads come and go
            if name.read_text() == "ynp-sampler\n":
                yield name.parent.name


def test_a_read_that_the_kernel_holds_up_keeps_neither_others_nor_the_shutdown(
    daemon, server, launch, spawn
):
    stuck = daemon.attach(launch("dozing.py").pid)
    fresh(daemon, stuck)
    (sampler,) = samplers(daemon)
    delay = "-e", "trace=process_vm_readv", "-e", "inject=process_vm_readv:delay_enter=100s"
    tracer = spawn(program("strace"), "-q", *delay, "-p", sampler, stderr=subprocess.PIPE)
    assert tracer.stderr.read(16) == "process_vm_readv"

    other = daemon.attach(launch("polyglot.py", 0).pid)
    fresh(daemon, other)
    await_push(server)
    daemon.process.terminate()
    # The kernel reports the exit only once the tracer has let go of the thread that it holds.
    until(lambda: psutil.Process(daemon.process.pid).status() == psutil.STATUS_ZOMBIE)
    tracer.kill()
    assert daemon.process.wait() == 0
