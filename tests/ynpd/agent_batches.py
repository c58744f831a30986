"""Makes up an agent's batches, and stores them as a session does."""

import numpy as np

from ynp.v1.common_pb2 import Process
from ynp.v1.view_pb2 import Selector
from ynp_attach.agent import records
from ynp_attach.agent.records import AgentBatch, Kind, ProbeEvent
from ynp_attach.records import NO_PARENT, FrameKind, Function, Thread
from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES, TRACING
from ynpd.sessions.agent_intake import RECORDINGS, AgentIntake
from ynpd.sessions.holdings import Holdings
from ynpd.sessions.settings import SessionSettings

START = 1_800_000_000 * 10**9
MS = 10**6
STEP = 250 * MS


class Agent:
    """A stack is written `main app.f:7 lib.g`. `len` is a built-in, and `XError` an exception."""

    def __init__(self, limit_bytes=1 << 20, pid=1, now=START, **settings):
        self.holdings = Holdings(limit_bytes, SessionSettings(**settings), ())
        self.intake = AgentIntake(self.holdings)
        self.process = Process(pid=pid, app_name="shop")
        self.now, self.running = now, set()
        self._functions, self._stacks, self._sent = {}, {}, (0, 0)

    def start(self, recording, plan):
        self.running.add(recording)
        self.intake.began(recording, plan, self.now)
        return self

    def send(self, kind=None, *rows, events=(), dropped=(), lost=None):
        """A row is a stack, a thread and amounts."""
        self.now += STEP
        given = {}
        if rows:
            given[kind] = records.Rows(
                np.array([row[1] for row in rows], np.int32),
                np.array([self.stack(row[0]) for row in rows], np.int32),
                np.array([row[2:] for row in rows], np.int64),
            )
            assert RECORDINGS[kind] in self.running
        functions, stacks = self._sent
        self._sent = len(self._functions), len(self._stacks)
        batch = AgentBatch(
            self.now,
            list(self._functions)[functions:],
            list(self._stacks)[stacks:],
            {0: Thread(1, 1, "main"), 1: Thread(2, 1, "worker")},
            given,
            frozenset(self._function(name) for name in dropped),
            list(events),
            {kind: lost} if lost else {},
        )
        self.intake.add(batch, self.running)
        return self

    def event(self, probe, subject, start_ms, duration_ms, thread=0, amount=None):
        times = START + start_ms * MS, duration_ms * MS
        return ProbeEvent(
            probe, "do", subject, "", *times, thread, self.stack("main ask:4"), amount
        )

    def stack(self, text):
        number = NO_PARENT
        for frame in text.split():
            name, _, line = frame.partition(":")
            key = number, self._function(name), int(line or 0)
            number = self._stacks.setdefault(key, len(self._stacks))
        return number

    def profile(self):
        return self.holdings.profile(self.process)

    def _function(self, text):
        module, _, name = text.rpartition(".")
        kind = FrameKind.BUILTIN if name == "len" else FrameKind.PYTHON
        kind = FrameKind.EXCEPTION if name.endswith("Error") else kind
        function = Function(name, module or "app", f"{module or 'app'}.py", 1, kind)
        return self._functions.setdefault(function, len(self._functions))


def between(start_ms=None, end_ms=None, **fields):
    selector = Selector(**fields)
    for point, milliseconds in (selector.start, start_ms), (selector.end, end_ms):
        if milliseconds is not None:
            point.time.FromNanoseconds(START + milliseconds * MS)
    return selector


def shop():
    """A little of every recording."""
    agent = Agent(probe_table_length_limit=3)
    agent.start(TRACING, records.TracingPlan()).start(ALLOC, records.AllocationsPlan())
    agent.start(EXCEPTIONS, records.ExceptionsPlan()).start(PROBES, records.ProbesPlan(("sql",)))
    agent.send(
        Kind.TRACING,
        ("main", 0, 0, 10 * MS, 0),
        ("main fib", 0, 2, 20 * MS, 0),
        ("main fib fib", 0, 6, 30 * MS, 0),
        ("main lib.x", 0, 3, 5 * MS, 0),
        ("main lib.x lib.y", 0, 40, 7 * MS, 0),
        ("main lib.x len", 0, 9, 1 * MS, 0),
        ("run fib", 1, 1, 4 * MS, 0),
        dropped=["lib.y"],
        lost={"no_room": 2},
    )
    agent.send(
        Kind.ALLOCATIONS,
        ("main:2 leak:5", 0, 1000, 64_000, 64_000, 1),
        ("main:2 leak:6", 0, 2000, 16_000, 16_000, 2),
        ("main:3 churn:9", 0, 9000, 900_000, 100_000, 9),
    )
    agent.send(Kind.ALLOCATIONS, ("main:3 churn:9", 0, 0, 0, -100_000, 0))
    agent.send(
        Kind.EXCEPTIONS,
        ("main:4 get:7 KeyError", 0, 5),
        ("run:1 get:7 KeyError", 1, 2),
        ("main:5 OSError", 0, 1),
    )
    queries = [("SELECT 0", 0, 1), ("SELECT 1", 10, 20), ("SELECT 1", 40, 5), ("SELECT 2", 42, 22)]
    events = [agent.event("sql", *each, amount=2) for each in queries]
    return agent.send(events=[*events, agent.event("files", "/etc/é", 70, 0, thread=1)])
