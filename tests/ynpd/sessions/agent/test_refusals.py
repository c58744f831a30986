"""Asking for the agent where it cannot go names the cause, and leaves the process alone."""

import os
from pathlib import Path

import psutil
import pytest

import ynp
from tests.attach.staging import as_root
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.unattended import daemon_with

POWERLESS = ("setpriv", "--bounding-set=-sys_ptrace") if os.geteuid() == 0 else ()
ADMIT_ANY_TRACER = "ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)"  # for Yama


@pytest.fixture(scope="module")
def daemon():
    with daemon_with(prefix=POWERLESS) as client:
        yield client


def assert_untouched(process, pid):
    assert tell(process, "errand(1)").startswith("DONE")
    assert "memfd:ynp" not in Path(f"/proc/{pid}/maps").read_text()


@as_root
def test_the_missing_capability_is_named(daemon, launch):
    target = launch("errands.py")
    with pytest.raises(ynp.Error, match=r"(?s)lack CAP_SYS_PTRACE.*--cap-add SYS_PTRACE"):
        daemon.attach(target.pid, ["tracing"])
    assert target.pid not in [each.info.pid for each in daemon.sessions()]
    assert_untouched(target, target.pid)


def test_a_shell_wrapper_is_refused_with_its_python(daemon, launch):
    wrapper = launch("errands.py", prefix=(*POWERLESS, "sh", "-c", '"$@"; :', "sh"))
    tell(wrapper, ADMIT_ANY_TRACER)
    (python,) = psutil.Process(wrapper.pid).children()
    with pytest.raises(ynp.Error, match=rf"(?s)is not Python.*descendants: {python.pid} "):
        daemon.attach(wrapper.pid, ["tracing"])
    assert_untouched(wrapper, python.pid)
