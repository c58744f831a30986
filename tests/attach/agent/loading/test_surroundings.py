"""Other users, namespaces and limits: the agent loads, or is refused with the target untouched."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests import interpreters
from tests.attach.agent.loading.policies import EPERM, confining, policy
from tests.attach.agent.loading.subject import Subject
from tests.attach.staging import BECOME_NOBODY, as_root
from ynp_attach.agent.loader import HELPER, Loading
from ynp_attach.agent.loading import library
from ynp_attach.agent.loading.handover import find_handover
from ynp_attach.errors import AccessDenied, AttachError

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
READ_ANYTHING = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
CAPABILITIES = "+sys_ptrace,+dac_read_search,+checkpoint_restore"
SERVICE = ["setpriv", "--reuid=65533", "--regid=65533", "--clear-groups", "--no-new-privs"]
SERVICE += [f"--inh-caps={CAPABILITIES}", f"--ambient-caps={CAPABILITIES}", "env"]
CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc", "--net", "--ipc"]
PTRACE = 101
DRIVER = Path(__file__).with_name("driver.py")


@pytest.fixture
def root():
    if os.geteuid() or subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
        interpreters.lacking("root with namespaces")


def after(script):
    return ["sh", "-ec", f'{script}; exec "$@"', "sh"]


def assert_refused(subject, words):
    stops = subject.blocked().stops()
    with pytest.raises(AttachError, match=words):
        Loading(subject.target, 30)
    assert subject.stops() == stops


@pytest.mark.usefixtures("root")
def test_the_service_loads_into_another_user_in_a_locked_container(launch, recent):
    script = "mount -t tmpfs -o ro,noexec none /dev/shm; mount -o remount,bind,ro /"
    script += "; mount --bind /tmp /tmp; mount -o remount,bind,ro,noexec /tmp"
    prefix = [*CONTAINER, *after(script), *NOBODY, *READ_ANYTHING, "env"]
    subject = Subject(launch, "ticking", recent, prefix=prefix, in_child=True)
    subprocess.run([*SERVICE, sys.executable, DRIVER, str(subject.pid)], check=True)
    assert subject.copies() == 1
    subject.assert_unharmed()


@pytest.mark.usefixtures("root")
@pytest.mark.parametrize("level", [1, 2])
def test_memfd_noexec(launch, recent, level):
    if not Path("/proc/sys/vm/memfd_noexec").exists():
        pytest.skip("the setting came with Linux 6.3")
    prefix = [*CONTAINER, *after(f"echo {level} > /proc/sys/vm/memfd_noexec")]  # of the namespace
    subject = Subject(launch, "ticking", recent, prefix=prefix, in_child=True)
    subject.load().close()
    subject.assert_unharmed()


@pytest.mark.usefixtures("root")
def test_a_pid_namespace_that_has_kept_the_outer_proc(launch, recent):
    prefix = ["unshare", "--pid", "--fork"]
    subject = Subject(launch, "ticking", recent, prefix=prefix, in_child=True)
    subject.load().close()
    subject.assert_unharmed()


@pytest.mark.usefixtures("root")
@pytest.mark.parametrize(
    "script",
    ["mount -t tmpfs none /proc", "unshare --pid --fork mount -t proc none /proc"],
    ids=["none", "foreign"],
)
def test_no_proc_that_shows_it(launch, recent, script):
    subject = Subject(launch, "reading", recent, prefix=["unshare", "--mount", *after(script)])
    assert_refused(subject, "has no /proc")
    subject.assert_unharmed()


def test_what_dlopen_says_is_passed_on(launch, recent, tmp_path, monkeypatch):
    content = library.PATH.read_bytes().replace(b"PyErr_Clear\0", b"PyErr_Cleer\0")
    (unfit := tmp_path / "agent.so").write_bytes(content)
    monkeypatch.setattr(library, "PATH", unfit)
    subject = Subject(launch, "ticking", recent)
    with pytest.raises(AttachError, match=r"cannot open the agent's library: .*PyErr_Cleer"):
        subject.load()
    subject.await_agent_gone()
    subject.assert_unharmed()


@pytest.mark.parametrize("name", ["3.11", "3.14", "3.14t", "3.15"])
def test_remote_debugging_disabled_by_variable(launch, name):
    prefix = ["env", "PYTHON_DISABLE_REMOTE_DEBUG=1"]
    subject = Subject(launch, "reading", interpreters.require(name), prefix=prefix)
    assert_refused(subject, "has disabled remote debugging")


def test_remote_debugging_disabled_by_option(launch):
    prefix = ["sh", "-c", 'exec "$0" -X disable-remote-debug "$@"']
    subject = Subject(launch, "reading", interpreters.require("3.14"), prefix=prefix)
    assert_refused(subject, "has disabled remote debugging")


def test_no_free_descriptors(launch, recent):
    subject = Subject(launch, "reading", recent)
    resource.prlimit(subject.pid, resource.RLIMIT_NOFILE, (4, 4))
    assert_refused(subject, "too few free file descriptors")


def test_a_limit_on_the_size_of_files(launch, recent):
    subject = Subject(launch, "reading", recent)
    resource.prlimit(subject.pid, resource.RLIMIT_FSIZE, (0, 512))
    assert_refused(subject, "size of files")
    resource.prlimit(subject.pid, resource.RLIMIT_FSIZE, (512, 512))
    subject.wake_for(Loading(subject.target, 30)).close()
    subject.assert_unharmed()


def cramped(launch, python, room):
    """A subject whose address space can grow by only so many bytes."""
    subject = Subject(launch, "ticking", python)
    size = subject.size() + room
    resource.prlimit(subject.pid, resource.RLIMIT_AS, (size, size))
    return subject


def test_no_room_for_a_thread(launch, recent, monkeypatch):
    monkeypatch.setattr("ynp_attach.agent.loader._GREETING_SECONDS", 0.2)
    subject = cramped(launch, recent, room=2 << 20)
    with pytest.raises(AttachError, match="could not start a thread"):
        subject.load()
    subject.assert_unharmed()


def test_no_room_for_the_shared_memory(launch, recent):
    subject = cramped(launch, recent, room=16 << 20)
    with pytest.raises(AttachError, match="could not get its memory"):
        subject.load()
    subject.await_agent_gone()
    subject.assert_unharmed()


@as_root
def test_rights_that_were_lost_since_the_attach_are_named(launch, recent):
    subject = Subject(launch, "reading", recent)
    stops = subject.blocked().stops()
    source = f"""
from ynp_attach.agent.loader import Loading, Target, library, sources
target = Target.open({subject.pid})
library.read_library(library.PATH), sources()
{BECOME_NOBODY}
Loading(target, 30)
"""
    said = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stderr
    assert "it runs as root, and we lack CAP_SYS_PTRACE.\nUse sudo" in said
    assert subject.stops() == stops
    subject.assert_unharmed()


def test_a_helper_that_may_read_but_not_stop(launch, recent, monkeypatch):
    source = f"{confining(policy([PTRACE], EPERM))}; import {HELPER[-1]} as helper; helper.main()"
    monkeypatch.setattr("ynp_attach.agent.loader.HELPER", (sys.executable, "-c", source))
    subject = Subject(launch, "reading", recent)
    stops = subject.blocked().stops()
    with pytest.raises(AccessDenied, match=f"No permission to stop process {subject.pid}"):
        subject.load()
    assert subject.stops() == stops
    subject.assert_unharmed()


def test_a_traced_target(launch, spawn, recent):
    subject = Subject(launch, "reading", recent)
    tracer = spawn("strace", "-o", os.devnull, "-p", str(subject.pid), stderr=subprocess.PIPE)
    assert "attached" in tracer.stderr.readline()
    with pytest.raises(AttachError, match=r"'strace'\) is tracing it"):
        Loading(subject.target, 30)


@pytest.mark.parametrize("flags", [0, os.MFD_ALLOW_SEALING])
def test_only_an_unsealed_memfd_is_taken(tmp_path, flags):
    with os.fdopen(os.memfd_create("ynp-library", os.MFD_ALLOW_SEALING), "wb", 0) as greeting:
        other = os.memfd_create("ynp-agent", flags)
        with (tmp_path / "file").open("wb") as file:
            for number, taken in [(file.fileno(), False), (other, bool(flags))]:
                words = (7).to_bytes(12, "little") + number.to_bytes(4, "little")
                os.pwrite(greeting.fileno(), words, 0)
                assert not find_handover(Path("/proc/self"), 8)
                handover = find_handover(Path("/proc/self"), 7)
                assert bool(handover) == taken
                if handover:
                    handover.close()
        os.close(other)
