"""The distribution is complete, and works outside the checkout however it was installed."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.attach.staging import NOBODY, as_root

ROOT = Path(__file__).parents[1]
LIBRARIES = {
    "ynp_attach/core/libynp.abi3.so",
    "ynp_attach/agent/native/libynp_agent.abi3.so",
    "ynp_attach/heap/native/libynp_heap.abi3.so",
    "ynpd/analysis/heap/native/libynp_graph.abi3.so",
}

pytestmark = pytest.mark.timeout(600)
in_ci = pytest.mark.skipif(not os.environ.get("CI"), reason="slow; set CI=true to run it")


def run(*command, cwd):
    env = {
        name: value
        for name, value in os.environ.items()
        if name != "PYTHONPATH" and not name.startswith("GIT_")
    }
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files(checkout, *folders):
    """What git tracks or would add. Products of earlier builds could hide a missing file."""
    listed = run("git", "ls-files", "-zco", "--exclude-standard", *folders, cwd=checkout)
    return {name for name in listed.split("\0") if name and (checkout / name).exists()}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository whose one commit is the working tree."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in files(ROOT):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Copy the working tree", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def dist(checkout):
    """The sdist, and a wheel that `build` makes from it."""
    run(sys.executable, "-m", "build", cwd=checkout)
    return checkout / "dist"


@pytest.fixture
def wheel(dist):
    (path,) = dist.glob("*-cp311-abi3-*.whl")
    return path


@pytest.fixture
def git_url(checkout):
    return f"git+{checkout.as_uri()}"


@in_ci
def test_the_sdist_holds_the_checkout(checkout, dist):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert files(checkout) - held <= {".gitignore"}


@in_ci
def test_the_wheel_holds_the_packages_with_the_libraries_built(checkout, wheel):
    sources = files(checkout, "proto/ynp", "attach/ynp_attach", "daemon/ynpd")
    compiled = {name for name in sources if name.endswith(".c") and Path(name).name != "probe.c"}
    wanted = {name.partition("/")[2] for name in set(sources) - compiled}
    wanted.remove("ynpd/server/systemd")
    wanted |= {f"ynpd/server/{name}" for name in files(checkout, "systemd")}
    with zipfile.ZipFile(wheel) as archive:
        held = {item.filename for item in archive.infolist() if not item.is_dir()}
    assert {name for name in held if ".dist-info/" not in name} == wanted | LIBRARIES


@in_ci
@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_a_clean_install_dumps_a_process(request, launch, tmp_path, source):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    scripts = tmp_path / "venv" / "bin"
    run(scripts / "pip", "install", request.getfixturevalue(source), cwd=tmp_path)
    assert "state_dir" in run(scripts / "ynpd", "--help", cwd=tmp_path)

    target = launch("obedient.py")
    command = (scripts / "ynp", "--connect", "embedded", "--json", "dump", str(target.pid))
    (thread,) = json.loads(run(*command, cwd=tmp_path))["threads"]
    root = thread["frames"][-1]
    assert (thread["name"], root["function"]) == ("MainThread", "<module>")
    assert Path(root["file"]).name == "obedient.py"


@in_ci
@as_root
def test_make_install_sets_up_a_service_that_another_user_can_run(checkout, tmp_path):
    before = run("git", "status", "--short", "--ignored", cwd=checkout)
    with tempfile.TemporaryDirectory(dir="/var/cache") as folder:  # the unit hides /tmp
        Path(folder).chmod(0o755)
        make = ("make", "install", f"ROOT={tmp_path}", f"VENV={folder}/venv")
        strict = ("sh", "-c", 'umask 077 && exec "$@"', "sh")
        run(*strict, *make, "AUTO_ATTACH=unit:* user:www-data", cwd=checkout)

        unit = tmp_path / "etc/systemd/system/ynpd.service"
        assert f"\nExecStart={folder}/venv/bin/ynpd " in unit.read_text()
        options = (tmp_path / "etc/ynpd/options").read_text()
        assert "\nauto_attach=unit:*\nauto_attach=user:www-data\n" in options
        program = (tmp_path / "usr/local/bin/ynpd").readlink()
        nobody = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        assert "state_dir" in run(*nobody, "env", program, "--help", cwd="/")

        Path(folder).chmod(0o700)
        again = [program, "install", "--root", tmp_path]
        refused = subprocess.run(again, capture_output=True, text=True)
        assert f"{folder} is closed to other users" in refused.stderr
    assert run("git", "status", "--short", "--ignored", cwd=checkout) == before


def test_make_install_asks_what_to_record_before_it_builds(tmp_path):
    make = ["make", "install", f"ROOT={tmp_path}", f"VENV={tmp_path}/venv"]
    done = subprocess.run(make, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode != 0
    assert "AUTO_ATTACH=none" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_demo_finds_the_hot_spots():
    assert "SequenceMatcher.quick_ratio" in run(sys.executable, "-m", "tests.demo", cwd=ROOT)
