"""Compares the output that a page shows with a real one, but for what differs from run to run."""

import re

_VARYING = [
    (r"(?<![\w.])/(?:[\w.-]+/)+", ""),  # folders
    (r"\b[a-z]?(?=[a-f]*\d)[0-9a-f]{8,}\b|\b0x[0-9a-f]+\b", "0"),  # ids and addresses
    (r"\d(?:[\d,.:-]*\d)?(?: ?(?:[nµum]?s|min|[KMG]i?B|B|[kKMG])\b)?", "0"),
    (r"\b0 (\w+?)s\b", r"0 \1"),  # 1 sample, 2 samples
    (r"[a-z_]+ 0%(, [a-z_]+ 0%)*$", "states"),  # a thread's, the longest first
    (r"\s+", " "),
]


def shape(line):
    for varying, constant in _VARYING:
        line = re.sub(varying, constant, line)
    return line.strip()


def missing(shown, real):
    """The lines shown that the real output lacks. `...` stands for any text."""
    shapes = [shape(line) for line in real.splitlines()]

    def appears(line):
        pattern = ".*".join(re.escape(shape(part)) for part in line.split("..."))
        return any(re.fullmatch(pattern, each) for each in shapes)

    return [line for line in shown if line.strip() and not appears(line)]
