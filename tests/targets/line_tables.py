"""Prints the line table and true lines of each code object in files of the standard library.

The argument is how many files to pick, or "all".
"""

import dis
import json
import random
import sys
import sysconfig
import warnings
from pathlib import Path

# Steps of line and of bytecode too large for one entry, in both directions.
AWKWARD = "def f(x):\n for a in x:\n" + "\n" * 5000 + "  a = [" + "x.y, " * 300 + "]\n"
LEFT_OUT = {"site-packages", "test", "tests", "idle_test"}


def spans(code):
    if hasattr(code, "co_lines"):
        return [[start, end, line or 0] for start, end, line in code.co_lines()]
    starts = list(dis.findlinestarts(code))
    ends = [start for start, _ in starts[1:]] + [len(code.co_code)]
    return [[start, ends[index], line] for index, (start, line) in enumerate(starts)]


def show(code):
    table = code.co_linetable if hasattr(code, "co_lines") else code.co_lnotab
    where = f"{code.co_filename}:{code.co_name}"
    print(json.dumps([where, table.hex(), code.co_firstlineno, spans(code)]))
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            show(constant)


warnings.simplefilter("ignore")
library = Path(sysconfig.get_path("stdlib"))
if sys.argv[1] == "all":
    found = library.rglob("*.py")
    paths = [path for path in found if LEFT_OUT.isdisjoint(path.relative_to(library).parts)]
else:
    paths = random.Random(17).sample(sorted(library.glob("*.py")), int(sys.argv[1]))
show(compile(AWKWARD, "awkward", "exec"))
for path in paths:
    show(compile(path.read_bytes(), str(path), "exec"))
