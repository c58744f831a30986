"""Loopback stand-ins for Pyroscope and an OTLP collector, which check what those check.

Pyroscope's rules are from its ingest handler, `labelset` and `validation` packages. OTLP's are from
the comments in profiles.proto.
"""

import gzip
import re
import threading
from collections import Counter, deque
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

HANG, TRICKLE = "hang", "trickle"

# Of pprof's profile.proto: a number, and a kind for all but int64. A star is for repeated.
_PPROF = {
    "ValueType": "type=1 unit=2",
    "Sample": "*location_id=1 *value=2",
    "Line": "function_id=1 line=2",
    "Location": "id=1 *line=4:Line",
    "Function": "id=1 name=2 filename=4",
    "Profile": "*sample_type=1:ValueType *sample=2:Sample *location=4:Location"
    " *function=5:Function *string_table=6:string time_nanos=9 duration_nanos=10",
}


def _pprof_class():
    file, kinds = descriptor_pb2.FileDescriptorProto(name="p"), descriptor_pb2.FieldDescriptorProto
    for message, fields in _PPROF.items():
        described = file.message_type.add(name=message)
        for star, name, number, kind in re.findall(r"(\*?)(\w+)=(\d+):?(\w*)", fields):
            label = kinds.LABEL_REPEATED if star else kinds.LABEL_OPTIONAL
            field = described.field.add(name=name, number=int(number), label=label)
            if kind in _PPROF:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = kinds.TYPE_STRING if kind else kinds.TYPE_INT64
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Profile"))


_Pprof = _pprof_class()


@dataclass
class Pushed:
    labels: dict
    clock: str
    start_ns: int
    end_ns: int
    stacks: Counter  # nanoseconds, by function names from the root
    body: bytes = b""
    headers: Message | None = None

    def spent_in(self, name):
        return sum(ns for stack, ns in self.stacks.items() if name in stack)


def read_pyroscope(query, body):
    query = dict(parse_qsl(query, strict_parsing=True))
    assert query["format"] == "pprof"
    assert int(query["from"]) < int(query["until"])
    service, listed = re.fullmatch(r"([\w./-]+)\{([^}]*)\}", query["name"], re.ASCII).groups()
    pairs = [("service_name", service), *(each.split("=", 1) for each in listed.split(","))]
    assert len(dict(pairs)) == len(pairs) <= 30
    for name, value in pairs:
        assert re.fullmatch(r"[\w.]+", name, re.ASCII)
        assert len(value.encode()) <= 2048
    data = gzip.decompress(body)
    profile = _Pprof.FromString(data)
    assert len(data) <= 4 << 20
    assert len(profile.sample) <= 16_000
    text = profile.string_table
    assert text[0] == ""
    assert all(each.id for each in (*profile.function, *profile.location))
    counted, timed = [(text[each.type], text[each.unit]) for each in profile.sample_type]
    assert (counted, timed[1]) == (("samples", "count"), "nanoseconds")
    names = {each.id: text[each.name] for each in profile.function}
    places = {each.id: names[each.line[0].function_id] for each in profile.location}
    stacks = Counter()
    for sample in profile.sample:
        stacks[tuple(places[each] for each in sample.location_id)[::-1]] += sample.value[1]
    start_ns = profile.time_nanos
    return Pushed(dict(pairs), timed[0], start_ns, start_ns + profile.duration_nanos, stacks)


def read_otlp(query, body):
    assert not query
    data = gzip.decompress(body)
    assert len(data) <= 4 << 20
    request = profiles_service_pb2.ExportProfilesServiceRequest.FromString(data)
    tables, text = request.dictionary, request.dictionary.string_table
    for field in tables.DESCRIPTOR.fields:
        table = getattr(tables, field.name)
        entries = [each if isinstance(each, str) else each.SerializeToString() for each in table]
        assert not entries[0]
        assert len(set(entries)) == len(entries)
    (resource,) = request.resource_profiles
    (profile,) = resource.scope_profiles[0].profiles
    assert text[profile.sample_type.unit_strindex] == "nanoseconds"
    assert len(profile.profile_id) == 16
    places = [
        text[tables.function_table[each.lines[0].function_index].name_strindex]
        for each in tables.location_table[1:]
    ]
    stacks = Counter()
    for sample in profile.samples:
        path = tables.stack_table[sample.stack_index].location_indices
        assert min(path) > 0
        (value,) = sample.values
        stacks[tuple(places[each - 1] for each in path)[::-1]] += value
    labels = {each.key: each.value.string_value for each in resource.resource.attributes}
    start_ns, clock = profile.time_unix_nano, text[profile.sample_type.type_strindex]
    return Pushed(labels, clock, start_ns, start_ns + profile.duration_nano, stacks)


READERS = {"/ingest": read_pyroscope, "/v1development/profiles": read_otlp}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with server.changed:
            server.tries.append(body)
            reply = server.script.popleft() if server.script else server.reply
            if not reply:
                reply = self._take(url, body)
            server.changed.notify_all()
        if reply in (HANG, TRICKLE):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX: " * (reply == TRICKLE))
            while not server.closed.wait(0.05):
                self.wfile.write(b"x" * (reply == TRICKLE))
            return
        status, headers, content = reply
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _take(self, url, body):
        try:
            if url.path != "/ingest":
                assert self.headers["Content-Type"] == "application/x-protobuf"
                assert self.headers.get_all("OTLP-Profiles-Development-Version") == ["1"]
            assert self.headers["Content-Encoding"] == (None if url.path == "/ingest" else "gzip")
            pushed = READERS[url.path](url.query, body)
        except Exception as fault:
            self.server.faults.append(fault)
            return 400, {}, repr(fault).encode()
        pushed.body, pushed.headers = body, self.headers
        self.server.pushes.append(pushed)
        return 200, {}, b""

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """It answers from `script`, then with `reply`: HANG, TRICKLE, or a status, headers and body.

    With neither it takes the push. Until `serve`, it holds its port and refuses connections.
    """

    def __init__(self, reply=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)
        port = self.socket.getsockname()[1]
        self.url = f"https://localhost:{port}" if tls else f"http://127.0.0.1:{port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.script, self.reply = deque(), reply
        self.tries, self.pushes, self.faults = [], [], []
        self.changed, self.closed = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,))

    def serve(self):
        self.server_activate()
        self._thread.start()
        return self

    def until(self, condition):
        with self.changed:
            assert self.changed.wait_for(lambda: self.faults or condition(), 60)
        assert not self.faults

    def on(self, clock):
        return [each for each in self.pushes if each.clock == clock]

    def handle_error(self, *_):
        """The daemon has hung up."""

    def __exit__(self, *_):
        self.closed.set()
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()
