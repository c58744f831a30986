"""Starting threads, their whole run, and waiting for them."""

from ynp_attach.agent.resident.probes.rules import Watch, own

_NAME = [own("_name")]

WATCHES = [
    Watch("threading", "Thread.start", "start", _NAME),
    Watch("threading", "Thread._bootstrap_inner", "run", late_subject=_NAME),
    Watch("threading", "Thread.join", "join", _NAME),
]
