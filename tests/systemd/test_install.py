"""`ynpd install`, under another root, and what systemd's own tools make of its files."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import interpreters
from tests.systemd.unit import UNIT, setting
from tests.ynpd.server.harness import YNPD
from ynpd import main
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.server.runnable import check_runnable
from ynpd.sessions.errors import Refusal

OPTIONS, SERVICE = "etc/ynpd/options", "etc/systemd/system/ynpd.service"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def run_install(root, capsys):
    def run(*arguments, program=YNPD, status=0):
        assert main.run(["install", f"--root={root}", f"--program={program}", *arguments]) == status
        return capsys.readouterr().err

    return run


def systemd(tool, *arguments):
    if not shutil.which(tool):
        interpreters.lacking(tool)
    return subprocess.run([tool, *arguments], capture_output=True, text=True)


def host_settings(path):
    return parse_daemon_options([f"@{path}"])[0].host


def rules(root):
    return [str(rule) for rule in host_settings(root / OPTIONS).auto_attach]


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("folder", ["bin", "100% $odd bin"])
def test_systemd_finds_no_fault_in_the_unit(run_install, root, tmp_path, folder):
    (tmp_path / folder).symlink_to(YNPD.parent)
    run_install("auto_attach=none", program=tmp_path / folder / "ynpd")
    done = systemd("systemd-analyze", "verify", root / SERVICE)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_exposure_is_at_most_3():
    done = systemd("systemd-analyze", "security", "--offline=true", UNIT)
    assert float(re.search(r"exposure level for ynpd.service: ([\d.]+)", done.stdout)[1]) <= 3.0


def test_the_unit_has_three_capabilities_and_no_way_to_more():
    wanted = {"CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH", "CAP_CHECKPOINT_RESTORE"}
    assert set(setting("AmbientCapabilities").split()) == wanted
    assert set(setting("CapabilityBoundingSet").split()) == wanted
    done = systemd("systemd-analyze", "security", "--offline=true", "--json=short", UNIT)
    findings = {finding["name"]: finding["set"] for finding in json.loads(done.stdout)}
    assert findings["NoNewPrivileges="] and findings["User=/DynamicUser="]


def test_sysusers_would_create_the_units_user_and_group(run_install, root):
    run_install("auto_attach=none")
    said = systemd("systemd-sysusers", "--dry-run", f"--root={root}").stderr
    assert f"Creating user '{setting('User')}'" in said
    assert f"Creating group '{setting('Group')}'" in said


def test_the_options_limit_snapshots_and_every_example_in_them_is_valid(run_install, root):
    run_install("auto_attach=none")
    path = root / OPTIONS
    settings = host_settings(path)
    assert (settings.auto_attach, settings.keep_size) == ((), 2 << 30)
    assert settings.keep_age == 30 * 24 * 3600
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text(re.sub(r"(?m)^#(?=\w)", "", path.read_text()))
    assert parse_daemon_options([f"@{path}"])[1].sampling


def test_rules_are_read_back_as_they_were_given(run_install, root):
    odd = ["command:*a, b #c*", 'command:say "hi", x', "command:\\1 'x'"]
    quoted = [f'"{odd[0]}"', f"'{odd[1]}'", odd[2]]
    run_install("Auto-Attach = Unit:shop*", *(f"auto_attach={rule}" for rule in quoted))
    assert rules(root) == ["unit:shop*", *odd]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Choose what the service records"),
        (["auto_attach=everything"], "unit:GLOB"),
        (["auto_attach="], "needs a value"),
        (["auto_attach=command:a\nlisten=all"], "cannot be written"),
        (["auto_attach=all", "listen=all"], "takes only auto_attach"),
        (["auto_attach=all", "--libdir=lib"], "absolute"),
        (["--force"], "--force"),
    ],
)
def test_wrong_usage_writes_nothing(run_install, root, arguments, cause):
    said = run_install(*arguments, status=2)
    assert cause in said
    assert len(said.splitlines()) == 2
    assert not root.exists()


def test_an_upgrade_replaces_the_unit_and_keeps_the_choice(run_install, root):
    run_install("auto_attach=all", program="/old/ynpd")
    run_install(program="/new/ynpd")
    assert "\nExecStart=/new/ynpd " in (root / SERVICE).read_text()
    assert rules(root) == ["all"]
    run_install("auto_attach=user:shop")
    assert rules(root) == ["user:shop"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + b"listen=none\n",
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: b"AUTO_ATTACH = all",
    ],
)
def test_edited_options_are_never_overwritten(run_install, root, edit):
    run_install("auto_attach=all")
    (root / OPTIONS).write_bytes(edit((root / OPTIONS).read_bytes()))
    before = contents(root)
    run_install()
    run_install("auto_attach=all")
    assert "has been edited" in run_install("auto_attach=none", program="/new/ynpd", status=1)
    assert contents(root) == before


def test_a_packager_chooses_where_the_files_go(root):
    packaging = ["--root", root, "--libdir", "/usr/lib", "--program", "/usr/bin/ynpd"]
    subprocess.run([YNPD, "install", *packaging, "auto_attach=none"], check=True, umask=0o077)
    modes = {str(path.relative_to(root)): path.stat().st_mode & 0o777 for path in contents(root)}
    assert modes == {
        OPTIONS: 0o600,
        "usr/lib/systemd/system/ynpd.service": 0o644,
        "usr/lib/sysusers.d/ynpd.conf": 0o644,
    }
    assert (root / "usr/lib/systemd").stat().st_mode & 0o777 == 0o755


def test_a_root_that_cannot_be_written_is_named(run_install, root):
    root.touch()
    assert f"Cannot write {root / OPTIONS}" in run_install("auto_attach=all", status=1)


def test_an_interpreter_that_the_unit_hides_is_refused(root, tmp_path, monkeypatch, capsys):
    (tmp_path / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert main.run(["install", f"--root={root}", "auto_attach=all"]) == 1
    assert f"could not use {tmp_path / 'python'}" in capsys.readouterr().err
    assert not root.exists()


def test_each_folder_that_the_unit_hides_is_known(monkeypatch):
    assert (setting("ProtectHome"), setting("PrivateTmp")) == ("yes", "yes")
    for folder in "/home", "/root", "/run/user", "/tmp", "/var/tmp":
        monkeypatch.setattr(sys, "executable", f"{folder}/python")
        with pytest.raises(Refusal, match=f"hides {folder}"):
            check_runnable(Path("/usr/bin/env"))
