"""The client: a connection to one daemon, and the calls that need no session."""

import os
from collections.abc import Generator, Iterable, Mapping
from datetime import timedelta
from typing import Self

from ynp import addresses, requests, times
from ynp.connection import YEARS, Connection
from ynp.errors import NotFound, Unavailable
from ynp.pieces import join_stacks
from ynp.session import Session
from ynp.sources import Snapshot, Source
from ynp.v1 import library_pb2, process_pb2, session_pb2


class Client:
    """What `connect` returns. Closing it leaves the daemon's sessions as they are."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.address = connection.address

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def processes(self, *, parent: int | None = None) -> list[process_pb2.ProcessEntry]:
        """The Python processes that the daemon can see, or only the children of `parent`."""
        link = self._connection
        request = process_pb2.ListProcessesRequest(
            parent_pid=0 if parent is None else requests.pid(parent)
        )
        parts = link.stream(link.stub.ListProcesses, request)
        listed = (process for part in parts for process in part.processes)
        # An older daemon ignores the request's field, and lists them all.
        return [process for process in listed if parent in (None, process.parent_pid)]

    def dump(
        self,
        pid: int,
        *,
        blocking: bool = False,
        children: bool = False,
        locals: bool = False,
        tasks: bool = False,
    ) -> process_pb2.DumpResponse:
        """Every thread's stack, now; with `children`, those of its Python descendants too.

        `locals` adds each frame's variables, and `tasks` every asyncio task.
        """
        link = self._connection
        request = process_pb2.DumpRequest(
            pid=requests.pid(pid), blocking=blocking, children=children, locals=locals, tasks=tasks
        )
        timeout = link.bulk_timeout if locals or tasks else link.timeout
        dump = link.merge(link.stub.Dump, request, process_pb2.DumpResponse(), timeout)
        _join_children(dump)
        for process in dump, *dump.children:
            join_stacks(process.threads)
            join_stacks(process.tasks)
        return dump

    def attach(
        self,
        pid: int,
        options: Iterable[str] = (),
        *,
        wait: float | timedelta | str = 0,
        shared: bool = False,
        files: Mapping[str, str] | None = None,
        while_watched: bool = False,
        patience: float | timedelta | str | None = None,
    ) -> Session:
        """Begin a session of your own, or join the process's `shared` one, as `ynp attach` does.

        `wait` is how long to allow a process that is not running Python yet. `files` has
        the content of each file that an option names, by the option's name. `while_watched` ends
        the session when nobody has been in its `wait`, or called `renew`, for `patience` or 5 s.
        """
        link = self._connection
        request = session_pb2.AttachRequest(
            pid=requests.pid(pid),
            options=requests.several(options),
            wait=times.duration(wait),
            shared=shared,
            files=files,
            while_watched=while_watched,
            patience=None if patience is None else times.duration(patience),
        )
        timeout = link.timeout + request.wait.seconds
        return Session(link, link.call(link.stub.Attach, request, timeout).session)

    def sessions(self) -> list[Session]:
        """The daemon's sessions, ended ones too."""
        link = self._connection
        parts = link.stream(link.stub.ListSessions, session_pb2.ListSessionsRequest())
        return [Session(link, info) for part in parts for info in part.sessions]

    def session(self, id: str) -> Session:
        """The session with this id."""
        link = self._connection
        request = session_pb2.GetSessionRequest(session_id=id)
        return Session(link, link.call(link.stub.GetSession, request).session)

    def snapshots(self) -> list[Snapshot]:
        """The snapshots in the daemon's folder, oldest first."""
        link = self._connection
        parts = link.stream(link.stub.ListSnapshots, library_pb2.ListSnapshotsRequest())
        return [Snapshot(link, info) for part in parts for info in part.snapshots]

    def snapshot(self, id: str) -> Snapshot:
        """The snapshot with this id."""
        for snapshot in self.snapshots():
            if snapshot.id == id:
                return snapshot
        raise NotFound(f"There is no snapshot {id!r}.", "`ynp snapshots` lists the snapshots.")

    def watch_snapshots(self) -> Generator[library_pb2.WatchSnapshotsResponse, None, None]:
        """Every snapshot, and from then on each change, for as long as the daemon lives."""
        link, change = self._connection, library_pb2.WatchSnapshotsResponse()
        for part in link.stream(
            link.stub.WatchSnapshots, library_pb2.WatchSnapshotsRequest(), YEARS
        ):
            change.MergeFrom(part)
            if not part.partial:
                change.partial = False
                yield change
                change = library_pb2.WatchSnapshotsResponse()

    def delete(self, ids: Iterable[str]) -> list[library_pb2.Snapshot]:
        """Remove these snapshots' files, and return what they were. An unknown id removes none."""
        link = self._connection
        request = library_pb2.DeleteSnapshotsRequest(snapshot_ids=requests.several(ids))
        return list(link.call(link.stub.DeleteSnapshots, request).snapshots)

    def source(self, name: str) -> Source:
        """A session id, a snapshot id, `pid:N`, `app:NAME` or `unit:NAME`, to view or export."""
        return Source(self._connection, name)


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    ca: str | os.PathLike[str] | None = None,
    certificate: str | os.PathLike[str] | None = None,
    key: str | os.PathLike[str] | None = None,
    timeout: float = 30,
) -> Client:
    """Connect to a daemon: by default $YNP_ADDRESS, else the system's service, else your own.

    `unix:PATH` needs nothing more. `HOST:PORT` needs a `token`, by default $YNP_TOKEN, and a PEM
    file `ca` that vouches for the daemon, by default $YNP_CA or else the system's authorities.
    A daemon with `ssl_client_ca` takes a `certificate` in place of a token: by default
    $YNP_CERTIFICATE, with `key` or $YNP_KEY if the key is in a file of its own.
    `nats://HOST:PORT/NAME` needs the same, and the broker's token in $YNP_BROKER_TOKEN.
    A call may take `timeout` seconds, or 20 times that if it saves, analyses or sends a profile,
    or dumps tasks or locals.
    """
    address = address or addresses.default_address()
    if address is None:
        raise Unavailable(
            "No daemon is running that you may use.",
            "Start `ynpd`, or set YNP_ADDRESS to unix:PATH or HOST:PORT.",
        )
    channel = addresses.open_channel(address, token, ca, certificate, key)
    return Client(Connection(address, channel, timeout))


def _join_children(dump: process_pb2.DumpResponse) -> None:
    pieces = list(dump.children)
    del dump.children[:]
    for piece in pieces:
        if dump.children and dump.children[-1].pid == piece.pid:
            dump.children[-1].MergeFrom(piece)
        else:
            dump.children.append(piece)
