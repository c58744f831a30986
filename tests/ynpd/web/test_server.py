"""The web server, as a client sees it: guards, calls, downloads and a daemon that misbehaves."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import psutil
import pytest

from tests.ynpd.web.calls import WEB, post, reason
from tests.ynpd.web.profiles import SHOP, write
from ynp.v1 import analysis_pb2, process_pb2, session_pb2, view_pb2
from ynpd.cli import application
from ynpd.web import peers


@pytest.fixture
def snapshot(client, add):
    return client.source(add("shop", SHOP))


def test_it_listens_on_loopback_only(ui):
    sockets = psutil.Process(ui.process.pid).net_connections()
    listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", urlsplit(ui.url).port)]


@pytest.mark.parametrize("path", ["", "api.js", "api/overview", "api/daemon/ListSessions"])
def test_everything_needs_the_token(ui, path):
    origin, token, _ = ui.url.rsplit("/", 2)
    method = "POST" if path.startswith("api/") else "GET"
    assert WEB.request(method, ui.url + path, json={}).status_code == 200
    for wrong in "", "/", f"{token[:-1]}/", f"{token}0/", "%ff%C3%A9/":
        response = WEB.request(method, f"{origin}/{wrong}{path}", json={})
        assert (response.status_code, reason(response)) == (403, "Unauthenticated")
        assert token not in response.text


def test_the_url_works_without_its_last_slash(ui):
    assert WEB.get(ui.url[:-1], follow_redirects=True).url == ui.url


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "example.test"}, 403),
        ({"Host": "localhost.example.test"}, 403),
        ({"Host": "example.test", "Origin": "http://example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(ui, headers, status):
    assert WEB.post(f"{ui.url}api/overview", json={}, headers=headers).status_code == status


@pytest.mark.parametrize("path", ["", "missing.js", "api/overview", "../wrong"])
def test_every_response_restricts_the_browser(ui, path):
    headers = WEB.get(ui.url + path).headers
    policy = headers["Content-Security-Policy"]
    for part in "default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for":
        assert part in policy
    assert "unsafe" not in policy
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Referrer-Policy"] == "no-referrer"
    assert "Set-Cookie" not in headers


@pytest.mark.parametrize(
    "path",
    ["../app.py", "%2e%2e/page/api.js", f"/{Path(peers.__file__).parent}/page/api.js", "a%00.js"],
)
def test_only_the_pages_own_files_are_served(ui, path):
    url = urlsplit(ui.url)
    connection = HTTPConnection(url.netloc)  # it sends the path as it is
    connection.request("GET", url.path + path)
    assert connection.getresponse().status == 404
    connection.close()


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("daemon/Nothing", b"{}", "NotFound"),
        ("daemon/WatchSnapshots", b"{}", "NotFound"),
        ("files/ListSessions", b"{}", "NotFound"),
        ("daemon/GetTree", b'{"source": "nothing"}', "NotFound"),
        ("daemon/GetTree", b"", "InvalidArgument"),
        ("daemon/GetTree", b"[]", "InvalidArgument"),
        ("daemon/GetTree", b"\xff", "InvalidArgument"),
        ("daemon/GetTree", b'{"colour": 1}', "InvalidArgument"),
        ("daemon/GetTree", b'{"limit": -1}', "InvalidArgument"),
        ("daemon/GetTree", b'{"limit": 1e999}', "InvalidArgument"),
        ("daemon/GetTree", b'{"selector": 1}', "InvalidArgument"),
        ("daemon/GetTree", b'{"selector": {"start": {"time": "x"}}}', "InvalidArgument"),
        ("daemon/GetTree", b'{"selector": {"filters": [{"patterns": "@x"}]}}', "InvalidArgument"),
        ("filters/save", b'{"name": "a", "patterns": ["\\ud800"]}', "InvalidArgument"),
        ("filters/save", b'{"name": "a", "patterns": [1]}', "InvalidArgument"),
        pytest.param("overview", b"[" * 100_000, "InvalidArgument", id="deep"),
        pytest.param("overview", b" " * (2**20 + 1), "LimitExceeded", id="large"),
    ],
)
def test_a_bad_request_gets_cause_and_remedy(ui, path, body, expected):
    assert reason(WEB.post(f"{ui.url}api/{path}", content=body)) == expected


def test_a_call_gives_the_daemons_reply_with_the_users_sets_expanded(ui, snapshot):
    def grid(**selector):
        response = post(ui, "daemon/GetGrid", source=snapshot.id, selector=selector)
        return view_pb2.GetGridResponse.FromString(response.content)

    post(ui, "filters/save", name="Mine", patterns=["lib", "db"])
    post(ui, "filters/save", name="empty", patterns=[])
    sets = post(ui, "filters/switch", names=["mine"], on=True).json()["sets"]
    assert [each["name"] for each in sets if each["on"]] == ["mine"]

    assert grid() == grid(filters=[{"patterns": "@empty"}]) == snapshot.grid()
    collapsed = snapshot.grid(filters=[("exclude", "lib,db")])
    assert grid(filters=[{"patterns": "@mine"}]) == collapsed != grid()


def test_the_page_downloads_an_export_and_explains_failures(ui, page, snapshot, tmp_path):
    page.goto(f"{ui.url}api.js")
    download = """async ([source, format]) => {
        const api = await import("./api.js");
        return api.download("daemon", source, {}, format).catch((e) => [e.reason, e.lost]);
    }"""
    with page.expect_download() as saved:
        page.evaluate(download, [snapshot.id, "collapsed"])
    snapshot.export(tmp_path / "expected", "collapsed")
    assert saved.value.path().read_bytes() == (tmp_path / "expected").read_bytes()
    assert saved.value.suggested_filename.endswith(".collapsed")
    assert page.evaluate(download, [snapshot.id, "x"]) == ["InvalidArgument", False]


def test_a_file_is_shown_beside_the_daemon_and_compared_with_its_sources(
    start_ui, client, add, tmp_path
):
    old, new = client.source(add("old", SHOP[:2])), client.source(add("new", SHOP))
    path = write(tmp_path / "\udcff.ynp", SHOP[:2])
    ui = start_ui(path, path, address=client.address)
    overview = post(ui, "overview").json()
    (named,) = overview["files"]
    assert (overview["address"], named["name"]) == (client.address, path.name)
    reply = post(ui, "files/GetGrid", source=(file := named["source"]))
    assert view_pb2.GetGridResponse.FromString(reply.content) == old.grid()

    for place, sources, expected in (
        ("daemon", (file, new.id), new.diff(old)),
        ("files", (new.id, file), old.diff(new)),
    ):
        reply = post(ui, f"{place}/GetDiff", old_source=sources[0], new_source=sources[1])
        assert analysis_pb2.GetDiffResponse.FromString(reply.content) == expected
    assert reason(post(ui, "files/GetDiff", old_source="gone", new_source=file)) == "NotFound"
    assert not list(ui.home.glob("ynp-*/download.ynp"))


@pytest.fixture
def refused(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))

    def run(*arguments, status=1):
        words = ["ui", "--no-browser", "--connect", "embedded", *map(str, arguments)]
        assert application.run(words) == status
        output, errors = capsys.readouterr()
        assert (output, len(errors.splitlines())) == ("", 2)
        return errors

    return run


def test_a_pipe_is_refused_because_it_can_be_read_only_once(refused, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "is a pipe" in refused(tmp_path / "pipe", status=2)


def test_it_says_why_it_cannot_start(refused, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "it is taken" in refused("--port", taken.getsockname()[1])
    assert "not a port" in refused("--port", 65536, status=2)
    assert "No daemon listens" in refused("--connect", f"unix:{tmp_path}/none")
    assert "x.ynp" in refused(tmp_path / "x.ynp")
    (tmp_path / "x.ynp").write_text("no snapshot")
    assert "x.ynp" in refused(tmp_path / "x.ynp")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_embedded_daemon_loses_no_profile_at_exit(start_ui, launch, number):
    ui = start_ui()
    folder = ui.home / ".ynp/snapshots"
    assert post(ui, "overview").json()["folder"] == str(folder)

    def record():
        reply = post(ui, "daemon/Attach", pid=launch("spikes.py").pid, options=["sampling"])
        source = session_pb2.AttachResponse.FromString(reply.content).session.id
        grid = view_pb2.GetGridResponse()
        while not grid.rows:
            selector = {"data": "RECORDING_SAMPLING"}
            if (reply := post(ui, "daemon/GetGrid", source=source, selector=selector)).is_success:
                grid.ParseFromString(reply.content)
        return source

    assert post(ui, "daemon/Detach", session_id=record()).is_success
    (earlier,) = folder.glob("*.ynp")
    record()
    ui.process.send_signal(number)
    assert ui.process.wait() == 0
    (saved,) = set(folder.glob("*.ynp")) - {earlier}
    assert ui.process.stderr.read().splitlines()[1:] == [f"Saved {saved}."]
    assert earlier.exists() and not list(ui.home.glob("ynp-*"))


def test_the_browsers_command_line_holds_no_token(start_ui, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as told:
        told.bind("")  # the kernel chooses a name
        script = tmp_path / "browser"
        script.write_text(
            f"#!{sys.executable}\nimport socket, sys\n"
            "told = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)\n"
            f"told.sendto(sys.argv[1].encode(), {told.getsockname()!r})"
        )
        script.chmod(0o700)
        ui = start_ui("--json", browser=True, env={"BROWSER": str(script)})
        opened = told.recv(1000).decode()
    url = json.loads(ui.url)["url"]
    assert urlsplit(url).path.strip("/") not in opened
    assert WEB.get(opened, follow_redirects=True).url == url


def test_another_users_connection_is_not_ours(monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as connection,
    ):
        ends = connection.getsockname(), server.getsockname()
        assert peers.is_own(*ends)
        monkeypatch.setattr("os.geteuid", lambda: 54321)
        assert not peers.is_own(*ends)


def test_a_slow_call_blocks_nothing_and_ends_with_its_request_or_the_command(start_ui):
    begun, ended = threading.Semaphore(0), threading.Semaphore(0)

    def never(request, context):
        context.add_callback((cancelled := threading.Event()).set)
        begun.release()
        cancelled.wait()
        ended.release()

    def processes(request, context):
        return process_pb2.ListProcessesResponse().SerializeToString()

    handlers = {"GetTree": never, "ListProcesses": processes}
    handlers = {name: grpc.unary_unary_rpc_method_handler(each) for name, each in handlers.items()}
    service = grpc.method_handlers_generic_handler("ynp.v1.ProfilerService", handlers)
    with tempfile.TemporaryDirectory() as folder:
        server = grpc.server(ThreadPoolExecutor(20), [service])
        server.add_insecure_port(address := f"unix:{folder}/socket")
        server.start()
        try:
            ui = start_ui(address=address)
            url = urlsplit(ui.url)
            waiting = [HTTPConnection(url.netloc) for _ in range(12)]
            for connection in waiting:
                connection.request("POST", f"{url.path}api/daemon/GetTree", "{}")
                assert begun.acquire(timeout=20)
            assert post(ui, "daemon/ListProcesses").is_success
            for connection in waiting[1:]:
                connection.close()
                assert ended.acquire(timeout=20)
            ui.process.terminate()
            assert (ui.process.wait(20), ui.process.stderr.read()) == (0, "")
            assert ended.acquire(timeout=20)
            waiting[0].close()
        finally:
            server.stop(None)


def test_the_web_server_is_loaded_only_when_the_command_runs():
    code = "import sys, ynpd.cli.commands.ui, ynp.filter_sets; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ynpd.web", "starlette", "uvicorn", "tomlkit"} & set(loaded)
