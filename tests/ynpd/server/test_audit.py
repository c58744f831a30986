"""The audit log: what it says, what it never says, and how large it gets."""

import json
import stat

from tests.waiting import until
from tests.ynpd.server.harness import audited, over_tcp, refusal, stop, token
from ynp.v1 import session_pb2, trigger_pb2
from ynpd.server import audit, roles
from ynpd.server.audit import AuditLog
from ynpd.server.gate import Call

VIEWER = roles.Caller("viewer.token", roles.Role.VIEWER)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def control(request=None):
    return Call("/a/Attach", "unix", roles.SOCKET, True, request, outcome="ok")


def test_it_says_who_did_what_and_no_log_holds_a_secret(start_daemon, launch):
    daemon = start_daemon("listen=localhost", "port=0")
    secrets = [token(daemon, "operator"), token(daemon, "viewer"), "not-the-token", "hunter2"]
    operator, viewer, stranger = (over_tcp(daemon, secret) for secret in secrets[:3])
    pid = launch("obedient.py").pid

    session = operator.attach(pid, "app_name=shop")
    daemon.until_sampled(daemon.start(session))
    snapshot = operator.capture(session)
    viewer.grid(snapshot.id)
    viewer.download(snapshot.id)
    refusal("FORBIDDEN", viewer.detach, session)
    refusal("UNAUTHENTICATED", stranger.sessions)
    refusal("NOT_FOUND", operator.capture, session_pb2.Session(id="." * 190 + secrets[0]))
    refusal("INVALID_ARGUMENT", operator.attach, pid, "Broker-Token = hunter2")
    daemon.detach(session, discard=True)
    for remote in operator, viewer, stranger:
        remote.channel.close()
    said = daemon.said + stop(daemon)

    entries = audited(daemon)
    assert sorted((each["call"], each["caller"], each["outcome"]) for each in entries) == [
        ("Attach", "operator.token", "invalid_argument"),
        ("Attach", "operator.token", "ok"),
        ("Capture", "operator.token", "not_found"),
        ("Capture", "operator.token", "ok"),
        ("Detach", "socket", "ok"),
        ("Detach", "viewer.token", "forbidden"),
        ("DownloadSnapshot", "viewer.token", "ok"),
        ("ListSessions", "unknown", "unauthenticated"),
        ("StartRecording", "socket", "ok"),
    ]
    attach, _, capture, *_, detach = entries
    assert attach["peer"].startswith("127.0.0.1:")
    assert attach["request"] == {"pid": pid, "options": ["app_name=shop"]}
    assert attach["session"] == {"id": session.id, "pid": pid, "app_name": "shop"}
    assert capture["snapshot"] == {"id": snapshot.id, "name": snapshot.name}
    assert detach["request"] == {"session_id": session.id, "discard": True}
    assert stat.S_IMODE((daemon.state / "audit.log").stat().st_mode) == 0o600

    logs = list(daemon.state.rglob("*.log"))
    assert len(logs) == 2  # the audit log and the session's
    for text in said, *(path.read_text() for path in logs):
        assert not [secret for secret in secrets if secret[:10] in text]


def test_text_stays_text_and_lines_stay_short(tmp_path):
    log = AuditLog(tmp_path / "log", str)
    odd = 'a\n{"caller": "x"}\x1b[2J\x7f\x9b\u2028\u202e'
    log.record(control(session_pb2.AttachRequest(options=[odd] + ["x" * 9000] * 99)))
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert line.isascii() and line.isprintable() and len(line) < 8000
    assert json.loads(line)["request"]["options"][0] == odd


def test_a_url_that_may_hold_a_password_is_left_out(tmp_path):
    request = session_pb2.AttachRequest(options=["OTLP_URL=http://me:hunter2@127.0.0.1"])
    AuditLog(tmp_path / "log", str).record(control(request))
    assert lines(tmp_path / "log")[0]["request"] == {"options": ["OTLP_URL=<secret>"]}


def test_files_are_named_and_not_copied(tmp_path):
    log = AuditLog(tmp_path / "log", str)
    log.record(control(session_pb2.AttachRequest(files={"triggers": "content"})))
    log.record(control(trigger_pb2.SetTriggersRequest(text="content", name="mine.txt")))
    requests = [line["request"] for line in lines(tmp_path / "log")]
    assert requests == [{"files": ["triggers"]}, {"name": "mine.txt"}]


def test_a_value_that_json_cannot_hold_hides_nothing(tmp_path):
    request = session_pb2.AttachRequest(pid=7, wait={"seconds": 2**62})
    AuditLog(tmp_path / "log", str).record(control(request))
    assert lines(tmp_path / "log")[0]["request"] == {"pid": 7, "wait": "<invalid>"}


def test_it_rotates_and_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "_FILE_BYTES", 1000)
    log = AuditLog(tmp_path / "log", str)
    for pid in range(1, 201):
        log.record(control(session_pb2.AttachRequest(pid=pid)))
    paths = sorted(tmp_path.iterdir(), reverse=True)
    assert [path.name for path in paths] == ["log.4", "log.3", "log.2", "log.1", "log"]
    assert max(path.stat().st_size for path in paths) <= 1000
    pids = [line["request"]["pid"] for path in paths for line in lines(path)]
    assert pids == list(range(pids[0], 201))


def test_strangers_and_viewers_are_rationed_and_counted(tmp_path):
    log = AuditLog(tmp_path / "log", str)
    for _ in range(150):
        log.record(Call("/a/Dump", "peer", outcome="unauthenticated"))
        log.record(Call("/a/Export", "peer", VIEWER, True, outcome="ok"))
        log.record(control())
    log.end_period()
    written = lines(tmp_path / "log")
    callers = [line["caller"] for line in written if "call" in line]
    assert [callers.count(name) for name in ("unknown", "viewer.token", "socket")] == [20, 100, 150]
    assert [(line["caller"], line["omitted"]) for line in written[-2:]] == [
        ("unknown", 130),
        ("viewer.token", 50),
    ]


def test_a_period_ends_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "_PERIOD_SECONDS", 0.01)
    monkeypatch.setattr(audit, "_REFUSALS_PER_PERIOD", 0)
    AuditLog(tmp_path / "log", str).record(Call("/a/Dump", "peer"))
    until((tmp_path / "log").exists)
    assert until(lambda: lines(tmp_path / "log"))[0]["omitted"] == 1


def test_a_line_that_cannot_be_written_goes_to_the_daemons_log(tmp_path, caplog):
    AuditLog(tmp_path / "missing" / "log", str).record(control())
    assert '"call": "Attach"' in caplog.text
