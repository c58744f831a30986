"""Five faults, for any framework to run.

Each writes its PID to `planted` once it is in place. All but the deadlock end once that file has
been removed, and `mended` says that they have.
"""

import os
import sqlite3
import threading
import time
from pathlib import Path

REPORT = """
WITH RECURSIVE days(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM days WHERE n < 200000)
SELECT sum(n) FROM days
"""
PLANTED = Path("planted")
receipts = []
stock, ledger = threading.RLock(), threading.RLock()


class Receipt:
    def __init__(self):
        self.scan = bytes(20_000)


def announce():
    PLANTED.write_text(f"{os.getpid()}\n")


def checksum():
    total = 0
    for _ in range(500_000):
        total = (total * 31 + 7) % 1_000_003


def index():
    while PLANTED.exists():
        checksum()


def hot_spot():
    announce()
    index()


def transfer(first, second, both_hold_one):
    with first:
        both_hold_one.wait()
        with second:
            pass


def deadlock():
    both_hold_one = threading.Barrier(2, action=announce)
    threading.Thread(target=transfer, args=(ledger, stock, both_hold_one), name="refunds").start()
    transfer(stock, ledger, both_hold_one)


def contention():
    indexer = threading.Thread(target=index, name="indexer")
    indexer.start()
    hot_spot()
    indexer.join()


def slow_query():
    database = sqlite3.connect(":memory:")
    announce()
    while PLANTED.exists():
        database.execute("SELECT 1").fetchall()
        database.execute(REPORT).fetchall()
        time.sleep(0.01)


def leak():
    receipts[:] = (Receipt() for _ in range(2000))
    announce()


def plant(name):
    globals()[name]()
    Path("mended").touch()
