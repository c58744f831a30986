"""The program of the manual's examples: a hot spot, a slow query, a leak, a deadlock, a stall.

It ends after ten minutes, so that the leak does no harm.
"""

import asyncio
import contextlib
import sqlite3
import threading
import time

SEARCH = "select max(cents) from products where name like ?"
receipts = []
stock, ledger = threading.RLock(), threading.RLock()
both_held = threading.Barrier(2)


class Receipt:
    def __init__(self, total):
        self.text = str(total).ljust(10_000)


def best_discount(cents):
    best = 0
    for rule in range(1, 60_000):
        best = rule if cents % rule == 0 else best
    return best


def search(database, word):
    return database.execute(SEARCH, [word]).fetchone()[0]


def checkout(database):
    cents = search(database, "%lamp%")
    with contextlib.suppress(ValueError):
        cents -= int("no coupon")
    receipts.append(Receipt(cents - best_discount(cents)))


def serve():
    database = sqlite3.connect(":memory:")
    database.execute("create table products (name, cents)")
    database.executemany("insert into products values ('oak lamp', ?)", zip(range(5000)))
    while True:
        checkout(database)
        time.sleep(0.02)


def sell(item="oak lamp"):
    with stock:
        both_held.wait()
        ledger.acquire()


def refund():
    with ledger:
        both_held.wait()
        stock.acquire()


def send_mail():
    time.sleep(0.5)


async def notify():
    for _ in range(600):
        await asyncio.sleep(0.5)
        send_mail()


async def main():
    for name, work in ("web", serve), ("seller", sell), ("refunder", refund):
        threading.Thread(target=work, name=name, daemon=True).start()
    print("READY", flush=True)
    await asyncio.create_task(notify(), name="mailer")


asyncio.run(main())
