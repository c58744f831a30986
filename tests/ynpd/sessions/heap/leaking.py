"""A leak for obedient.py to plant, and its size in a memory snapshot."""

LEAK = (
    "import sys, types; shop = sys.modules['shop'] = types.ModuleType('shop');"
    "shop.Order = type('Order', (), {'__module__': 'shop'});"
    "shop.cache = {f'secret-{n}': shop.Order() for n in range(20_000)}"
)


def orders(source):
    return next(row.count for row in source.classes().rows if row.name == "Order")
