"""Five faults, for any framework to run. Each writes its PID to `planted` once it is in place."""

import os
import sqlite3
import threading
import time
from pathlib import Path

REPORT = """
WITH RECURSIVE days(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM days WHERE n < 500000)
SELECT sum(n) FROM days
"""
receipts = []
stock, ledger = threading.RLock(), threading.RLock()


class Receipt:
    def __init__(self):
        self.scan = bytes(20_000)


def announce():
    Path("planted").write_text(f"{os.getpid()}\n")


def checksum():
    total = 0
    while True:
        total = (total * 31 + 7) % 1_000_003


def hot_spot():
    announce()
    checksum()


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
    threading.Thread(target=checksum, name="indexer").start()
    hot_spot()


def slow_query():
    database = sqlite3.connect(":memory:")
    announce()
    while True:
        database.execute("SELECT 1").fetchall()
        database.execute(REPORT).fetchall()
        time.sleep(0.01)


def leak():
    receipts.extend(Receipt() for _ in range(2000))
    announce()


def plant(name):
    globals()[name]()
