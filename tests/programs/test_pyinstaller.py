"""A program that PyInstaller has bundled, whose launcher loads libpython with dlopen."""

import importlib.util
import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.attach.staging import TARGETS, order, send
from tests.interpreters import lacking
from tests.test_packaging import in_ci
from tests.waiting import until
from ynp import Error, connect

SPIN = "def spin():\n while True: step()\ndef step(): sum(range(1000))"
UNUSED = "_hashlib", "bz2", "decimal", "email", "lzma", "socket"  # they only slow the build
# One analysis serves both builds, and with an empty `cdict` the single file is not compressed.
SPEC = f"""
found = Analysis([{str(TARGETS / "obedient.py")!r}], excludes={list(UNUSED)})
code = PYZ(found.pure), found.scripts
COLLECT(EXE(*code, exclude_binaries=True, name="obedient"), found.binaries, found.datas, name="dir")
EXE(*code, found.binaries, found.datas, name="single", cdict={{}})
"""


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    if not importlib.util.find_spec("PyInstaller"):
        lacking("PyInstaller")
    folder = tmp_path_factory.mktemp("bundles")
    (folder / "both.spec").write_text(SPEC)
    build = sys.executable, "-m", "PyInstaller", "both.spec"
    env = os.environ | {"PYINSTALLER_CONFIG_DIR": str(folder)}
    subprocess.run(build, check=True, capture_output=True, cwd=folder, env=env)
    return folder / "dist"


@in_ci
def test_a_one_folder_build(ynp, daemon, record_until, spawn, dist):
    bundle = spawn(dist / "dir" / "obedient")

    assert bundle.stdout.readline().startswith("READY")
    order(bundle, f"hoard = bytes(20 << 20); exec({SPIN!r})")
    send(bundle, "spin()")

    listed = {each["pid"] for each in json.loads(ynp("ps", "--json"))["processes"]}
    assert bundle.pid in listed
    until(lambda: "spin (<string>:2)" in ynp("dump", bundle.pid))

    def stepped(session):
        return any(row.name == "step" for row in session.grid().rows)

    rows = json.loads(record_until(stepped, bundle.pid, "--json"))["rows"]
    assert {"spin", "step"} <= {row["name"] for row in rows}
    with connect(daemon.address) as client, client.attach(bundle.pid, ["tracing=full"]) as session:
        session.wait_started("tracing")
        until(lambda: any(row.calls for row in session.grid(data="tracing").rows))
    assert "1 x bytes (20.0 MiB)" in ynp("heap", bundle.pid)


@in_ci
def test_the_bootloader_of_a_one_file_build_leads_to_its_child(daemon, spawn, dist, tmp_path):
    bootloader = spawn("env", f"TMPDIR={tmp_path}", dist / "single")
    with connect(daemon.address) as client:
        # This is how `ynp record -- COMMAND` attaches.
        with client.attach(bootloader.pid, ["sampling"], wait=30) as session:
            assert bootloader.stdout.readline().startswith("READY")
            order(bootloader, f"exec({SPIN!r})")
            send(bootloader, "spin()")
            until(lambda: any(row.name == "step" for row in session.grid().rows))

        (child,) = psutil.Process(bootloader.pid).children()
        assert {each.pid for each in client.processes()} & {bootloader.pid, child.pid} == {
            child.pid
        }
        with pytest.raises(Error) as refusal:
            client.attach(bootloader.pid)
        assert f"descendants: {child.pid} " in refusal.value.remedy
