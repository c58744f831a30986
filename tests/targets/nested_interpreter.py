"""Waits inside a sub-interpreter."""

from concurrent import interpreters

SOURCE = """
import os
def inside():
    os.read(0, os.write(1, b"READY\\n"))
inside()
"""


def outside():
    interpreters.create().exec(SOURCE)


outside()
