"""CPython is found however it was linked, and whatever has become of its files."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests import interpreters
from tests.attach.staging import (
    as_root,
    ask,
    compile_c,
    config,
    library,
    order,
    version_of,
)
from ynp_attach import target as target_module
from ynp_attach.errors import NotRunning
from ynp_attach.target import Target

VERSION = "Target.open(pid).runtime.version"
NO_MAP_FILES = ("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore")


def home(python):
    return os.environ | {"PYTHONHOME": config(python)["prefix"]}


def run(launch, program, python):
    embedded = interpreters.Interpreter(python.name, str(program))
    return launch("obedient.py", python=embedded, env=home(python))


def assert_found(process):
    with Target.open(process.pid) as target:
        assert target.runtime.version == version_of(process)


def link_statically(python, output, *flags):
    archive = library(python, "LIBPL", ".a")
    needs = " ".join(config(python)[name] for name in ("LIBS", "SYSLIBS")).split()
    return compile_c("embedder.c", output, "-no-pie", "-Wl,-S", archive, *needs, *flags)


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
@pytest.mark.parametrize("name", ["3.9", "3.13"])
def test_a_library_that_is_gone(launch, tmp_path, name, fate):
    python = interpreters.require(name)
    copy = Path(shutil.copy(library(python), tmp_path))
    program = compile_c("embedder.c", tmp_path / "app", copy, f"-Wl,-rpath,{tmp_path}")
    process = run(launch, program, python)
    assert str(copy) in Path(f"/proc/{process.pid}/maps").read_text()
    program.unlink()
    copy.unlink()
    if fate == "replaced":
        copy.symlink_to(library(interpreters.require("3.11")))
    assert_found(process)


def test_a_renamed_and_deleted_executable(launch, tmp_path, python):
    program = Path(shutil.copy(python.path, tmp_path / "my server"))
    env = home(python) | {"LD_LIBRARY_PATH": config(python)["LIBDIR"]}
    process = launch("obedient.py", python=interpreters.Interpreter("", str(program)), env=env)
    program.unlink()
    assert_found(process)


@as_root
def test_another_mount_namespace(launch, tmp_path, python):
    script = 'mount -t tmpfs none "$0" && cp "$1" "$0/py" && exec "$0/py" "$2"'
    env = home(python) | {"LD_LIBRARY_PATH": config(python)["LIBDIR"]}
    prefix = ("unshare", "-m", "sh", "-c", script, tmp_path)
    process = launch("obedient.py", python=python, prefix=prefix, env=env)
    assert not list(tmp_path.iterdir())
    assert_found(process)


@as_root
def test_a_chroot(launch, tmp_path):
    process = launch("obedient.py")
    order(process, f"import os; os.chroot({str(tmp_path)!r})")
    assert_found(process)


@pytest.mark.parametrize("name", ["3.8", "3.11", "3.13"])
def test_a_copy_relocation(launch, tmp_path, name):
    python = interpreters.require(name)
    shared = library(python)
    flags = ("-DCOPY", "-fno-pic", "-no-pie", shared, f"-Wl,-rpath,{shared.parent}")
    program = compile_c("embedder.c", tmp_path / "app", *flags)
    assert b"R_X86_64_COPY" in subprocess.check_output(["readelf", "-rW", program])
    assert_found(run(launch, program, python))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("3.8", ["-rdynamic", "-s", "-Wl,--hash-style=sysv"]),
        ("3.9", []),  # only .symtab
        ("3.10", ["-s"]),  # only the .PyRuntime section, and the version in the bss
        ("3.13", ["-s"]),
    ],
)
def test_static_linking(launch, tmp_path, name, flags):
    python = interpreters.require(name)
    program = link_statically(python, tmp_path / "app", *flags)
    process = run(launch, program, python)
    program.unlink()
    assert_found(process)


@as_root
def test_hidden_symbols_are_read_only_from_the_mapped_file(spawn, tmp_path):
    python = interpreters.require("3.10")
    exports = tmp_path / "exports"
    exports.write_text("{ global: Py_Initialize; local: *; };")
    hidden = ("-shared", "-fPIC", f"-Wl,-S,--version-script={exports}")
    plugin = tmp_path / "plugin.so"
    compile_c("embedder.c", plugin, *hidden, library(python, "LIBPL", ".a"), "-lm")
    host = compile_c("plugin_host.c", tmp_path / "host", "-ldl")
    process = spawn(host, plugin, env=home(python))
    process.stdout.readline()
    order(process, "Py_Initialize")
    version = config(python)["py_version"]
    assert ask(VERSION, process.pid, prefix=NO_MAP_FILES) == version

    twin = shutil.copy(plugin, tmp_path / "twin")
    plugin.unlink()
    twin.rename(f"{plugin} (deleted)")  # the path that `maps` now gives
    assert ask(VERSION, process.pid, prefix=NO_MAP_FILES).startswith("NotPython")
    assert ask(VERSION, process.pid) == version


@pytest.mark.parametrize("name", ["3.8", "3.11", "3.13"])
def test_the_life_of_an_embedded_python(spawn, tmp_path, monkeypatch, name):
    monkeypatch.setattr(target_module, "_GRACE", 0)
    python = interpreters.require(name)
    unused = library(interpreters.require("3.12"))
    host = compile_c("plugin_host.c", tmp_path / "host", "-ldl")
    process = spawn(host, unused, library(python), env=home(python))
    process.stdout.readline()
    with pytest.raises(NotRunning, match="has not started"):
        Target.open(process.pid)

    order(process, "Py_Initialize")
    with Target.open(process.pid) as target:
        assert target.runtime.version == config(python)["py_version"]
        assert target.info.app_name == "host"

    order(process, "Py_Finalize")
    with pytest.raises(NotRunning, match="shutting down"):
        Target.open(process.pid)
