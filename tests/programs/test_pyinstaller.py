"""A program that PyInstaller has bundled, whose launcher loads libpython with dlopen."""

import importlib.util
import json
import subprocess
import sys

from tests.attach.staging import TARGETS, order, send
from tests.interpreters import lacking
from tests.test_packaging import in_ci
from tests.waiting import until
from ynp import connect

SPIN = "def spin():\n while True: step()\ndef step(): sum(range(1000))"
UNUSED = "_hashlib", "bz2", "decimal", "email", "lzma", "socket"  # they only slow the build


@in_ci
def test_a_one_folder_build(ynp, daemon, record_until, spawn, tmp_path, monkeypatch):
    if not importlib.util.find_spec("PyInstaller"):
        lacking("PyInstaller")
    monkeypatch.setenv("PYINSTALLER_CONFIG_DIR", str(tmp_path))
    options = "--onedir", *(f"--exclude={name}" for name in UNUSED)
    build = sys.executable, "-m", "PyInstaller", *options, TARGETS / "obedient.py"
    subprocess.run(build, check=True, capture_output=True)
    bundle = spawn(tmp_path / "dist" / "obedient" / "obedient")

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
