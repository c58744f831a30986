"""Runs the web server on loopback, in a thread that leaves signals to the command."""

import errno
import socket
import threading
from collections.abc import Generator
from contextlib import contextmanager

import uvicorn

import ynp
from ynpd.web.app import Site, create_app
from ynpd.web.guard import Guard, Keys

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        why = "it is taken" if error.errno == errno.EADDRINUSE else error.strerror
        raise ynp.Unavailable(
            f"Cannot listen on port {port}: {why}.", "Choose another --port, or leave it out."
        ) from error
    # Connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(listener: socket.socket, site: Site, keys: Keys) -> Generator[threading.Thread]:
    config = uvicorn.Config(
        Guard(create_app(site), keys),
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # paths hold the token
        proxy_headers=False,  # the guard needs the true peer
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="web")
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join()
