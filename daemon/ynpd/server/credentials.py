"""Chooses the certificate that remote clients see, and publishes it as certificate.pem."""

import logging
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context

from ynpd.server.options.table import DaemonSettings
from ynpd.server.state_files import keep

_log = logging.getLogger(__name__)

_SOON = timedelta(days=14)


@dataclass(frozen=True, slots=True)
class Credentials:
    key: bytes = field(repr=False)
    chain: bytes
    description: str  # of the certificate, for the log
    client_authorities: str  # PEM; empty without ssl_client_ca
    revoked: frozenset[tuple[frozenset[str], int]]


def server_credentials(settings: DaemonSettings) -> Credentials:
    """Call it before threads start."""
    # In a child, so that the daemon does not carry `cryptography` and its 10 MB for months.
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        return child.submit(_prepare, settings).result()


def check_files(settings: DaemonSettings) -> None:
    """Raise `Refusal` unless the files that the ssl options name can be used."""
    from ynpd.server.tls import users_identity

    _clients(settings)
    users_identity(settings)


def _clients(settings: DaemonSettings) -> tuple[str, frozenset[tuple[frozenset[str], int]]]:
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
    if identity.expiry() < datetime.now(UTC) + _SOON:
        _log.warning("the certificate expires soon; renew it and restart the daemon")
    if (name := settings.broker_name) and identity.names() and not identity.covers(name):
        _log.warning(
            "the certificate does not name %s, so clients will refuse it through the broker;"
            " issue one with `ynp certs host`, or change broker_name=",
            name,
        )
    names = ", ".join(identity.names()) or identity.chain[0].subject.rfc4514_string()
    return Credentials(
        identity.key_pem(),
        identity.chain_pem(),
        f"{public} is valid until {identity.expiry():%Y-%m-%d} for {names}",
        *clients,
    )
