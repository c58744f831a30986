"""Chooses the certificate that remote clients see, and publishes it as certificate.pem."""

import logging
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from typing import TYPE_CHECKING

from ynpd.server.settings import DaemonSettings
from ynpd.server.state_files import keep

if TYPE_CHECKING:
    from ynpd.server.tls import Identity

_log = logging.getLogger(__name__)

_SOON = timedelta(days=14)

# For each certificate, the values in its issuer's name, and its serial number.
Revoked = frozenset[tuple[frozenset[str], int]]


@dataclass(frozen=True, slots=True)
class Credentials:
    key: bytes = field(repr=False)
    chain: bytes
    description: str  # of the certificate, for the log
    client_authorities: str  # PEM; empty without ssl_client_ca
    revoked: Revoked


def server_credentials(settings: DaemonSettings) -> Credentials:
    """Call it before threads start."""
    # In a child, so that the daemon does not carry `cryptography` and its 10 MB for months.
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        return child.submit(_prepare, settings).result()


def check_files(settings: DaemonSettings) -> list[str]:
    """Raise `Refusal` unless the ssl options' files can be used. Return what a start warns of."""
    from ynpd.server.tls import users_identity

    _clients(settings)
    identity = users_identity(settings)
    return list(_doubts(identity, settings.broker_name)) if identity else []


def _doubts(identity: "Identity", name: str | None) -> Iterator[str]:
    if identity.expiry() < datetime.now(UTC) + _SOON:
        yield "the certificate expires soon; renew it and restart the daemon"
    if not identity.is_for_serving():
        yield (
            "the certificate is not a server's, so clients will refuse it;"
            " issue one with `ynp certs host`"
        )
    elif name and identity.names() and not identity.covers(name):
        yield (
            f"the certificate does not name {name}, so clients will refuse it through the broker;"
            " issue one with `ynp certs host`, or change broker_name="
        )


def _clients(settings: DaemonSettings) -> tuple[str, Revoked]:
    from ynpd.server.client_authorities import read_authorities, read_revoked

    path = settings.ssl_client_ca
    return (read_authorities(path), read_revoked(path)) if path else ("", frozenset())


def _prepare(settings: DaemonSettings) -> Credentials:
    from ynpd.server.self_signed import own_identity
    from ynpd.server.tls import users_identity

    clients = _clients(settings)
    public = settings.state_dir / "certificate.pem"
    identity = users_identity(settings) or own_identity(
        settings.state_dir / "self-signed.pem", settings.listen, settings.broker_name
    )
    users_files = filter(
        None, (settings.ssl_certificate, settings.ssl_certificate_key, settings.ssl_client_ca)
    )
    if public.resolve() not in (path.resolve() for path in users_files):
        keep(public, identity.chain_pem(), public=True)
    for doubt in _doubts(identity, settings.broker_name):
        _log.warning("%s", doubt)
    names = ", ".join(identity.names()) or identity.chain[0].subject.rfc4514_string()
    return Credentials(
        identity.key_pem(),
        identity.chain_pem(),
        f"{public} is valid until {identity.expiry():%Y-%m-%d} for {names}",
        *clients,
    )
