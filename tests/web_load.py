"""Puts load on tests/targets/web_app.py."""

import contextlib
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor


def _connect(port):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30))


def _ask(connection, path):
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    assert response.status == 204


def get(port, path):
    with _connect(port) as connection:
        _ask(connection, path)


@contextlib.contextmanager
def load(port, clients=8):
    over = threading.Event()

    def client():
        with _connect(port) as connection:
            while not over.is_set():
                _ask(connection, "/")

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client) for _ in range(clients)]
        try:
            yield
        finally:
            over.set()
    for each in running:
        each.result()
