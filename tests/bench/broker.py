"""A 100 MB snapshot's download through a three-node broker, beside a direct TLS connection."""

import filecmp
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tests.bench import rig
from tests.ynpd.fleet import brokers

SIZE, ROUNDS = 100_000_000, 3
GROWTH_BAR = SIZE // 3  # of the RSS at each end
IDLE_SECONDS = 12

# It reports once connected, once halfway, and at its end.
CLIENT = """
import io, sys, time, ynp

class Halfway(io.FileIO):
    def write(self, data):
        if self.tell() < int(sys.argv[3]) <= self.tell() + len(data):
            print(flush=True)
            input()
        return super().write(data)

with ynp.connect() as client, Halfway(sys.argv[2], "w") as file:
    snapshot = client.snapshot(sys.argv[1])
    print(flush=True)
    input()
    began = time.monotonic()
    snapshot.download(file)
    print(time.monotonic() - began, flush=True)
    input()
"""


def watch_memory(pid):
    """Return a function that gives the RSS of now, and its peak since."""

    def peak():
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
    before = peak()
    return lambda: (before, peak())


def download(daemon, address, id, original, mishap=lambda: None):
    """Whether it is whole, the seconds, and the client's and the daemon's memory."""
    environment = os.environ | daemon.environment() | {"YNP_ADDRESS": address}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with tempfile.NamedTemporaryFile() as copy:
        command = [sys.executable, "-c", CLIENT, id, copy.name, str(SIZE // 2)]
        with subprocess.Popen(command, env=environment, **pipes) as client:
            client.stdout.readline()
            watches = [watch_memory(each.pid) for each in (client, daemon.process)]
            print(file=client.stdin, flush=True)
            client.stdout.readline()
            mishap()
            print(file=client.stdin, flush=True)
            seconds = float(client.stdout.readline())
            memory = [watch() for watch in watches]
            client.communicate("\n")
        return filecmp.cmp(copy.name, original, shallow=False), seconds, memory


def verdict(title, results, bar=GROWTH_BAR):
    whole = all(each[0] for each in results)
    seconds = median(each[1] for each in results)
    held, text = whole, f"{title}: {'whole' if whole else 'DAMAGED'}, {seconds:.2f} s"
    for place, end in enumerate(("client", "daemon")):
        before, peak = results[0][2][place][0], max(each[2][place][1] for each in results)
        held &= not bar or peak - before <= bar
        text += f", {end} {before / 1e6:.0f} MB to a peak of {peak / 1e6:.0f}"
    return held, f"{text} (bar +{bar / 1e6:.0f})" if bar else text


def idle(daemon):
    before = rig.cpu_seconds(daemon.process.pid)
    time.sleep(IDLE_SECONDS)
    load = (rig.cpu_seconds(daemon.process.pid) - before) / IDLE_SECONDS
    memory = psutil.Process(daemon.process.pid).memory_info().rss
    return True, f"a daemon that waits on the broker: {load:.3%} of a core, {memory / 1e6:.0f} MB"


def run():
    rig.tool("nats-server")
    with brokers.cluster(3) as cluster:
        first, _, last = cluster.nodes
        options = "listen=localhost", "port=0"
        with brokers.daemon(cluster, "bench", *options, url=last.url) as daemon:
            yield idle(daemon)
            snapshot = brokers.padded_snapshot(daemon, SIZE)
            direct = (daemon.state / "address").read_text().strip()

            def rounds(address):
                return [download(daemon, address, *snapshot) for _ in range(ROUNDS)]

            yield verdict("direct, for comparison", rounds(direct), bar=None)
            yield verdict("through two nodes", rounds(daemon.address))

            def restart_all():
                for node in cluster.nodes:
                    node.kill()
                for node in cluster.nodes:
                    node.start()

            def freeze():
                cluster.node_of("ynpd bench").process.send_signal(signal.SIGSTOP)

            for title, mishap in (
                ("the daemon's node killed halfway", last.kill),
                ("the client's node killed halfway", first.kill),
                ("all nodes restarted halfway", restart_all),
                ("the daemon's node frozen halfway", freeze),
            ):
                yield verdict(title, [download(daemon, daemon.address, *snapshot, mishap)])
                if dead := [node for node in cluster.nodes if node.process.poll() is not None]:
                    dead[0].start()
                    cluster.await_routes()
