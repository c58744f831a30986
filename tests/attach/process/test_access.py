"""A denial names what is in the way here, and the way out."""

from dataclasses import replace

import pytest

from tests.attach.staging import BECOME_NOBODY, as_root, ask, order
from ynp_attach.errors import AccessDenied
from ynp_attach.process.access import (
    CAP_SYS_PTRACE,
    Circumstances,
    allow_tracer,
    check_can_stop,
    explain,
)
from ynp_attach.process.procfs import Status
from ynp_attach.target import Target

OPEN = "Target.open(pid).runtime.version"
USER = Status(1, 0, (1000,) * 4, (1000,) * 4, (), permitted=0, effective=0)
CAPABLE = replace(USER, permitted=CAP_SYS_PTRACE, effective=CAP_SYS_PTRACE)


@as_root
def test_root_without_the_capability(launch):
    prefix = ("setpriv", "--bounding-set=-sys_ptrace")
    answer = ask(OPEN, launch("obedient.py").pid, prefix=prefix)
    assert answer.startswith("AccessDenied")
    assert "lack CAP_SYS_PTRACE" in answer
    assert "--cap-add SYS_PTRACE" in answer


@as_root
def test_the_capability_alone_does_not_open_another_users_files(launch):
    process = launch("obedient.py")
    order(process, f"import ctypes; {BECOME_NOBODY}; ctypes.CDLL(None).prctl(4, 1)")  # dumpable
    prefix = ("setpriv", "--bounding-set=-dac_override,-dac_read_search")
    assert "lack CAP_DAC_READ_SEARCH" in ask(OPEN, process.pid, prefix=prefix)


@as_root
def test_another_user(launch):
    answer = ask(OPEN, launch("obedient.py").pid, setup=BECOME_NOBODY)
    assert "it runs as root" in answer
    assert "sudo" in answer


@as_root
def test_not_dumpable(launch):
    process = launch("obedient.py")
    order(process, BECOME_NOBODY)  # Changing user clears the flag.
    assert "not dumpable" in ask(OPEN, process.pid, setup=BECOME_NOBODY)


@as_root
@pytest.mark.parametrize("level", [1, 2])
def test_hidepid(launch, level):
    script = f'mount -t proc -o hidepid={level} proc /proc && exec "$@"'
    prefix = ("unshare", "-m", "sh", "-c", script, "sh")
    assert "hidepid" in ask(OPEN, launch("obedient.py").pid, prefix=prefix, setup=BECOME_NOBODY)


@pytest.mark.parametrize(
    ("ours", "scope", "cause", "remedy"),
    [
        (USER, 1, "ptrace_scope is 1", "ynp record -- COMMAND"),
        (USER, 2, "ptrace_scope is 2", "sudo"),
        (CAPABLE, 3, "ptrace_scope is 3", "reboot"),
        (CAPABLE, 1, "security module", "audit log"),
        (USER, 0, "security module", "audit log"),
    ],
)
def test_yama_is_blamed_only_when_it_is_the_cause(ours, scope, cause, remedy):
    error = explain(7, Circumstances(ours, USER, owner=1000, yama_scope=scope))
    assert cause in error.cause
    assert remedy in error.remedy


def test_a_tracer_is_named(launch):
    tracer = launch("obedient.py")
    process = launch("obedient.py", preexec_fn=lambda: allow_tracer(tracer.pid))
    check_can_stop(process.pid)
    seize = f"ctypes.CDLL(None).ptrace(0x4206, {process.pid}, None, None)"
    order(tracer, f"import ctypes; assert {seize} == 0")
    with pytest.raises(AccessDenied, match=rf"process {tracer.pid} \('python.*is tracing it"):
        check_can_stop(process.pid)
    with Target.open(process.pid) as target:
        assert target.current()
