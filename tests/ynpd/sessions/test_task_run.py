"""Sampling of suspended tasks."""

import contextlib

import pytest

from tests import web_load
from tests.waiting import until
from ynp.v1 import common_pb2
from ynp_attach.target import Target
from ynpd.profile.buffer import SampleBuffer
from ynpd.sessions.task_run import TaskRun


def sampled(pid, rate_hz, ticks):
    buffer = SampleBuffer()
    with Target.open(pid) as target, contextlib.closing(TaskRun(target, rate_hz, buffer)) as run:
        until(lambda: run.flush() or buffer.summary().health.ticks >= ticks)
    return buffer.samples()


def calls(samples, stack):
    if stack < 0:
        return ()
    function = samples.functions[samples.stacks.function[stack]]
    return (*calls(samples, samples.stacks.parent[stack]), function.name)


def test_tasks_share_a_stand_in_and_a_root_and_the_running_one_is_left_out(launch):
    samples = sampled(launch("awaits.py", "crowd_in_thread", 300).pid, 10_000, 5)
    assert [thread.name for thread in samples.threads] == ["Tasks of side"]
    assert {calls(samples, stack) for stack in samples.runs.stack} == {
        ("<task Task-N>", "leaf", "sleep"),
        ("<task Task-N>", "crowd"),
    }
    assert set(samples.runs.state) == {common_pb2.THREAD_STATE_AWAITING}
    assert samples.runs.count.sum() == 301 * len(samples.ticks)

    # The rate cannot be met, and the ticks that were taken stand for those that were not.
    assert samples.health.lost_ticks["cost"] > len(samples.ticks)
    times, weights = samples.ticks.time_ns, samples.ticks.weight_ns
    assert weights[1:].sum() == pytest.approx(times[-1] - times[0], rel=0.1)


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_uvicorn_under_load_shows_what_requests_await(launch, loop):
    process = launch("web_app.py", loop)
    web_load.get(port := int(process.ready), "/")
    with web_load.load(port, clients=3):
        samples = sampled(process.pid, 100, 30)
    assert ("app", "query", "sleep") in {calls(samples, stack)[-3:] for stack in samples.runs.stack}
