"""Options files, as the daemon and the client read them, and `ynpd --check`."""

import os
from pathlib import Path

import pytest

import ynp
from tests.ynpd.server.harness import check, failed_check, failed_start
from ynpd.cli.parameters import session_options
from ynpd.server.options import OptionError
from ynpd.server.options.parsing import parse_daemon_options

CLEAN = "port=7-9\nsampling\napp_name=café\nauto_attach=unit:a\nauto_attach=user:b\n"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(state, monkeypatch):
    monkeypatch.chdir(state)
    monkeypatch.delenv("RUNTIME_DIRECTORY", raising=False)


def write(name, content):
    path = Path(name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def cause(*arguments):
    with pytest.raises(OptionError) as caught:
        parse_daemon_options(arguments)
    return caught.value.cause


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("\n", "  \n\n\t").replace("=", "\t= "),
        CLEAN.replace("\n", ", "),
        "# it's ${UNSET}\n" + CLEAN.replace("\n", " # port=1, dir=x\n"),
        CLEAN.replace("auto_attach=unit", "Auto-Attach=UNIT").replace("sampling", "--SAMPLING"),
    ],
)
def test_a_file_counts_as_its_arguments_however_it_was_saved(saved):
    write("options", saved)
    assert parse_daemon_options(["@options"]) == parse_daemon_options(CLEAN.split())


def test_a_file_counts_in_its_place_and_paths_start_beside_it():
    write("etc/outer", "max_sessions=2\n@more/inner\nmax_rate=3\ndir=../snapshots")
    write("etc/more/inner", "max_rate=4,max_sessions=4,keep_age=4d,triggers=t.txt")
    arguments = ["max_sessions=1,OptionsFile=etc/outer,keep_age=5s,logdir=log"]
    daemon, session = parse_daemon_options(arguments)
    host = daemon.host
    assert (host.max_sessions, host.max_rate, host.keep_age) == (4, 3, 5)
    assert (host.dir.resolve(), host.logdir) == (Path.cwd() / "snapshots", Path.cwd() / "log")
    assert session.triggers.name == f"{Path.cwd()}/etc/more/t.txt"


def test_a_relative_path_in_a_deleted_working_directory(state, monkeypatch):
    (state / "gone").mkdir()
    monkeypatch.chdir(state / "gone")
    (state / "gone").rmdir()
    for argument in "dir=here", "@options":
        assert "working directory, which has been deleted" in cause(argument)


def test_paths_from_a_pipe_start_at_the_working_directory():
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "w") as pipe:
        pipe.write("dir=here")
        pipe.close()
        assert parse_daemon_options([f"@/dev/fd/{reader}"])[0].host.dir == Path.cwd() / "here"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"port=x", "'x' is not a valid port"),
        (b"prot=1", "no option 'prot'"),
        (b"dir=${YNP_UNSET}", "not set"),
        (b'dir="a', "quote"),
        (b"dir= # none", "needs a value"),
        (b"dir=/data sampling", "sampling follows a space"),
        (b"app_name=a broker_token=b", "broker_token follows a space"),
        (b"sampling children", "neither = nor a comma"),
        (b"ssl_certificate=a", "without ssl_certificate_key"),
        (b"@missing", "missing: No such file"),
        (b"@.", "Is a directory"),
        (b"@options", "includes itself"),
        (b"app_name=caf\xe9", "not UTF-8"),
        (b"d\0i\0r\0", "NUL"),
    ],
)
def test_a_mistake_names_the_file_the_line_and_the_cause(line, message):
    path = write("options", b"\xef\xbb\xbf# note\r\n\r\n" + line + b"\r\nsampling\r\n")
    said = cause("@options")
    assert said.startswith(f"{path}, line 3: ")
    assert message in said


def test_a_conflict_names_both_places():
    one, other = write("one", "disable_alloc\n@other"), write("other", "\n\nalloc_each=5")
    expected = f"{other}, line 3: alloc_each conflicts with disable_alloc ({one}, line 1)."
    assert cause("@one") == expected


def test_a_circle_is_found_through_other_files_and_links():
    first, second = write("first", "@second"), write("second", "\n@link")
    Path("link").symlink_to("first")
    said = cause("@first")
    assert said.startswith(f"{second}, line 2: ")
    assert said.endswith(f"includes itself: {first} > {second} > {first}.")
    write("second", "sampling")
    assert parse_daemon_options(["@first,@link"])[1].sampling  # twice is no circle


def test_limits():
    for depth in range(8):
        write(f"deep{depth}", f"@deep{depth + 1}")
    write("deep8", "sampling")
    assert parse_daemon_options(["@deep1"])[1].sampling
    assert "nested more than 8 deep" in cause("@deep0")
    write("wide", "@deep7\n" * 32)
    assert "More than 64 options files" in cause("@wide")
    write("long", "sampling\n" * 10_001)
    assert "line 10001: There are more than 10000 options" in cause("@long")
    write("large", "#" * 256 * 1024 + "\n")
    assert "larger than 256 KiB" in cause("@large")


def test_the_client_sends_items_and_content():
    write("etc/options", "triggers=gone.txt\nSamplingSettingsPath = s.txt\ntriggers=t.txt,sampling")
    settings, triggers = write("etc/s.txt", "\ufefftime=cpu\r\n"), write("etc/t.txt", "")
    assert session_options(["@etc/options"]) == (
        [f"triggers={triggers}", f"sampling_settings_path={settings}", "sampling"],
        {"triggers": "", "sampling_settings_path": "time=cpu\n"},
    )
    write("etc/s.txt", "time=never")
    with pytest.raises(ynp.InvalidArgument, match=r"s\.txt, line 1"):
        session_options(["@etc/options"])
    settings.unlink()
    with pytest.raises(ynp.InvalidArgument, match=r"options, line 2: Cannot read .*s\.txt"):
        session_options(["@etc/options"])


def test_check_passes_and_leaves_nothing_behind():
    write("options", "dir=a/{app_name}/b\ntmpdir=tmp\nauto_attach=user:no-such-user-here")
    status, output, errors = check("state_dir=state", "@options")
    assert (status, output) == (0, "The options are valid.\n")
    assert "'no-such-user-here', who does not exist" in errors
    assert [path.name for path in Path().iterdir()] == ["options"]


@pytest.mark.parametrize(
    ("option", "name", "content", "status", "message"),
    [
        ("@file", "file", "\nport=x", 2, "file, line 2"),
        ("sampling", "state/triggers.txt", "\nnonsense", 2, "triggers.txt, line 2"),
        ("triggers=missing", "file", "", 2, "No such file"),
        ("sampling", "state/sampling.txt", "\ntime=x", 2, "sampling.txt, line 2"),
        ("max_rate=500", "state/sampling.txt", "sampling_period_ms=1", 2, "max_rate is 500"),
        ("logdir=file/log", "file", "", 1, "file is not a folder"),
        ("socket=file", "file", "", 1, "not a socket"),
        ("socket=" + "s" * 100, "file", "", 1, "longer than"),
        ("ssl_certificate=file,ssl_certificate_key=file", "file", "nonsense", 1, "/file"),
    ],
)
def test_check_fails(option, name, content, status, message):
    write(name, content)
    assert message in failed_check("state", option, status=status)


@pytest.mark.parametrize("line", ["@café", "socket=café"])
def test_a_path_that_the_locale_cannot_spell(line, monkeypatch):
    write("options", line)
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    said = failed_start("state", "@options", "--check", status=2)
    assert said.endswith("Use a UTF-8 locale.\n")


def test_the_daemon_does_not_start_with_settings_that_would_fail_every_session():
    write("state/sampling.txt", "time=x")
    assert "sampling.txt, line 1" in failed_start("state", "listen=none", status=2)


def test_the_daemon_takes_its_options_from_a_file(start_daemon, state):
    write("etc/options", "\ufeffSocket = s.sock\r\ntmpdir = tmp\r\n")
    daemon = start_daemon("@etc/options")
    assert daemon.socket == state / "etc/s.sock"
    assert not daemon.sessions()
    assert (state / "etc/tmp").is_dir()
