"""A link to the agent in a target that runs each line that it is sent."""

from ynp_attach.agent.loader import Loading
from ynp_attach.target import Target


def hosted(launch, python):
    process = launch("agent_host.py", python=python)
    target = Target.open(process.pid)
    loading = Loading(target, 30)
    while not (link := loading.poll()):
        print("pass", file=process.stdin, flush=True)  # it reaches no safe point while it reads
        process.stdout.readline()
        target.process.wait(0.005)
    link.ready.result(30)
    return process, link
