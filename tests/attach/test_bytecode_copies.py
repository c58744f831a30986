"""A free-threaded build gives each thread its own copy of a function's bytecode."""

import pytest

from tests.attach.staging import order
from tests.attach.watching import watching
from tests.waiting import until

SOURCE = """def known():
    arrived.release()
    gate.acquire()
"""


@pytest.mark.parametrize("python", ["3.14t"], indirect=True)
def test_late_threads_have_true_lines_in_a_function_that_is_known(launch, python):
    process = launch("obedient.py", python=python)
    order(process, "from threading import *; arrived, gate = Semaphore(0), Lock(); gate.acquire()")
    order(process, f"exec({SOURCE!r})")

    def waiting():
        return {run.thread for run in watch.more(5).runs() if run.names[-1] == "known"}

    with watching(process.pid) as watch:
        for count in 1, 40:  # the second time, the table of copies has to grow
            order(process, f"for _ in range({count}): Thread(target=known).start()")
            order(process, f"for _ in range({count}): arrived.acquire()")
            until(lambda count=count: len(waiting()) >= count)
    lines = {line for _, number, line in watch.stacks if watch.functions[number].name == "known"}
    assert 3 in lines and lines <= {1, 2, 3}
    assert watch.failed.total() <= 0.01 * watch.samples
