"""Works or waits in the way that its argument names. On SIGTERM it says what it has noticed."""

import os
import select
import signal
import sys
import threading
import time

noticed = []


def ready():
    print("ready", flush=True)


def ticking():
    ready()
    while True:
        time.sleep(0.002)


def beside_worker(wait):
    def work():
        while True:
            time.sleep(0.002)

    threading.Thread(target=work, daemon=True).start()
    ready()
    wait()
    noticed.append("woke")


def joining():
    other = threading.Thread(target=time.sleep, args=[3600], daemon=True)
    other.start()
    ready()
    other.join()
    noticed.append("woke")


def timed_event():
    ready()
    threading.Event().wait(3600)
    noticed.append("woke")


def event_loop():
    import asyncio

    async def idle():
        ready()
        await asyncio.sleep(3600)
        noticed.append("woke")

    asyncio.run(idle())


def sleeping():
    beside_worker(lambda: time.sleep(3600))


def selecting():
    beside_worker(lambda: select.select([0], [], []))


def reading():
    ready()
    for line in sys.stdin:
        exec(line, {})
        print("done", flush=True)


def interrupted():
    """A signal handler raises all the time, and each exception must arrive."""

    class Alarm(Exception):
        pass

    def ring(*_):
        rung.append(1)
        raise Alarm

    def spin():
        signal.setitimer(signal.ITIMER_REAL, 0.0001)
        while not rung:
            pass

    signal.signal(signal.SIGALRM, ring)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # or Alarm could cut finish() short
    ready()
    while not signal.sigpending() & {signal.SIGTERM}:
        rung = []
        try:
            spin()
            noticed.append("lost an exception")
        except Alarm:
            pass
    finish()


def awaiting_alarm():
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(7))
    try:
        ready()
        os.read(0, 1)
        while True:
            time.sleep(0.002)
    except SystemExit as error:
        print("exit", error.code, flush=True)
    while True:
        time.sleep(0.002)


def churning():
    ready()
    while True:
        threads = [threading.Thread(target=time.sleep, args=[0.001]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def forking():
    descriptors = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    ready()
    while True:
        if not os.fork():
            os._exit(len(os.listdir("/proc/self/fd")) != descriptors)  # noqa: PTH208
        if os.wait()[1]:
            noticed.append("a child has other descriptors")


def finish(*_):
    os.write(1, f"noticed {noticed + sorted(set(globals()) - names)}\n".encode())
    os._exit(0)


names = {*globals(), "names"}
signal.signal(signal.SIGTERM, finish)
globals()[sys.argv[1]]()
