"""Uses difflib for a minute to correct misspelt names of the standard library's modules."""

import difflib
import itertools
import pkgutil
import sysconfig
import time


def correct(word, names):
    return difflib.get_close_matches(word, names)


def main():
    names = [module.name for module in pkgutil.iter_modules([sysconfig.get_path("stdlib")])]
    print("READY", flush=True)
    deadline = time.monotonic() + 60
    for name in itertools.cycle(names):
        correct(name[1:] + name[0], names)
        if time.monotonic() > deadline:
            break


main()
