"""Ways to raise, for a target that runs the lines it is sent. Each class is for one of them."""

import asyncio
import contextlib
import gc
import sys
import threading
import weakref


class Shop:
    class Deep(Exception):
        pass


class Passed(Exception):
    pass


class Stored(Exception):
    pass


class Wrapped(Exception):
    pass


class Awaited(Exception):
    pass


def fail(kind, depth=0):
    if depth:
        fail(kind, depth - 1)
    raise kind


def catch(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error


@contextlib.contextmanager
def _guard():
    try:
        yield
    finally:
        catch(fail, LookupError)


def _generate():
    yield fail(Passed)


def obstacle_course():
    try:
        try:
            with _guard(), threading.Lock():
                list(_generate())
        except KeyError:
            pass
        except Passed:
            raise
        finally:
            catch(fail, LookupError)
    except Passed as error:
        raise error


def wrap():
    try:
        {}[1]
    except KeyError as error:
        raise Wrapped from error


def raise_stored(times):
    stored = Stored()
    for _ in range(times):
        catch(fail, stored, 2)


async def _awaiting(depth):
    await asyncio.sleep(0)
    await _awaiting(depth - 1) if depth else fail(Awaited)


async def _gathering():
    await asyncio.gather(_awaiting(3), asyncio.sleep(0))


def await_failure():
    catch(asyncio.run, _gathering())


def import_missing():
    import no_such_module  # noqa: F401


class _Countdown:
    def __iter__(self):
        return self

    def __next__(self):
        raise StopIteration


def iterate():
    for _ in _Countdown():
        pass
    generator = (each for each in "ab")
    next(generator)
    generator.close()


def is_let_go():
    gc.disable()
    try:
        fail(Stored, 2)
    except Stored as error:
        reference = weakref.ref(error)
    return reference() is None


def recurse():
    recurse()


def at_the_c_limit():
    """Raise at each depth of calls through C, and name what comes out of those raises."""
    seen, stored = set(), Stored()

    def descend(_):
        try:
            raise stored
        except BaseException as error:
            nonlocal seen
            seen |= {error.__class__.__name__}
        stored.__traceback__ = None
        [*map(descend, "x")]

    sys.setrecursionlimit(3000)
    catch(descend, None)
    return seen


def waiting_thread(function, *arguments):
    """Returns a function that lets the thread go on, and waits for its end."""
    go = threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and function(*arguments), daemon=True)
    thread.start()
    return lambda: (go.set(), thread.join())


def lines_traced(function, *arguments):
    """What a debugger that comes and goes would see."""
    events = []

    def trace(frame, event, argument):
        events.append(event)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    function(*arguments)
    sys.settrace(before)
    return events
