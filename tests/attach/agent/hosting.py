"""A link to the agent in a target that runs each line that it is sent."""

import select
import time

from ynp_attach.agent.loader import Loading
from ynp_attach.target import Target


def load_while_reading(process, loading):
    """It reaches no safe point while it reads, and at one it waits for the loader."""
    while not (link := loading.poll()):
        print("pass", file=process.stdin, flush=True)
        while not select.select([process.stdout], [], [], 0.002)[0]:
            loading.poll()
        assert process.stdout.readline() == "done\n"
        time.sleep(0.005)
    return link


def hosted(launch, python):
    process = launch("agent_host.py", python=python)
    link = load_while_reading(process, Loading(Target.open(process.pid), 30))
    link.ready.result(30)
    return process, link
