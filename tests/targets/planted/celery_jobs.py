"""A Celery app whose broker is the current folder. Its worker sends itself the task in $FAULT."""

import os

import faults
from celery import Celery, signals

app = Celery(broker="filesystem://")
app.conf.broker_transport_options = {"data_folder_in": "queue", "data_folder_out": "queue"}
app.conf.worker_enable_remote_control = False


@app.task
def job(fault):
    faults.plant(fault)


@signals.worker_ready.connect
def send(**_):
    job.delay(os.environ["FAULT"])
