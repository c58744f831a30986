"""Three chains of calls that never call each other, in any of the ways that Python can call.

usage: chains.py [WAY [LEAF_LOOPS]]

Chain a is a_0 > a_1 > ... > a_7, and b and c are alike. They cost the same and run 6, 3 and 1 times
a round. A sampled stack that mixes letters, skips a number or lacks `main` never existed.
"""

import sys

LENGTH = 8
WAY = sys.argv[1] if len(sys.argv) > 1 else "plain"
LOOPS = int(sys.argv[2]) if len(sys.argv) > 2 else 50

SPIN = "for _ in range(LOOPS): pass"
# For each way: a link, the leaf, and how `main` enters a chain.
WAYS = {
    "plain": ("def {me}(): return {next}() + 1", "def {me}():\n {spin}\n return 0", "{me}()"),
    "method": (
        "def {me}(self): return self.{next}() + 1\nBox.{me} = {me}",
        "def {me}(self):\n {spin}\n return 0\nBox.{me} = {me}",
        "box.{me}()",
    ),
    "property": (
        "def {me}(self): return self.{next} + 1\nBox.{me} = property({me})",
        "def {me}(self):\n {spin}\n return 0\nBox.{me} = property({me})",
        "box.{me}",
    ),
    "init": (
        "def {me}(self): New_{next}()\nclass New_{me}: __init__ = {me}",
        "def {me}(self):\n {spin}\nclass New_{me}: __init__ = {me}",
        "New_{me}()",
    ),
    "generator": (
        "def {me}():\n for item in {next}(): yield item",
        "def {me}():\n {spin}\n yield 0",
        "list({me}())",
    ),
    "coroutine": (
        "async def {me}(): return await {next}() + 1",
        "async def {me}():\n {spin}\n return 0",
        "next({me}().__await__(), None)",
    ),
    "callback": (
        "def {me}(item): return max((item,), key={next})",
        "def {me}(item):\n {spin}\n return 0",
        "{me}(0)",
    ),
}


class Box:
    pass


box = Box()
link, leaf, entry = WAYS[WAY]
for letter in "abc":
    for i in range(LENGTH):
        source = leaf if i == LENGTH - 1 else link
        exec(source.format(me=f"{letter}_{i}", next=f"{letter}_{i + 1}", spin=SPIN))

calls = "".join("\n  " + entry.format(me=f"{letter}_0") for letter in "abaabacaba")
exec(f"def main():\n print('READY', flush=True)\n while True:{calls}\nmain()")
