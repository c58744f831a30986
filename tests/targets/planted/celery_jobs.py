"""A Celery app whose broker is the current folder. Each line of input names a fault to run."""

import sys
import threading
from pathlib import Path

import faults
from celery import Celery, signals

app = Celery(broker="filesystem://")
app.conf.broker_transport_options = {
    "data_folder_in": "queue",
    "data_folder_out": ".",
    "polling_interval": 0.1,
}
app.conf.worker_enable_remote_control = False


@app.task
def job(fault):
    faults.plant(fault)


def send():
    for line in sys.stdin:
        job.delay(line.strip())
        # This broker would take a file that is still being written, and the worker die of it.
        for message in Path().glob("*.msg"):
            message.rename("queue" / message)


@signals.worker_ready.connect
def start_sending(**_):
    threading.Thread(target=send, daemon=True).start()
