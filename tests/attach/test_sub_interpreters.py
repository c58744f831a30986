"""A sub-interpreter's frames are on the thread that runs it, whichever thread made it."""

import pytest

from tests.attach.staging import send
from tests.attach.watching import dump_when, watching
from tests.waiting import until

PROGRAM = """
import _xxsubinterpreters as interpreters, os, threading
def on_thread(name, job):
    thread = threading.Thread(target=job, name=name)
    thread.start(), thread.join()
def enter():
    name = threading.current_thread().name
    interpreters.run_string(made, f'''if 1:
        import os
        def inside(name):
            os.read(0, os.write(1, b"\\\\n"))
        inside({name!r})''')
made = interpreters.create()
on_thread("first", enter)
enter()
on_thread("second", enter)
"""


@pytest.mark.parametrize("python", ["3.11", "3.12"], indirect=True)
def test_a_thread_state_that_is_lent_follows_its_borrower(spawn, python):
    process = spawn(python.path, "-c", PROGRAM)
    process.stdout.readline()

    def inside(threads):
        return {
            name: frame.locals[0].value
            for name, thread in threads.items()
            for frame in thread.frames
            if frame.function.name == "inside"
        }

    def sampled_inside():
        return [run for run in watch.more(5).runs() if "inside" in run.names]

    with watching(process.pid) as watch:
        for turn, name in enumerate(["first", "MainThread", "second"]):
            if turn:
                send(process, "")
                process.stdout.readline()
            assert inside(dump_when(process.pid, inside, locals=True)) == {name: repr(name)}
            until(lambda name=name: name in {run.thread for run in sampled_inside()})
        assert not [run for run in sampled_inside() if "enter" not in run.names]
