"""The short-lived process that stops a target to queue the bootstrap, or to withdraw it.

It reads a pickled Errand from standard input, and exits with an Outcome.
"""

import os
import pickle
import sys
import time

from ynp_attach.agent.loading import seccomp
from ynp_attach.agent.loading.errand import Errand, Outcome
from ynp_attach.agent.loading.queue import Queue, QueueBusy
from ynp_attach.errors import BadMemory
from ynp_attach.process.freeze import Frozen, Unstoppable, frozen
from ynp_attach.process.memory import ProcessMemory, read_int
from ynp_attach.process.procfs import read_stat

_TRIES = 3
_PAUSE_SECONDS = 0.005


def carry_out(errand: Errand, process: Frozen) -> None:
    memory, layout, stub = ProcessMemory(errand.memory_fd), errand.layout, errand.stub
    if (
        read_int(memory, errand.runtime + layout.runtime_finalizing)
        or read_int(memory, errand.interpreter + layout.interp_id)
        or read_stat(f"/proc/{errand.pid}/task/{process.tid}").placement != errand.placement
    ):
        raise BadMemory("the interpreter is gone")
    queue = Queue(memory, layout, errand.runtime, errand.interpreter)
    if not stub:
        queue.withdraw(process, errand.ticket)
        return
    present = memory.read(stub.address, len(stub.code))
    if not stub.fits(present):
        raise BadMemory("the stub's place is taken")
    if present != stub.code:
        process.write_code(stub.address, stub.code)
    queue.post(process, stub.address, errand.ticket)
    if wake := errand.wake:
        process.end_wait(wake.number, wake.first, wake.result)


def read_policy(process: Frozen) -> set[bytes]:
    """The stop must not be what kills the process, so that much is settled before it ends."""
    try:
        programs = process.filters()
        seccomp.check(programs, (seccomp.RESTART,))
    except (OSError, seccomp.Lethal, seccomp.Undecided) as error:
        process.avoid_restarts()
        if isinstance(error, OSError):
            raise seccomp.Undecided from error
    if not programs:  # a kernel built without the request says the same as of no filter
        process.avoid_restarts()
        raise seccomp.Undecided
    return programs


def check_policy(errand: Errand) -> None:
    try:
        with frozen(errand.pid) as process:
            programs = read_policy(process)
        seccomp.check(programs)
    except seccomp.Undecided:
        if not errand.trust_seccomp:
            raise


def attempt(errand: Errand) -> int:
    try:
        ProcessMemory(errand.memory_fd).read(errand.runtime, 1)  # so the PID is still its own
        if errand.confined:
            check_policy(errand)
        with frozen(errand.pid) as process:
            carry_out(errand, process)
    except seccomp.Lethal as lethal:
        return Outcome.POLICY_KILLS + seccomp.CALLS.index(lethal.call)
    except seccomp.Undecided:
        return Outcome.POLICY_UNKNOWN
    except QueueBusy:
        return Outcome.BUSY
    except Unstoppable:
        return Outcome.UNSTOPPABLE
    except PermissionError:
        return Outcome.DENIED
    except (BadMemory, ProcessLookupError, FileNotFoundError):
        return Outcome.CHANGED
    except OSError:
        return Outcome.UNWRITABLE
    return Outcome.DONE


def main() -> None:
    errand = pickle.load(sys.stdin.buffer)
    for _ in range(_TRIES):
        if (outcome := attempt(errand)) is not Outcome.BUSY:
            break
        time.sleep(_PAUSE_SECONDS)
    os._exit(outcome)  # at once, since a thread may still be held


if __name__ == "__main__":
    main()
