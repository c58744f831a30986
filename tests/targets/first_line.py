"""Makes a known number of calls within a millisecond, and prints how it was started."""

import os
import sys


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def main():
    fib(8)
    try:
        int("eight")
    except ValueError:
        print(sorted(os.environ.items()), sys.path, sys.modules.get("sitecustomize"), sys.argv[1:])


if __name__ == "__main__":
    main()
