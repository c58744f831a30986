"""Spins in a thread, a function and a file whose names hold escape codes and Rich markup."""

import threading

NAME = "[bold]\x1b]0;title\x07\x9b31m\u202e"


def spin():
    print("READY", flush=True)
    while True:
        pass


names = {"co_name": NAME, "co_qualname": NAME, "co_filename": NAME}
spin.__code__ = spin.__code__.replace(
    **{field: name for field, name in names.items() if hasattr(spin.__code__, field)}
)
threading.current_thread().name = NAME
spin()
