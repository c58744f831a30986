"""Our connection to the agent in one process: requests to it, and what it has recorded."""

import functools
import marshal
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ynp_attach.agent.events import Events
from ynp_attach.agent.harvest import Names, Trees
from ynp_attach.agent.records import AgentBatch, Kind, Plan
from ynp_attach.agent.region import Region, constants
from ynp_attach.agent.threads import Threads
from ynp_attach.errors import AttachError
from ynp_attach.target import Target

_RESIDENT = Path(__file__).with_name("resident")
_MARSHAL_VERSION = 2  # which every supported Python reads
_BEAT_SECONDS = 0.2
_ANSWER_POLL_SECONDS = 0.002
_MAX_ANSWER_BYTES = 1 << 16
# In the order of enum ynp_loss.
_LOSSES = ("no room", "not followed to their free", "gaps with no hook on a thread")
_ENDINGS = {
    constants.YNP_BUSY: ("Another session is using the agent in {}.", "Stop its recordings first."),
    constants.YNP_ABANDONED: ("The agent in {} heard nothing for 5 s, and left.", "Start again."),
    constants.YNP_EXITING: ("The interpreter in {} is exiting, or dropped its exit handlers.", ""),
    constants.YNP_CRAMPED: (
        "The agent could not get its memory or its thread in {}.",
        "Raise the process's limits on address space and threads, as with `prlimit`.",
    ),
}


class Link:
    """The agent answers requests in order, each when it gets the GIL, which may take any time.

    A future fails with AttachError. Only one thread at a time may call `drain`.
    """

    def __init__(self, target: Target, fd: int) -> None:
        """`fd` is the memfd that the loader has handed to the agent. It stays the caller's."""
        self.failure: AttachError | None = None  # why the agent has left, with its hooks
        self._pid = target.process.pid
        self._region = Region(fd, target.runtime)
        self._names = Names(self._region)
        self._threads = Threads(target, self._region)
        self._trees = Trees(self._region, self._names, self._threads.number)
        self._events = Events(self._region, self._names, self._threads.number)
        self._lost = {kind: [0] * len(_LOSSES) for kind in Kind}
        self._requests: deque[tuple[bytes, Future[str]]] = deque()
        self._changed = threading.Condition()
        self._send(sources()["ynp_attach.agent.resident.main"].encode())
        self.ready = self._ask("sources", sources())
        threading.Thread(target=self._tend, name=f"agent {self._pid}", daemon=True).start()

    def start(self, kind: Kind, plan: Plan) -> Future[str]:
        """A recording that is running is stopped first."""
        return self._ask("start", kind.name.lower(), asdict(plan))

    def stop(self, kind: Kind) -> Future[str]:
        """Once this is done, one more `drain` has all that was recorded."""
        return self._ask("stop", kind.name.lower())

    def call(self, module: str, function: str, *arguments: Any) -> Future[str]:
        """Call a function of a resident module, which returns text or None."""
        return self._ask("call", module, function, *arguments)

    def drain(self) -> AgentBatch:
        """This works after the agent has left, or the process has died, too."""
        now_ns = time.time_ns()
        rows, dropped = self._trees.read()
        events, damaged = self._events.read()
        lost = self._losses()
        if damaged:
            lost[Kind.PROBES]["damaged"] = damaged
        functions, stacks = self._names.take_news()
        threads = self._threads.take_news()
        return AgentBatch(now_ns, functions, stacks, threads, rows, dropped, events, lost)

    def close(self) -> None:
        """Have the agent remove its hooks and leave, without waiting for that."""
        self._fail(AttachError(f"The agent in process {self._pid} was dismissed."))

    def _ask(self, *request: Any) -> Future[str]:
        return self._send(marshal.dumps(request, _MARSHAL_VERSION))

    def _send(self, message: bytes) -> Future[str]:
        answer: Future[str] = Future()
        with self._changed:
            if len(message) >= constants.YNP_MAILBOX_BYTES:
                answer.set_exception(AttachError("The settings pass 1 MiB.", "Use fewer filters."))
            elif self.failure:
                answer.set_exception(self.failure)
            else:
                self._requests.append((message, answer))
                self._changed.notify()
        return answer

    @property
    def is_exiting(self) -> bool:
        """Whether the agent left because its exit handler ran, or was dropped."""
        return bool(self._region.header.presence == constants.YNP_EXITING)

    def _tend(self) -> None:
        header, mailbox = self._region.header, self._region.part("mailbox")
        asked, awaited, pause = 0, None, _ANSWER_POLL_SECONDS
        while not self.failure:
            header.heartbeat = int(time.monotonic() / _BEAT_SECONDS) & 0xFFFFFFFF
            if awaited and header.answered == asked:
                _settle(awaited, bytes(mailbox[: min(header.mail_size, _MAX_ANSWER_BYTES)]))
                awaited = None
            elif (presence := header.presence) > constants.YNP_SERVING:
                failed = "The agent in {} has failed.", "Try again."
                cause, remedy = _ENDINGS.get(presence, failed)
                self._fail(AttachError(cause.format(f"process {self._pid}"), remedy))
            with self._changed:
                if self._requests and not awaited:
                    message, awaited = self._requests.popleft()
                    mailbox[: len(message)] = message
                    asked, pause = asked + 1, _ANSWER_POLL_SECONDS
                    header.mail_size, header.asked = len(message), asked
                    self._region.ring()
                if not self.failure:
                    self._changed.wait(pause if awaited else _BEAT_SECONDS)
                    pause = min(pause * 1.2, _BEAT_SECONDS)
        for unanswered in filter(None, [awaited, *(answer for _, answer in self._requests)]):
            unanswered.set_exception(self.failure)

    def _fail(self, failure: AttachError) -> None:
        with self._changed:
            self.failure = self.failure or failure
            self._region.header.dismissed = 1
            self._region.ring()
            self._changed.notify()

    def _losses(self) -> dict[Kind, dict[str, int]]:
        before, self._lost = self._lost, {k: list(self._region.header.lost[k]) for k in Kind}
        return {
            kind: {
                why: now - then
                for why, now, then in zip(_LOSSES, self._lost[kind], before[kind], strict=True)
                if now > then
            }
            for kind in Kind
        }


def _settle(future: Future[str], answer: bytes) -> None:
    text = answer[1:].decode(errors="replace")
    if answer.startswith(b"-"):
        cause, _, remedy = text.partition("\n")
        future.set_exception(AttachError(cause, remedy))
    else:
        future.set_result(text)


@functools.cache
def sources() -> dict[str, str]:
    """Read once, like the library, so that an upgrade under a running daemon cannot part them."""

    def name(path: Path) -> str:
        parts = path.relative_to(_RESIDENT).with_suffix("").parts
        return ".".join(("ynp_attach.agent.resident", *parts)).removesuffix(".__init__")

    return {name(path): path.read_text("utf-8") for path in _RESIDENT.rglob("*.py")}
