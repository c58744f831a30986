"""A signal ends a wait, but never in the middle of gRPC's own bookkeeping."""

import signal
import threading
from contextlib import suppress

import grpc
import pytest

from ynpd.cli.interrupts import Interrupts


@pytest.fixture
def interrupts():
    caught = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    yield Interrupts()
    for number, handler in caught.items():
        signal.signal(number, handler)


def test_a_signal_inside_grpc_ends_the_wait_afterwards(daemon, interrupts):
    steps = []

    def serialize(_):
        signal.raise_signal(signal.SIGTERM)
        steps.append("serialized")
        return b""

    def call_and_wait():
        with grpc.insecure_channel(daemon.address) as channel, suppress(grpc.RpcError):
            channel.unary_unary("/none/None", request_serializer=serialize)(None)
        threading.Event().wait(60)
        steps.append("waited it out")

    interrupts.wait(call_and_wait)
    assert steps == ["serialized"]


def test_a_signal_that_does_not_wake_the_main_thread_still_ends_a_wait(interrupts):
    sender = threading.Thread(target=signal.raise_signal, args=[signal.SIGTERM])
    interrupts.until(lambda: sender.ident is None and sender.start())
    assert interrupts.received == {signal.SIGTERM}
