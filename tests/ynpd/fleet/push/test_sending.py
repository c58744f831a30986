"""The queue on disk, and what is done about each answer of a server."""

import errno
import logging
import os
import ssl
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

from tests.waiting import until
from tests.ynpd.fleet.push_servers import HANG, TRICKLE, Server
from tests.ynpd.server.pki import Issued
from ynpd.fleet.push import endpoint, sender
from ynpd.fleet.push.access import trusting
from ynpd.fleet.push.dialects import Otlp, Pyroscope
from ynpd.fleet.push.spool import Push, Spool

OK = 200, {}, b""
PARTIAL = profiles_service_pb2.ExportProfilesServiceResponse(
    partial_success={"rejected_profiles": 1, "error_message": "too old"}
).SerializeToString()


def opened(folder, limit_bytes=1 << 20):
    reasons = []
    spool = Spool(folder, limit_bytes, lambda reason, _: reasons.append(reason))
    spool.open()
    return spool, reasons


def emptied(spool):
    while oldest := spool.oldest():
        spool.remove(oldest[0])
        yield oldest[1]


def test_a_full_queue_drops_the_oldest_also_under_a_lower_limit(tmp_path):
    pushes = [Push(f"n={n}", b"\n \0" * 2000) for n in range(12)]
    spool, reasons = opened(tmp_path, 40 << 10)
    for push in *pushes, Push("", bytes(40 << 10)):
        spool.put(push)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= spool.size_bytes
    assert (reasons, spool.size_bytes) == (["queue_full"] * 7 + ["too_large"], 40 << 10)
    spool, reasons = opened(tmp_path, 24 << 10)
    spool.put(pushes[0])
    assert (list(emptied(spool)), reasons) == ([*pushes[-2:], pushes[0]], ["queue_full"] * 3)
    assert (spool.size_bytes, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize(
    ("outcome", "lost"), [(Spool.remove, []), (Spool.put_back, ["queue_full"])]
)
def test_a_push_that_makes_room_on_its_way_is_lost_only_if_it_fails(outcome, lost, tmp_path):
    spool, reasons = opened(tmp_path, 4096)
    spool.put(Push("", b"first"))
    number, _ = spool.oldest()
    spool.put(Push("", b"second"))
    outcome(spool, number)
    assert (list(emptied(spool)), reasons) == ([Push("", b"second")], lost)


def test_damage_costs_only_its_own_push(tmp_path):
    spool, _ = opened(tmp_path)
    for number in range(3):
        spool.put(Push("", b"body %d" % number))
    os.truncate(tmp_path / "0000000000000001.v1", 12)
    (tmp_path / "0000000000000004.v1").touch()
    (tmp_path / "0000000000000005.v2").write_text("of a later release")
    (tmp_path / ".ynpd-partial-x").write_text("of a killed daemon")
    spool, reasons = opened(tmp_path)
    (tmp_path / "0000000000000002.v1").unlink()
    assert (list(emptied(spool)), reasons) == ([Push("", b"body 2")], ["damaged"] * 3)
    assert [path.suffix for path in tmp_path.iterdir()] == [".v2"]


def test_a_queue_that_cannot_be_written_counts_and_recovers(tmp_path):
    spool, reasons = opened(tmp_path / "queue")
    (tmp_path / "queue").rmdir()
    (tmp_path / "queue").touch()
    spool.put(Push("", b"lost"))
    (tmp_path / "queue").unlink()
    spool.put(Push("", b"kept"))
    assert (list(emptied(spool)), reasons) == ([Push("", b"kept")], ["disk_error"])


def test_pauses_double_up_to_a_limit_and_heed_the_server():
    for failures, longest in (1, 1), (2, 2), (6, 32), (7, 60), (10**6, 60):
        assert longest / 2 <= sender.pause_after(failures, 0) <= longest
    assert 120 < sender.pause_after(1, 120) <= 121
    assert sender.pause_after(1, float("inf")) <= 901


@pytest.fixture
def deliver(tmp_path, monkeypatch):
    """Send two pushes, with no pauses. Return the figures, and what the pauses would depend on."""
    pauses = []
    monkeypatch.setattr(sender, "pause_after", lambda *asked: pauses.append(asked) or 0)

    def run(dialect, server, until=None, headers_file=None, ca=None):
        target = endpoint.Endpoint(dialect, server.url, headers_file, trusting(ca))
        sending = sender.Sender(target, tmp_path / "queue", 1 << 20)
        sending.spool.open()
        for body in (b"first", b"second")[len(sending.spool) :]:
            sending.put(Push("", body))
        sending.start()
        (until or (lambda: server.until(lambda: b"second" in server.tries)))()
        sending.finish()
        sending.wait(60)
        figures = {each.labels.get("reason", each.name): each.value for each in sending.figures()}
        return figures, pauses

    return run


@pytest.mark.parametrize(
    ("dialect", "script", "tries", "rejected", "words"),
    [
        (Otlp(), [(code, {}, b"") for code in (429, 502, 503, 504) * 2], 9, 0, "works again"),
        (Otlp(), [(code, {}, b"") for code in (401, 403, 404, 522) * 2], 9, 0, "works again"),
        (Otlp(), [(400, {}, b"")], 1, 1, "HTTP 400"),
        (Otlp(), [(500, {}, b"")], 1, 1, "HTTP 500"),
        (Otlp(), [(200, {}, PARTIAL)], 1, 1, "too old"),
        (Otlp(), [(200, {}, b"<html>Log in</html>")], 1, 1, "not OTLP"),
        (Pyroscope(), [(500, {}, b"")] * 4, 5, 0, "works again"),
        (Pyroscope(), [(500, {}, b"")] * 5, 5, 1, "dropped a push"),
        (Pyroscope(), [(422, {}, b"a\n\x1b[2Jb" + bytes(1 << 20))], 1, 1, "HTTP 422 a [2Jb"),
        (Pyroscope(), [(401, {}, b"no token hush")] * 6, 7, 0, "no token ***"),
        (Pyroscope(), [(307, {"Location": "/elsewhere"}, b"")], 2, 0, "no redirect"),
    ],
)
def test_answers(deliver, dialect, script, tries, rejected, words, caplog, tmp_path):
    caplog.set_level(logging.INFO)
    (tmp_path / "headers").write_text("Authorization: Bearer hush")
    with Server(OK).serve() as server:
        server.script.extend(script)
        figures, pauses = deliver(dialect, server, headers_file=tmp_path / "headers")
    assert server.tries == [b"first"] * tries + [b"second"]
    assert pauses == [(failures, 0) for failures in range(1, tries)]
    assert (figures["rejected"], figures["push_sent"]) == (rejected, 2 - rejected)
    assert (figures["push_failures"], figures["push_queue_bytes"]) == (len(script), 0)
    assert words in caplog.text
    assert caplog.text.count("will try again") == (tries > 1)


def test_a_password_that_the_server_repeats_is_not_logged(deliver, caplog):
    with Server((400, {}, b"bWU6aHVzaA== is me:hush")).serve() as server:
        server.url = server.url.replace("//", "//me:hush@")
        deliver(Otlp(), server)
    assert "HTTP 400 *** is me:***" in caplog.text


def test_a_refused_token_is_ridden_out_until_its_file_is_right(deliver, tmp_path, caplog):
    headers = tmp_path / "headers"
    headers.write_text("Authorization: Bearer stale")

    def rotate():
        (tmp_path / "next").write_text("Bearer fresh")
        (tmp_path / "next").replace(headers)
        until(lambda: f"last good headers: {headers}, line 1" in caplog.text)
        headers.write_text("Authorization: Bearer fresh")
        server.reply = OK
        server.until(lambda: b"second" in server.tries)

    with Server((401, {}, b"")).serve() as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sender, "_QUIET_SECONDS", 0)
        figures, _ = deliver(Otlp(), server, rotate, headers)
    assert (figures["push_sent"], figures["rejected"]) == (2, 0)
    assert "fresh" not in caplog.text


def test_headers_from_a_pipe_serve_every_push(deliver, caplog):
    reading, writing = os.pipe()
    os.write(writing, b"Authorization: Bearer hush")
    os.close(writing)
    with os.fdopen(reading), Server((400, {}, b"got hush")).serve() as server:
        deliver(Otlp(), server, headers_file=Path(f"/dev/fd/{reading}"))
    assert "got ***" in caplog.text


def test_a_lack_of_descriptors_costs_no_push(deliver, monkeypatch, caplog):
    read, lacks = Path.read_bytes, [OSError(errno.EMFILE, "Too many open files")] * 3

    def scarce(path):
        if lacks and path.suffix == ".v1":
            raise lacks.pop()
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", scarce)
    monkeypatch.setattr(sender, "FIRST_PAUSE_SECONDS", 0)
    with Server(OK).serve() as server:
        figures, _ = deliver(Otlp(), server)
    assert (server.tries, figures["damaged"]) == ([b"first", b"second"], 0)
    assert caplog.text.count("Too many open files") == 1


def test_retry_after_is_seconds_or_a_date(deliver):
    asked = ["7", formatdate(time.time() + 1000, usegmt=True), "soon", "-1"]
    with Server(OK).serve() as server:
        server.script.extend((429, {"Retry-After": each}, b"") for each in asked)
        _, pauses = deliver(Otlp(), server)
    assert [seconds for _, seconds in pauses] == [7, pytest.approx(1000, abs=100), 0, 0]


@pytest.mark.parametrize("reply", [HANG, TRICKLE])
def test_a_slow_server_meets_a_deadline(deliver, reply, monkeypatch, caplog):
    monkeypatch.setattr(endpoint, "DEADLINE_SECONDS", 0.2)
    with Server(reply).serve() as server:
        figures, _ = deliver(Otlp(), server, lambda: server.until(lambda: server.tries[1:]))
    assert figures["push_queue_length"] == 2
    assert "no answer in" in caplog.text


def test_https_needs_a_trusted_certificate(deliver, tmp_path, caplog):
    issued = Issued("localhost", hosts=["localhost"])
    (tmp_path / "ca").write_bytes(b"\xef\xbb\xbf" + issued.pem.replace(b"\n", b"\r\n"))
    (tmp_path / "server").write_bytes(issued.pem + issued.key_pem())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server")
    with Server(OK, tls).serve() as server:
        deliver(Otlp(), server, until=lambda: None)
        assert not server.tries
        assert "CERTIFICATE_VERIFY_FAILED" in caplog.text
        assert deliver(Otlp(), server, ca=tmp_path / "ca")[0]["push_sent"] == 2
