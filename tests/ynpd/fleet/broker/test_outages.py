"""Brokers and daemons that go away and come back."""

import io
import signal
import tempfile

import pytest

import ynp
from tests.waiting import PATIENCE, until
from tests.ynpd.fleet import brokers
from ynp.addresses import open_channel
from ynp.connection import Connection
from ynp.v1.session_pb2 import SESSION_STATE_ENDED, WatchSessionRequest
from ynpd.server.self_signed import own_identity

SIZE = 24 << 20  # far more than gRPC and the tunnel hold between them


class Interrupted(io.BytesIO):
    """A file that calls `mishap` when its first bytes come."""

    def __init__(self, mishap):
        super().__init__()
        self._mishap = mishap

    def write(self, data):
        if not self.tell():
            self._mishap()
        return super().write(data)


def test_a_download_outlives_two_of_three_nodes(aim):
    """Both ends know of the first node alone."""
    with brokers.cluster(3) as cluster, brokers.daemon(cluster, "a") as daemon:
        aim(daemon)
        id, path = brokers.padded_snapshot(daemon, SIZE)

        def mishap():
            cluster.nodes[0].kill()
            daemon.await_broker(2)
            cluster.node_of("ynpd a").kill()

        with ynp.connect() as client:
            client.snapshot(id).download(file := Interrupted(mishap))
        assert file.getvalue() == path.read_bytes()
        daemon.await_broker(3)


def test_a_session_a_stream_and_a_download_outlive_a_restart(aim, launch):
    with (
        brokers.cluster(config="max_payload: 16KB") as cluster,
        brokers.daemon(cluster, "a") as daemon,
    ):
        aim(daemon)
        (node,) = cluster.nodes
        id, path = brokers.padded_snapshot(daemon, SIZE)
        target = launch("obedient.py")
        with ynp.connect() as client, ynp.connect(daemon.local) as local:
            session = client.attach(target.pid, ["sampling"])
            changes = client.watch_snapshots()
            next(changes)
            meanwhile = []

            def mishap():
                node.kill()
                daemon.await_line("keeps trying")
                same = local.session(session.id)
                before = same.grid().coverage.samples
                until(lambda: same.grid().coverage.samples > before)
                meanwhile.append(same.capture().id)
                node.start()

            client.snapshot(id).download(file := Interrupted(mishap))
            assert file.getvalue() == path.read_bytes()
            assert any(meanwhile[0] in [s.id for s in each.snapshots] for each in changes)
            changes.close()


def test_a_daemon_may_start_before_its_broker_and_stop_after_it(aim):
    with brokers.cluster() as cluster:
        (node,) = cluster.nodes
        node.kill()
        with brokers.daemon(cluster, "a", wait=False) as daemon:
            daemon.await_line(f"Cannot reach the broker at {cluster.url}: Connection refused")
            aim(daemon)
            with pytest.raises(ynp.Unavailable, match=r"reach the broker .*: Connection refused"):
                ynp.connect()
            node.start()
            daemon.await_broker()
            assert len(daemon.said("Cannot reach")) == 1
            with ynp.connect() as client:
                assert client.sessions() == []
                node.process.send_signal(signal.SIGSTOP)
                daemon.process.terminate()
                assert daemon.process.wait(PATIENCE) == 0
            assert not daemon.said("Traceback")


def test_a_client_follows_a_daemon_that_restarts(hub, aim):
    with tempfile.TemporaryDirectory() as state, brokers.daemon(hub, "a", state=state) as first:
        aim(first)
        with ynp.connect() as client, ynp.connect() as unused:
            changes = client.watch_snapshots()
            next(changes)
            first.process.terminate()
            with pytest.raises(ynp.Unavailable, match="has gone away"):
                list(changes)
            assert first.process.wait() == 0

            def answers():
                try:
                    return client.sessions() == []
                except ynp.Unavailable:
                    return False

            with brokers.daemon(hub, "a", state=state):
                assert unused.sessions() == []
                until(answers)


def test_a_watch_outlasts_an_outage_longer_than_the_timeout(aim, launch):
    with brokers.cluster() as cluster, brokers.daemon(cluster, "a") as daemon:
        aim(daemon)
        (node,) = cluster.nodes
        with ynp.connect(daemon.local) as local:
            session = local.attach(launch("obedient.py").pid, ["sampling"])
            with open_channel(daemon.address) as channel:
                link = Connection(daemon.address, channel, timeout=0.1)
                changes = link.watch(
                    link.stub.WatchSession, WatchSessionRequest(session_id=session.id)
                )
                next(changes)
                node.kill()
                before = session.grid().coverage.samples
                until(lambda: session.grid().coverage.samples > before + 100)
                session.detach(discard=True)
                node.start()
                assert any(each.session.state == SESSION_STATE_ENDED for each in changes)


def test_a_broker_with_tls_of_its_own(aim, monkeypatch, tmp_path):
    """Any certificate for 127.0.0.1 will do for the broker."""
    own = tmp_path / "broker.pem"
    own_identity(own, "localhost")
    with brokers.cluster(
        config=f'tls {{ cert_file: "{own}", key_file: "{own}", timeout: 60 }}'
    ) as cluster:
        with pytest.raises(ynp.Unavailable, match=r"(?s)not trusted.*SSL_CERT_FILE"):
            ynp.connect(f"{cluster.url}/a")
        monkeypatch.setenv("SSL_CERT_FILE", str(own))
        with brokers.daemon(cluster, "a") as daemon:
            aim(daemon)
            with ynp.connect() as client:
                cluster.nodes[0].kill()
                cluster.nodes[0].start()
                assert client.sessions() == []
            assert not daemon.said("eof_received")
