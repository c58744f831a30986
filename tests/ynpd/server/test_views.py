"""What the daemon's views do across a restart, with no stacks, and when asked for locals."""

from contextlib import closing

import ynp
from tests.ynpd.server.harness import audited, kill


def test_following_telemetry_outlasts_a_daemon_that_is_killed(start_daemon, launch):
    first = start_daemon()
    with ynp.connect(f"unix:{first.state}/ynpd.sock") as client:
        pid = launch("doings.py", "sleep").pid
        session = client.attach(pid, ["telemetry_period=50ms"], shared=True)
        with closing(session.follow_telemetry()) as replies:
            times = [point.time.ToNanoseconds() for point in next(replies).points]
            kill(first)
            start_daemon()
            for reply in replies:
                times += [point.time.ToNanoseconds() for point in reply.points]
                if reply.missed:
                    break
    assert reply.missed
    assert times == sorted(set(times))


def test_without_stack_telemetry_the_views_of_threads_are_empty(daemon, launch):
    with ynp.connect(f"unix:{daemon.state}/ynpd.sock") as client:
        options = ["telemetry_period=50ms", "disable_stack_telemetry"]
        session = client.attach(launch("doings.py", "sleep").pid, options)
        with closing(session.follow_telemetry()) as replies:
            assert next(replies).points[0].mean.rss_bytes
        assert not session.threads().rows
        assert not session.timeline(start="-1m").rows
        assert not session.stacks().threads
        assert not session.tree().rows


def test_a_dump_of_locals_is_audited_without_them(daemon, launch):
    with ynp.connect(f"unix:{daemon.state}/ynpd.sock") as client:
        process = launch("doings.py", "lock")
        print(file=process.stdin, flush=True)
        process.stdout.readline()
        dump = client.dump(process.pid, locals=True)
    names = {v.name for thread in dump.threads for frame in thread.frames for v in frame.locals}
    assert "self" in names
    (line,) = (each for each in audited(daemon) if each.get("request", {}).get("locals"))
    assert line["request"] == {"pid": process.pid, "locals": True}
    assert set(line) == {"time", "caller", "peer", "call", "outcome", "request"}
