"""However CPython was linked, the agent loads or is refused. So is a library that is not ours."""

from functools import partial
from pathlib import Path

import pytest

from tests import interpreters
from tests.attach.agent.loading.subject import Subject
from tests.attach.cpython.test_builds import home, link_statically
from tests.attach.staging import compile_c
from tests.attach.staging import library as libpython
from ynp_attach.agent.loader import Loading
from ynp_attach.agent.loading import library
from ynp_attach.agent.records import AllocationsPlan, Kind
from ynp_attach.errors import AttachError
from ynp_attach.target import Target


def embedded(launch, program, python):
    host = interpreters.Interpreter(python.name, str(program))
    return Subject(partial(launch, env=home(python)), "ticking", host)


def assert_records(subject):
    link = subject.load()
    link.start(Kind.ALLOCATIONS, AllocationsPlan(each=1)).result(30)
    link.stop(Kind.ALLOCATIONS).result(30)
    link.close()
    subject.await_agent_gone()
    subject.assert_unharmed()


def test_debians_python_which_has_no_libpython(launch):
    if not Path(path := "/usr/bin/python3.11").exists():
        interpreters.lacking(path)
    subject = Subject(launch, "ticking", interpreters.Interpreter("3.11", path))
    assert "libpython" not in (subject.folder / "maps").read_text()
    assert_records(subject)


@pytest.mark.parametrize("flags", [(), ("-DCOPY", "-fno-pic", "-no-pie")])
@pytest.mark.parametrize("name", ["3.9", "3.13"])
def test_embedded_with_a_shared_library(launch, tmp_path, name, flags):
    python = interpreters.require(name)
    shared = libpython(python)
    flags = *flags, shared, f"-Wl,-rpath,{shared.parent}"
    assert_records(embedded(launch, compile_c("embedder.c", tmp_path / "app", *flags), python))


def test_embedded_statically(launch, tmp_path):
    python = interpreters.require("3.13")
    program = link_statically(python, tmp_path / "app", "-rdynamic")
    assert_records(embedded(launch, program, python))


def test_embedded_with_no_exports(launch, tmp_path):
    python = interpreters.require("3.13")
    host = interpreters.Interpreter("3.13", str(link_statically(python, tmp_path / "app")))
    process = launch("obedient.py", python=host, env=home(python))
    with Target.open(process.pid) as target, pytest.raises(AttachError, match="export its C API"):
        Loading(target, 30)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: content.replace(b"YNP_AGENT_VERSION = ", b"YNP_AGENT_VERSION =-"),
        lambda content: content.replace(b"ynp_bootstrap\0", b"ynp_bootstrip\0"),
        lambda content: content[:5000],
        lambda _: b"",
    ],
)
def test_a_stale_or_damaged_library_is_an_error_at_once(launch, tmp_path, monkeypatch, spoil):
    subject = Subject(launch, "reading", interpreters.require("3.13"))
    (spoiled := tmp_path / "agent.so").write_bytes(spoil(library.PATH.read_bytes()))
    monkeypatch.setattr(library, "PATH", spoiled)
    with pytest.raises(AttachError, match="damaged or of another version"):
        Loading(subject.target, 30)
