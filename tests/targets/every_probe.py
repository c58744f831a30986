"""Makes each kind of call that a probe watches, a known number of times, and prints the results."""

import http.client
import os
import sqlite3
import subprocess
import threading
from pathlib import Path
from wsgiref import simple_server

ROUNDS = 3


def application(environ, start_response):
    start_response("200 OK", [])
    return [b"secret"]


def serve(server):
    for _ in range(ROUNDS):
        server.handle_request()


def chore(db, port):
    with Path(os.devnull).open("wb", buffering=0) as file:
        file.write(bytearray(200000))
    rows = db.execute("select ?, 'secret'", ["secret"]).fetchall()
    try:
        db.execute("select * from nowhere")
    except sqlite3.OperationalError as error:
        rows.append(repr(error))
    client = http.client.HTTPConnection("127.0.0.1", port)
    client.request("POST", "/chore?secret", headers={"Token": "secret"})
    return rows, client.getresponse().read(), subprocess.call(["false", "secret"])


def main():
    simple_server.WSGIRequestHandler.log_message = lambda *_: None
    server = simple_server.make_server("127.0.0.1", 0, application)
    thread = threading.Thread(target=serve, args=[server], name="server")
    thread.start()
    db = sqlite3.connect(":memory:")
    print([chore(db, server.server_port) for _ in range(ROUNDS)])
    thread.join()
    try:
        thread.start()
    except RuntimeError as error:
        print(error, flush=True)


main()
