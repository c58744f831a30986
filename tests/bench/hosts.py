"""Twenty hosts on three NATS nodes, one of which is killed; and the figures for sizing a fleet."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.bench import rig
from tests.waiting import until
from tests.ynpd.fleet import fleets
from ynpd.analysis.hosts import on_hosts
from ynpd.profile.archive import unpacked_bytes
from ynpd.profile.model import SAMPLING
from ynpd.profile.snapshot import read_snapshot

NAMES = [f"web-{number:02}" for number in range(20)]
SECONDS = 6
IDLE_SECONDS = 20
SIZED_SECONDS = 30
MANY = 1000


def run():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with ExitStack() as running:
            yield from _fleet(running, folder)
        yield from _sizes(folder)


def _fleet(stack, folder):
    fleet = stack.enter_context(fleets.fleet(nodes=3))
    nodes, app, output = fleet.cluster.nodes, fleets.unique_app(), folder / "all.ynp"
    empty = _broker(fleet)[0]
    pids = {}
    for number, node in enumerate(nodes):
        fleet.add(*NAMES[number::3], url=node.url)
    for name in NAMES:
        pids[name] = stack.enter_context(rig.target("3.13", "clerk.py", "price")).pid
        fleet.attach(name, pids[name], app)

    joined, before = _broker(fleet)
    time.sleep(IDLE_SECONDS)
    idle = (_broker(fleet)[1] - before) / IDLE_SECONDS / len(NAMES)
    each = (joined - empty) / len(NAMES)
    yield True, f"a node takes {empty / 3e6:.0f} MB, and a daemon {each / 1e3:.0f} kB more in all"
    yield True, f"the broker sends {idle:.1f} bytes a second for each idle daemon"

    def record(pattern):
        return fleet.start_ynp(
            "record", "--hosts", pattern, "--app", app, "-d", SECONDS, "-o", output
        )

    for title, start in {
        "ynp hosts": lambda pattern: fleet.start_ynp("hosts", pattern),
        f"ynp record --hosts -d {SECONDS}": record,
    }.items():
        figures = []
        for pattern in NAMES[0], "web-*":
            sent = _broker(fleet)[1]
            figures.append((*_cost(start, pattern), _broker(fleet)[1] - sent))
        more = [(many - one) / (len(NAMES) - 1) for one, many in zip(*figures, strict=True)]
        seconds, cpu, peak, _ = figures[1]
        yield (
            True,
            (
                f"{title}, {len(NAMES)} hosts: {seconds:.1f} s, {cpu:.1f} s of CPU,"
                f" {peak / 1e6:.0f} MB; each host adds {more[1] * 1e3:.0f} ms of CPU,"
                f" {more[2] / 1e3:.0f} kB of memory and {more[3] / 1e3:.0f} kB sent by the broker"
            ),
        )
    yield True, f"after those, the broker has {(_broker(fleet)[0] - empty) / 1e6:.0f} MB more"

    for seed, moment in zip(nodes, ("while they sample", "as they are collected"), strict=False):
        fleet.environment["YNP_ADDRESS"] = seed.url
        output.unlink()
        recording = fleet.start_ynp("record", "--hosts", "web-*", "--app", app, "-o", output)
        stack.callback(recording.kill)
        fleet.await_sampling(*NAMES)
        node = fleet.cluster.node_of("ynp")
        cut_off = sum(label != "ynp" for label in node.clients())
        if "sample" in moment:
            node.kill()
        time.sleep(SECONDS)
        recording.send_signal(signal.SIGINT)
        if "collected" in moment:
            until(lambda: not fleet.sampling(NAMES[0]))
            assert recording.poll() is None
            node.kill()
        complaint = f"\n{recording.communicate()[1]}".rstrip()
        whole = _whole(output, pids) if output.exists() else 0
        left = sum(len(fleet.sessions(name)) - 1 for name in NAMES)
        yield (
            whole == len(NAMES) and not recording.returncode and not left,
            (
                f"the node of the client and {cut_off} daemons is killed {moment}: {whole} of"
                f" {len(NAMES)} hosts are whole, and {left} sessions are left behind{complaint}"
            ),
        )
        node.start()
        fleet.cluster.await_routes()


def _broker(fleet):
    """The nodes' memory, and the bytes that they have written, to each other too."""
    nodes = [psutil.Process(node.process.pid) for node in fleet.cluster.nodes]
    return sum(n.memory_info().rss for n in nodes), sum(n.io_counters().write_chars for n in nodes)


def _cost(start, *arguments):
    """Seconds, seconds of CPU and peak memory of a command that prints little."""
    began = time.monotonic()
    with start(*arguments) as process:
        peak = 0
        # The peak that wait4 gives may be this process's, from before the exec.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            _, found, rest = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")
            peak = int(rest.split()[0]) * 1024 if found else peak
            time.sleep(0.02)
        assert not ended[1], process.stderr.read()
    return time.monotonic() - began, ended[2].ru_utime + ended[2].ru_stime, peak


def _whole(path, pids):
    """How many hosts have their own process, for all the time, with no tick missing."""
    profile, whole = read_snapshot(path), 0
    for host in profile.hosts:
        if not host.problem:
            part = on_hosts(profile, [host.name])
            ticks = part.data_sets[SAMPLING].ticks
            whole += (
                [process.pid for process in part.processes] == [pids[host.name]]
                and len(ticks) == host.health.ticks
                and ticks.elapsed_ns > 0.97e9 * SECONDS
            )
    return whole


def _sizes(folder):
    """One real process's snapshot, and a thousand hosts' worth of it joined."""
    one, joined = folder / "one.ynp", folder / "joined.ynp"
    with rig.target("3.13", "service.py", 17, 2) as target:
        command = [rig.YNP, "record", str(target.pid), "-d", str(SIZED_SECONDS), "-o", one]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def size(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = unpacked_bytes(archive)
        return f"{path.stat().st_size / 1e3:,.0f} kB, or {unpacked / 1e3:,.0f} kB unpacked"

    def start(*command):
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    yield True, f"{SIZED_SECONDS} s of a process of 20 threads, 3 of them active: {size(one)}"
    seconds, _, peak = _cost(start, sys.executable, "-m", __name__, one, joined)
    yield (
        True,
        f"joining {MANY:,} of those: {seconds:.1f} s and {peak / 1e6:.0f} MB; {size(joined)}",
    )
    for selection in ["--view", "hosts"], ["--host", "web-7"], ["--view", "threads"]:
        seconds, _, peak = _cost(start, rig.YNP, "report", joined, *selection)
        yield True, f"ynp report {' '.join(selection)} of it: {seconds:.1f} s, {peak / 1e6:.0f} MB"
    listed = subprocess.check_output([rig.YNP, "report", joined, "--view", "hosts", "--json"])
    rows = json.loads(listed)["rows"]
    yield len(rows) == MANY and len({row["samples"] for row in rows}) == 1, "each host has its part"


if __name__ == "__main__":
    from ynpd.cli.many.crew import Outcome
    from ynpd.cli.many.joining import join

    join({f"web-{n}": Outcome([Path(sys.argv[1])], []) for n in range(MANY)}, Path(sys.argv[2]))
