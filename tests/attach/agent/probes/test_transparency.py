"""An application cannot tell that it is probed, and is left as it was found."""

import pytest

from tests.attach.agent.probes.probed import told
from tests.waiting import until
from ynp_attach.errors import AttachError

# Stand-ins for the two libraries that are not installed in every interpreter.
LIBRARIES = """
    import asyncio, sys, types
    class AsyncClient:
        async def _send_single_request(self, request):
            await asyncio.sleep(0)
            return 1 / request
    class BaseConnection:
        def _commit_gen(self, divisor):
            return (yield 'wait') / divisor
    for name, cls in ('httpx._client', AsyncClient), ('psycopg._connection_base', BaseConnection):
        setattr(sys.modules.setdefault(name, types.ModuleType(name)), cls.__name__, cls)
"""

OBSERVATIONS = """
    import copy, gc, inspect, io, os, pickle, socket, sqlite3, subprocess, threading, traceback
    import warnings, weakref
    thread, file = threading.Thread(name='idle'), open(os.devnull, 'wb', buffering=0)
    early_join, early_write = thread.join, {file.write: 'found'}
    class Loud(io.FileIO):
        name = property(lambda self: print('asked'), lambda self, name: None)
    class Held: pass
    def failure(function, *arguments):
        try:
            function(*arguments)
        except BaseException as error:
            return repr(error), [f.name for f in traceback.extract_tb(error.__traceback__)]
    def freed():
        held = Held()
        def fail(held):
            thread.join()
        failure(fail, held)
        return weakref.ref(held)
    def generator(divisor):
        steps = BaseConnection()._commit_gen(divisor)
        return inspect.isgenerator(steps), next(steps), failure(steps.send, 6)
    async def caller():
        coroutine = AsyncClient()._send_single_request(2)
        return type(coroutine), coroutine.__qualname__, await coroutine
    def warned():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter('always')
            open(os.devnull, 'rb', buffering=1).close()
        return [(w.filename, w.lineno) for w in caught]
    def observe():
        join = threading.Thread.join
        return [
            os.open in os.supports_dir_fd, hash(open), early_write.get(file.write),
            thread.join == early_join, hash(join), repr(join), str(inspect.signature(join)),
            inspect.isfunction(join), pickle.loads(pickle.dumps(join)) is join,
            copy.deepcopy(join) is join, pickle.dumps(open), type(file.write), freed()(), warned(),
            inspect.iscoroutinefunction(AsyncClient()._send_single_request),
            failure(thread.join), failure(open), failure(os.read, -1, 1), failure(file.write, ''),
            failure(socket.socket().send), failure(__import__, 'no_such_module'),
            failure(sqlite3.connect(':memory:').execute, 1), Loud(os.devnull).read(),
            generator(2), generator(0), asyncio.run(caller()),
        ]
    gc.disable()
"""

NAMESPACES = """
    import _frozen_importlib, http.client, subprocess, sys, threading
    owners = [_frozen_importlib, http.client.HTTPConnection, subprocess.Popen, threading.Thread]
    def state():
        return [{k: id(v) for k, v in vars(o).items()} for o in owners], set(sys.modules)
    before = state()
"""


def test_calls_behave_as_they_did(shared_probed, python):
    target = shared_probed(python)
    target.run(LIBRARIES + OBSERVATIONS)
    plain = target.run("print(*observe(), sep='\\n')")
    target.start()
    assert target.run("print(*observe(), sep='\\n')") == plain
    events = told(target.drain())
    assert ("commit", "", "", None) in events
    assert ("commit", "", "ZeroDivisionError", None) in events
    assert ("join", "idle", "RuntimeError", None) in events

    failing = "print(failure(asyncio.run, AsyncClient()._send_single_request(0)))"
    probed_failure = target.run(failing)
    assert ("", "", "ZeroDivisionError", None) in told(target.drain())
    target.stop()
    if python.minor >= 11:
        assert probed_failure == target.run(failing)
    assert target.run("print(*observe(), sep='\\n')") == plain


def test_stopping_restores_everything_however_often_it_started(shared_probed):
    target = shared_probed()
    target.run(NAMESPACES)
    for _ in range(1000):
        target.start()
    target.run("t = threading.Thread(name='once'); t.start(); t.join(); assert state() != before")
    assert [e.operation for e in target.drain() if e.subject == "once"].count("join") == 1
    target.stop()
    target.drain()
    target.run("assert state() == before; open('/dev/null').close()")
    assert not target.drain()


def test_a_probe_that_was_wrapped_since_goes_inert(probed):
    target = probed()
    target.run("import threading; t = threading.Thread(name='t'); t.start()")
    target.start("threads")
    target.run("""
        inner = threading.Thread.join
        theirs = threading.Thread.join = lambda self: print('theirs') or inner(self)
    """)
    target.stop()
    assert target.run("assert threading.Thread.join is theirs; t.join()") == "theirs"
    target.start("threads")
    assert target.run("t.join()") == "theirs"
    assert told(target.drain()) == [("join", "t", "", None)]


def test_probes_come_and_go_under_busy_threads(shared_probed, python):
    target = shared_probed(python)
    target.run("""
        import os, socket, sqlite3, sys, threading
        sys.setswitchinterval(1e-4)
        going, faults = True, []
        threading.excepthook = faults.append
        def work():
            db, (left, right) = sqlite3.connect(':memory:'), socket.socketpair()
            while going:
                left.sendall(b'x')
                assert right.recv(9) == b'x' and db.execute('select 1').fetchall() == [(1,)]
                child = threading.Thread(target=lambda: open(os.devnull).close())
                child.start(), child.join()
        workers = [threading.Thread(target=work) for _ in range(3)]
        for worker in workers:
            worker.start()
    """)
    header = target.host.link._region.header
    for _ in range(10):
        target.start()
        until(lambda: header.events_written > header.events_read)
        target.stop()
        target.drain()  # only now, or on a busy machine each drain would be longer than the last
    target.run("going = False; [w.join() for w in workers]; assert not faults, faults")
    assert {event.probe for event in target.events} <= {"files", "sockets", "sql", "threads"}
    assert {e.subject for e in target.events if e.operation == "execute"} <= {"select ?"}


def test_a_weak_reference_to_a_watched_method_outlasts_the_probes(shared_probed, python):
    target = shared_probed(python)
    target.run("import gc, threading, weakref; thread = threading.Thread(daemon=True)")
    target.start("threads")
    target.run("weak = weakref.WeakMethod(thread.start); weakref.ref(threading.Thread.join)")
    target.stop()
    target.run("gc.collect(); weak()(); thread.join(); del weak; gc.collect()")


def test_a_forked_child_has_no_probes(shared_probed):
    target = shared_probed()
    target.run(NAMESPACES)
    target.start("files", "threads")
    target.run("""
        import os
        if not os.fork():
            open('/dev/zero').close()
            os._exit(state() != before)
        assert os.wait()[1] == 0
    """)
    assert "/dev/zero" not in [event.subject for event in target.drain()]


def test_a_signal_handler_that_raises_while_a_probe_is_put_in_reaches_the_import(probed):
    target = probed()
    target.start("sql")
    target.run("""
        import signal, sys
        def interrupt(frame, event, _):
            if frame.f_code.co_filename.startswith('<ynp>'):
                sys.setprofile(None)
                signal.raise_signal(signal.SIGALRM)
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(7))
        sys.setprofile(interrupt)
        try:
            import _sqlite3
        except SystemExit as error:
            status = error.code
        assert status == 7
        import sqlite3
        assert sqlite3.connect(':memory:').execute('select 1').fetchall() == [(1,)]
    """)
    target.host.finish()


def test_an_unknown_probe_is_refused(shared_probed):
    with pytest.raises(AttachError, match="no probe 'mail'"):
        shared_probed().start("mail")
