"""Leaks strings into a dict and orders into a list, and as much again for each line of input.

A list and a dict share the accounts, which do not grow.
"""

import sys


class Order:
    def __init__(self, number):
        self.body = b"%1000d." % number


class Service:
    def __init__(self):
        self.orders = []


cache = {}
service = Service()
accounts = [bytearray(10_000) for _ in range(100)]
by_number = dict(enumerate(accounts))
Marked = type("<img src=x onerror=alert(1)>\x1b[2J", (), {})
marked = [Marked() for _ in range(7)]
Marked.spares = [Marked() for _ in range(3)]


def leak():
    for _ in range(4000):
        cache[f"token-{len(cache)}"] = f"secret-{len(cache):2000}"
    service.orders.extend(Order(number) for number in range(3000))


leak()
print(hex(id(cache)), flush=True)
for _ in sys.stdin:
    leak()
    print("grown", flush=True)
