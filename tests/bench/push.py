"""What pushing costs, and whether a dead or slow server changes the sampling rate.

For the rate, daemons take turns at one target while the others are suspended. Those that push do
so five times a second, into a queue that is full. A working server tells what pushing so often does
by itself. For the cost, daemons run side by side.
"""

import random
import signal
import statistics
import tempfile
import time
from contextlib import ExitStack

import psutil

import ynp
from tests.bench import rig
from tests.ynpd.fleet.push_servers import TRICKLE, Server

HZ, TURN, ROUNDS = 1000, 0.5, 40
COARSEST = 0.01  # a run whose own noise is larger shows nothing
TARGETS, PERIOD, PERIODS = 20, 15, 4


def started(stack, *options):
    state = stack.enter_context(tempfile.TemporaryDirectory())
    process, address = stack.enter_context(rig.daemon(state, "listen=none", *options))
    return process, stack.enter_context(ynp.connect(address))


def turn(process, session):
    """The share of the ticks asked for that were delivered."""
    process.send_signal(signal.SIGCONT)
    session.clear()
    session.sample(TURN, rate=HZ)
    ticks = session.status().recordings[0].health.ticks
    process.send_signal(signal.SIGSTOP)
    return ticks / (HZ * TURN)


def rates(period="200ms"):
    with ExitStack() as stack:
        target = stack.enter_context(rig.target("3.13", "service.py", 48, 16))
        dead, slow = stack.enter_context(Server()), stack.enter_context(Server(TRICKLE).serve())
        working = stack.enter_context(Server((200, {}, b"")).serve())
        daemons = {}
        for name, server in {"no": None, "working": working, "dead": dead, "slow": slow}.items():
            options = server and [f"pyroscope_url={server.url}", f"otlp_url={server.url}"]
            pushing = [*options, f"push_period={period}", "push_queue_limit=64K"] if options else []
            process, client = started(stack, "cpu_budget=off", *pushing)
            daemons[name] = process, client.attach(target.pid)
            for _ in range(4):
                turn(*daemons[name])
        shares = {name: [] for name in daemons}
        for _ in range(ROUNDS):
            for name in random.sample(list(daemons), len(daemons)):
                shares[name].append(turn(*daemons[name]))
        assert slow.tries
        assert working.tries
    plain = shares.pop("no")
    for name, pushing in shares.items():
        changes = [ours - theirs for ours, theirs in zip(pushing, plain, strict=True)]
        change, noise = statistics.mean(changes), 3 * statistics.stdev(changes) / ROUNDS**0.5
        yield (
            abs(change) <= noise <= COARSEST,
            f"a {name} server: {statistics.mean(pushing):.2%} of ticks at {HZ} Hz, against "
            f"{statistics.mean(plain):.2%} with no push: {change:+.2%} ± {noise:.2%} "
            f"(bar: within three standard errors, and those within {COARSEST:.0%})",
        )


def costs(apps_cases, count, *program):
    cases = [(kind, apps) for kind in ("pyroscope", "otlp") for apps in apps_cases]
    with ExitStack() as stack:
        targets = [stack.enter_context(rig.target("3.13", *program)) for _ in range(count)]
        servers = {case: stack.enter_context(Server().serve()) for case in cases}
        pids = {}
        for kind, apps in ("", 1), *cases:
            options = [f"{kind}_url={servers[kind, apps].url}"] if kind else []
            process, client = started(stack, f"push_period={PERIOD}", *options)
            pids[kind, apps] = process.pid
            for number, target in enumerate(targets):
                client.attach(target.pid, [f"app_name=app{number % apps}"])
        time.sleep(PERIOD + 1)
        before = {case: rig.cpu_seconds(pid) for case, pid in pids.items()}
        known = {case: len(server.pushes) for case, server in servers.items()}
        time.sleep(PERIOD * PERIODS)
        spent = {case: rig.cpu_seconds(pid) - before[case] for case, pid in pids.items()}
        held = {case: psutil.Process(pid).memory_info().rss / 1e6 for case, pid in pids.items()}
        for kind, apps in cases:
            server = servers[kind, apps]
            pushes = server.pushes[known[kind, apps] :]
            load = (spent[kind, apps] - spent["", 1]) / (PERIOD * PERIODS * count)
            size = statistics.mean(len(each.body) for each in pushes)
            stacks = statistics.mean(len(each.stacks) for each in pushes)
            yield (
                not server.faults,
                f"{kind}, {count} of {program[0]} as {apps} applications: {load:.3%} of a core "
                f"and {size * len(pushes) / (PERIOD * PERIODS / 60) / count:.0f} bytes a minute "
                f"each, {held[kind, apps] - held['', 1]:+.0f} MB in all; a push has "
                f"{stacks:.0f} stacks in {size:.0f} bytes",
            )


def run():
    yield from rates()
    yield from costs([1, TARGETS], TARGETS, "dozing.py")
    yield from costs([1], 1, "pace.py", "parse", 19)
