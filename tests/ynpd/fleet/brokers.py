"""Real NATS servers on loopback, and daemons that dial out to them."""

import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import ynp
from tests.interpreters import lacking
from tests.waiting import PATIENCE, until
from tests.ynpd.server.harness import YNPD, reserved_port


class Logged:
    """A process whose standard error is kept as `lines`."""

    def __init__(self, command, **options):
        self.lines = []
        self._ended = False
        self._news = threading.Condition()
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def await_line(self, text, times=1):
        """Return the line in which the text stands for the `times`th time."""
        with self._news:
            self._news.wait_for(lambda: self._ended or len(self.said(text)) >= times, PATIENCE)
        assert len(self.said(text)) >= times, f"no {text!r} in {self.lines}"
        return self.said(text)[times - 1]

    def said(self, text):
        return [line for line in self.lines if text in line]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _read(self):
        with self.process.stderr as lines:
            for line in lines:
                with self._news:
                    self.lines.append(line.rstrip("\n"))
                    self._news.notify_all()
        with self._news:
            self._ended = True
            self._news.notify_all()


class Node:
    """One nats-server. `kill()` and `start()` make a restart on the same ports."""

    def __init__(self, folder, ports, token, routes=(), config=""):
        self.port, self._cluster_port, self.monitor_port = ports
        self.url = f"nats://127.0.0.1:{self.port}"
        lines = [f"listen: 127.0.0.1:{self.port}", f"http: 127.0.0.1:{self.monitor_port}", config]
        if token:
            lines.append(f'authorization {{ token: "{token}", timeout: {PATIENCE} }}')
        if routes:
            urls = ", ".join(f"nats://127.0.0.1:{port}" for port in routes)
            listen = f"listen: 127.0.0.1:{self._cluster_port}"
            lines.append(f"cluster {{ name: test, {listen}, routes: [{urls}] }}")
        self._config = Path(folder, f"{self.port}.conf")
        self._config.write_text("\n".join(lines) + "\n")
        self.log = None

    @property
    def process(self):
        return self.log.process

    def start(self):
        program = shutil.which("nats-server") or lacking("nats-server")
        self.log = Logged([program, "-c", self._config])
        self.log.await_line("Server is ready")

    def kill(self):
        if self.log:
            self.log.kill()

    def monitor(self, page):
        url = f"http://127.0.0.1:{self.monitor_port}/{page}"
        with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as reply:
            return json.load(reply)

    def clients(self):
        """Their labels: `ynp`, or `ynpd NAME`."""
        return [each.get("name") for each in self.monitor("connz?limit=4096")["connections"]]


class Cluster:
    """`url` names the first node alone: the others must be learned. `all_urls` names each."""

    def __init__(self, nodes, token):
        self.nodes, self.token = nodes, token
        self.url = nodes[0].url
        self.all_urls = "nats://" + ",".join(f"127.0.0.1:{node.port}" for node in nodes)

    def await_routes(self):
        others = len(self.nodes) - 1
        for node in self.nodes:
            until(lambda node=node: len(node.monitor("varz").get("connect_urls", "1")) > others)
            until(lambda node=node: node.monitor("routez")["num_routes"] >= others)

    def node_of(self, label):
        living = (node for node in self.nodes if node.process.poll() is None)
        return next(node for node in living if label in node.clients())


class Daemon(Logged):
    """`address` leads to it through the broker, and `local` directly."""

    def __init__(self, cluster, name, state, options, url):
        self.name, self.state = name, Path(state)
        self.address, self.local = f"{cluster.url}/{name}", f"unix:{state}/ynpd.sock"
        self.ca = self.state / "certificate.pem"
        self._broker_token = cluster.token
        broker = [f'broker_url="{url or cluster.url}"', f"broker_name={name}"]
        broker += [f"broker_token={cluster.token}"] if cluster.token else []
        super().__init__([YNPD, f"state_dir={state}", *broker, *options])

    def await_broker(self, times=1):
        self.await_line("connected to the broker", times)

    def token(self, role="operator"):
        return (self.state / f"{role}.token").read_text().strip()

    def environment(self):
        """What a client needs to reach it with its self-signed certificate and its token."""
        return {
            "YNP_ADDRESS": self.address,
            "YNP_BROKER_TOKEN": self._broker_token,
            "YNP_TOKEN": self.token(),
            "YNP_CA": str(self.ca),
        }


def padded_snapshot(daemon, size):
    """Add a snapshot with `size` random bytes in an extra member. Return its id and its path."""
    command = [sys.executable, "-c", "print(flush=True); input()"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target,
        ynp.connect(daemon.local) as client,
    ):
        target.stdout.readline()
        with client.attach(target.pid) as session:
            session.sample("100ms")
            small = io.BytesIO()
            session.export(small)
        target.communicate(b"\n")
        path = daemon.state / "padded.ynp"
        path.write_bytes(small.getvalue())
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("padding", os.urandom(size))
        path = path.rename(daemon.state / "snapshots" / path.name)
        return next(each.id for each in client.snapshots() if "padded" in each.info.name), path


@contextmanager
def cluster(size=1, *, token=None, config=""):
    """A running broker of `size` nodes, with a random token unless one is given."""
    token = f"t{secrets.token_hex(12)}" if token is None else token
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        ports = [[stack.enter_context(reserved_port()) for _ in range(3)] for _ in range(size)]
        routes = [each[1] for each in ports] if size > 1 else ()
        nodes = [Node(folder, each, token, routes, config) for each in ports]
        for node in nodes:
            stack.callback(node.kill)
            node.start()
        started = Cluster(nodes, token)
        started.await_routes()
        yield started


@contextmanager
def daemon(cluster, name, *options, state=None, url=None, wait=True):
    """A daemon on the broker. To start many at once, pass wait=False and call `await_broker`."""
    with ExitStack() as stack:
        state = state or stack.enter_context(tempfile.TemporaryDirectory())
        # A killed daemon would leave its private folder in /tmp.
        started = Daemon(cluster, name, state, (f"tmpdir={state}", *options), url)
        stack.callback(started.kill)
        if wait:
            started.await_broker()
        yield started
