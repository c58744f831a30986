"""What the log is told about a server that cannot be reached."""

import asyncio
import socket

from ynpd.fleet.push.access import trusting
from ynpd.fleet.push.dialects import Pyroscope
from ynpd.fleet.push.endpoint import Answer, Endpoint, Verdict
from ynpd.fleet.push.spool import Push


def test_a_failed_connection_has_the_systems_reason():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        answer = asyncio.run(Endpoint(Pyroscope(), url, None, trusting(None)).offer(Push("", b"")))
    assert answer == Answer(Verdict.LATER, "Connection refused")
