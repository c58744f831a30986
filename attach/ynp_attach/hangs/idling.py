"""Tells a thread that waits for work, or for time to pass, from one that is held up."""

from collections.abc import Collection, Sequence

from ynp_attach.hangs.kernel import SystemCall
from ynp_attach.hangs.locks import Awaited

CALLS_NEEDED = 6

_READ, _POLL, _PPOLL = 0, 7, 271
_IDLE_SYSTEM_CALLS = {
    *(34, 35, 128, 130, 230),  # pause, nanosleep, sigtimedwait, sigsuspend, clock_nanosleep
    *(43, 288),  # accept
    *(232, 281, 441),  # epoll_wait
    *(23, 270),  # select; a socket with a timeout waits in poll instead
}
_IDLE_OPERANDS = {"_queue.SimpleQueue", "select.poll"}
_IDLE_INNERMOST = {
    "socket.accept",
    "selectors.select",
    "concurrent.futures.thread._worker",
    "threading._shutdown",
    "asyncio.unix_events._do_waitpid",
    "multiprocessing.resource_tracker.main",
}
# Callers of Condition.wait.
_IDLE_ON_A_CONDITION = {
    "threading.wait",  # of an Event
    "queue.get",
    "multiprocessing.queues._feed",
    "waitress.task.handler_thread",
}
# These wait some calls further in, on a pipe or on a lock that they share with other processes.
_IDLE_CALLERS = {
    "multiprocessing.queues.get",
    "multiprocessing.synchronize.wait",
    "billiard.queues.get_payload",  # Celery's fork of multiprocessing
}
_POOL_RESULTS = "multiprocessing.pool._handle_results"
_MAIN_THREAD_JOINS = {"queue.join", "multiprocessing.process.join"}


def idle_call(call: SystemCall) -> bool:
    """Tell whether the system call alone shows it, which spares a look at the stack."""
    if call.number in (_POLL, _PPOLL):
        return not call.second & 0xFFFFFFFF  # no descriptors
    return call.number in _IDLE_SYSTEM_CALLS or (call.number == _READ and not call.first)


def idle_stack(
    names: Sequence[str], operands: Collection[str], awaited: Awaited | None, is_main: bool
) -> bool:
    """`names` are those of a blocked thread's innermost calls."""
    if "subprocess._communicate" in names:
        return False
    if names[0] in _IDLE_INNERMOST:
        return True
    if awaited and (awaited.is_mutex or awaited.joined):
        return False
    return bool(
        _IDLE_CALLERS.intersection(names)
        or (names[0] == "threading.wait" and _IDLE_ON_A_CONDITION.intersection(names[1:2]))
        or (not awaited and _IDLE_OPERANDS.intersection(operands))
        or (is_main and _MAIN_THREAD_JOINS.intersection(names))
        or (names[0] == "multiprocessing.connection._recv" and _POOL_RESULTS in names)
    )
