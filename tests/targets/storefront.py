"""A small shop under load: web workers, a database, a mailer, an index that is rebuilt, a hang."""

import hashlib
import json
import queue
import random
import re
import sqlite3
import threading
import time
from decimal import Decimal
from string import Template

ROW = Template("<tr><td>$name</td><td>$price</td></tr>")
WORDS = ["red", "oak", "lamp", "desk", "wool", "rug", "steel", "chair", "linen", "shelf"]
requests, outbox = queue.Queue(), queue.Queue()
stock_lock = threading.RLock()


class Catalog:
    def __init__(self):
        self.database = sqlite3.connect(":memory:")
        self.database.execute("create table products (name, cents)")
        rows = [(" ".join(random.sample(WORDS, 3)), 100 + n) for n in range(6000)]
        self.database.executemany("insert into products values (?, ?)", rows)

    def query(self, word, limit):
        sql = "select * from products where name like ? order by cents desc limit ?"
        return self.database.execute(sql, ("%" + word + "%", limit)).fetchall()

    def search(self, word, limit=400):
        return [Product(*row) for row in self.query(word, limit)]


class Product:
    def __init__(self, name, cents):
        self.name, self.cents = name, cents
        self.slug = slugify(name)

    def price(self):
        return add_tax(best_discount(self.cents))


def slugify(name):
    return re.sub(r"\W+", "-", name).lower()


def best_discount(cents):
    best = cents
    for rule in range(1, 120):
        if cents % rule == 0:
            best = min(best, cents - rule)
    return best


def add_tax(cents):
    return (Decimal(cents) * Decimal("1.2") / 100).quantize(Decimal("0.01"))


def render_row(product):
    return ROW.substitute(name=product.name, price=product.price())


def render_page(products):
    return "".join(map(render_row, products))


def search_page(catalog):
    return render_page(catalog.search(random.choice(WORDS)))


def product_feed(catalog):
    return json.dumps([vars(product) for product in catalog.search("oak")], indent=2)


def check_password():
    return hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 12000)


def apply_coupon(code):
    try:
        return {5: "welcome"}[int(code)]
    except (KeyError, TypeError, ValueError):
        return None


def checkout(catalog):
    check_password()
    apply_coupon(random.choice(["10", "TEN", None]))
    outbox.put(sum(product.price() for product in catalog.search("lamp", 150)))


def serve():
    catalog = Catalog()
    while True:
        requests.get()(catalog)


def send_receipts():
    while True:
        outbox.get()
        time.sleep(0.15)


def rebuild_index():
    catalog = Catalog()
    while True:
        time.sleep(4)
        index = {}
        for word in WORDS * 8:
            for product in catalog.search(word, 2000):
                index.setdefault(product.slug, []).append(product)


def reconcile_stock():
    time.sleep(2)
    stock_lock.acquire()


def accept():
    while True:
        requests.put(random.choice([search_page] * 3 + [product_feed, checkout]))
        time.sleep(random.expovariate(45))


stock_lock.acquire()
jobs = {"web-1": serve, "web-2": serve, "web-3": serve, "web-4": serve}
jobs.update(mailer=send_receipts, indexer=rebuild_index, stock=reconcile_stock)
for name, job in jobs.items():
    threading.Thread(target=job, name=name, daemon=True).start()
print("READY", flush=True)
accept()
