"""A link to the agent in a target that has loaded it by itself."""

import os
from importlib.util import find_spec

from ynp_attach.agent.link import Link
from ynp_attach.target import Target

LIBRARY = find_spec("ynp_attach.agent.native.libynp_agent").origin


def hosted(launch, python):
    fd = os.memfd_create("test", os.MFD_ALLOW_SEALING)
    process = launch("agent_host.py", LIBRARY, fd, python=python, pass_fds=[fd])
    link = Link(Target.open(process.pid), fd)
    os.close(fd)
    link.ready.result(30)
    return process, link
