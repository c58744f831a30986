"""The daemons on a broker: which there are, and who may be asked with which credentials."""

import os
import resource
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from typing import Self

from ynp import broker, requests, tls
from ynp.broker.urls import is_brokered, is_name, split_address
from ynp.client import Client, connect
from ynp.errors import Error, InvalidArgument, Unauthenticated
from ynp.v1.host_pb2 import HostEntry, HostList

AT_ONCE = 32  # connections being made
_LISTING_SECONDS = 10
_NO_TOKEN = " "  # an empty one would stand for $YNP_TOKEN

_Path = str | os.PathLike[str] | None


class Hosts:
    """The daemons at `nats://HOST:PORT` that match any of some globs. Close it after use.

    Credentials are as for `connect`. A host could replay a token, so that goes only to a host
    that is named in the URL, or in full and alone, or whose own certificate is all that `ca` holds.
    """

    def __init__(
        self,
        url: str,
        patterns: Iterable[str] = (),
        *,
        token: str | None = None,
        ca: _Path = None,
        certificate: _Path = None,
        key: _Path = None,
    ) -> None:
        if not is_brokered(url):
            raise InvalidArgument(
                f"{url} is not a broker's address.", "Use --connect nats://HOST:PORT."
            )
        self.broker, addressed = split_address(url)
        wanted = [each.lower().removesuffix(".") for each in requests.host_patterns(patterns)]
        self._files = ca, certificate, key
        trust = tls.Trust.read(*self._files)
        self._has_certificate, pinned = trust.own is not None, trust.is_of_one_daemon
        self._lease = broker.lease(self.broker)  # so that all share one connection, to the end
        try:
            self.answering = broker.host_names(str(self.broker))
        except BaseException:
            self.close()
            raise
        named = {each for each in wanted if is_name(each)}
        self.absent = sorted(named.difference(self.answering))
        self.names = [
            name
            for name in self.answering
            if not wanted or any(fnmatchcase(name, each) for each in wanted)
        ]
        # That a host is the only one to answer proves nothing: the token's own may be down.
        alone = len(self.names) == 1 and (self.names == wanted or pinned)
        self._token_host = addressed or (self.names[0] if alone else "")
        self._token = token
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # three for each host

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lease.close()

    @property
    def broker_is_up(self) -> bool:
        return self._lease.caller.link.up

    def address(self, name: str) -> str:
        return f"{self.broker}/{name}"

    def check_credentials(self, names: Iterable[str]) -> None:
        if not self._has_certificate and any(name != self._token_host for name in names):
            raise Unauthenticated(
                "Many hosts need a client certificate: a token is for one, which could replay it.",
                "Set YNP_CERTIFICATE to one from `ynp certs client`, or name one host in full.",
            )

    def connect(self, name: str, timeout: float = 30) -> Client:
        self.check_credentials([name])
        ca, certificate, key = self._files
        token = self._token if name == self._token_host else _NO_TOKEN
        return connect(
            self.address(name),
            token=token,
            ca=ca,
            certificate=certificate,
            key=key,
            timeout=timeout,
        )

    def listing(self) -> HostList:
        """Each host with its sessions, or with why those are unknown."""
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            return HostList(hosts=list(pool.map(self._entry, self.names)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _entry(self, name: str) -> HostEntry:
        entry = HostEntry(name=name, address=self.address(name))
        try:
            with self.connect(name, _LISTING_SECONDS) as client:
                entry.sessions.extend(session.info for session in client.sessions())
        except Error as error:
            entry.problem = str(error)
        return entry
