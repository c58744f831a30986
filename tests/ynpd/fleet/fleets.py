"""Daemons on one broker as the hosts of a fleet, with an authority and an operator."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import ynp
from tests.waiting import until
from tests.ynpd.fleet import brokers
from ynp.v1.session_pb2 import RECORDING_STATE_RUNNING
from ynpd.server import authority
from ynpd.server.roles import Role

YNP = Path(sys.executable).with_name("ynp")


class Fleet:
    """All its daemons see the same processes. A session's app_name gives one to one host."""

    def __init__(self, cluster, folder, stack):
        self.cluster, self.folder, self.daemons = cluster, folder, {}
        self._stack = stack
        authority.create(folder)
        self.environment = {
            "YNP_ADDRESS": cluster.url,
            "YNP_BROKER_TOKEN": cluster.token,
            "YNP_CA": str(folder / "ca.pem"),
            "YNP_CERTIFICATE": str(self.client("alice", Role.OPERATOR)),
        }

    def client(self, name, role):
        return authority.issue_client(self.folder, name, role).path

    def add(self, *names, url=None):
        for name, issued in zip(names, authority.issue_hosts(self.folder, names), strict=True):
            options = [f"ssl_certificate={issued.path}", f"ssl_certificate_key={issued.path}"]
            options.append(f"ssl_client_ca={self.folder}/ca.pem")
            started = brokers.daemon(self.cluster, name, *options, url=url, wait=False)
            self.daemons[name] = self._stack.enter_context(started)
        for name in names:
            self.daemons[name].await_broker()

    def attach(self, name, pid, app):
        with ynp.connect(self.daemons[name].local) as client:
            return client.attach(pid, [f"app_name={app}"], shared=True).id

    def sessions(self, name):
        with ynp.connect(self.daemons[name].local) as client:
            return [session.info for session in client.sessions()]

    def sampling(self, name):
        """The sessions that sample now, and have samples."""
        return [
            each
            for each in self.sessions(name)
            if each.recordings[0].state == RECORDING_STATE_RUNNING and each.recordings[0].samples
        ]

    def await_sampling(self, *names):
        for name in names:
            until(lambda name=name: self.sampling(name))

    def start_ynp(self, *arguments):
        return subprocess.Popen(
            [YNP, *map(str, arguments)],
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


def unique_app():
    """No process of anybody else's has this name."""
    return f"shop{secrets.token_hex(6)}"


@contextmanager
def fleet(*names, nodes=1):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        made = Fleet(stack.enter_context(brokers.cluster(nodes)), folder, stack)
        if names:
            made.add(*names)
        yield made
