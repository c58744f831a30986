"""A signal ends a wait, but never in the middle of gRPC's own bookkeeping."""

import signal
import threading
from contextlib import suppress

import grpc

from ynpd.cli.interrupts import Interrupts


def test_a_signal_inside_grpc_ends_the_wait_afterwards(daemon):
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

    caught = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        Interrupts().wait(call_and_wait)
    finally:
        for number, handler in caught.items():
            signal.signal(number, handler)
    assert steps == ["serialized"]
