"""A uvicorn server on the loop that is named. Its first line is its port."""

import asyncio
import socket
import sys
import time

import uvicorn


def sleeping():
    time.sleep(0.5)


def spinning():
    end = time.monotonic() + 0.5
    while time.monotonic() < end:
        pass


async def query():
    await asyncio.sleep(0.002)


async def app(scope, receive, send):
    await query()
    if stall := {"/sleeping": sleeping, "/spinning": spinning}.get(scope["path"]):
        stall()
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
config = uvicorn.Config(app, loop=sys.argv[1], lifespan="off", log_level="error")
uvicorn.Server(config).run([listener])
