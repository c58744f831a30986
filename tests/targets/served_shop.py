"""A Flask application for a WSGI server to run. It streams one answer, and tells its PID."""

import os
import time

import flask

app = flask.Flask("shop")


def slowly():
    yield b"secret"
    time.sleep(0.05)
    yield b"secret"


app.add_url_rule("/stream", "stream", lambda: flask.Response(slowly()))
app.add_url_rule("/pid", "pid", lambda: str(os.getpid()))
