"""A thread that is slow is waited for. One that is stuck is not."""

import itertools
import threading
import time
from types import SimpleNamespace

import pytest

from ynpd.sessions import calls
from ynpd.sessions.calls import Inbox, Overworked


@pytest.fixture
def inbox():
    inbox = Inbox()
    yield inbox
    inbox.close()


def test_a_thread_that_uses_cpu_is_waited_for_up_to_a_limit(inbox, monkeypatch):
    clock = SimpleNamespace(**vars(time) | {"monotonic": itertools.count().__next__})
    monkeypatch.setattr(calls, "time", clock)
    inbox.adopt()
    looks = itertools.count()
    inbox.outwait(lambda _: next(looks) == 20, patience=3)
    with pytest.raises(Overworked):
        inbox.outwait(lambda _: False, patience=3)


def test_a_thread_that_uses_none_is_given_up(inbox):
    adopted, released = threading.Event(), threading.Event()
    threading.Thread(target=lambda: (inbox.adopt(), adopted.set(), released.wait())).start()
    adopted.wait()
    try:
        with pytest.raises(TimeoutError) as raised:
            inbox.call(int, patience=0.3)
        assert raised.type is TimeoutError
    finally:
        released.set()
