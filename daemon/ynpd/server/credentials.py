"""Chooses the certificate that TCP clients see, and publishes it as certificate.pem."""

import logging
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context

import grpc

from ynpd.server.options.table import DaemonSettings
from ynpd.server.state_files import keep

_log = logging.getLogger(__name__)

_SOON = timedelta(days=14)


def server_credentials(settings: DaemonSettings) -> tuple[grpc.ServerCredentials, str]:
    """Return them with a line that describes the certificate. Call it before threads start."""
    # In a child, so that the daemon does not carry `cryptography` and its 10 MB for months.
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        key, chain, description = child.submit(_prepare, settings).result()
    return grpc.ssl_server_credentials([(key, chain)]), description


def _prepare(settings: DaemonSettings) -> tuple[bytes, bytes, str]:
    from ynpd.server.self_signed import own_identity
    from ynpd.server.tls import users_identity

    public = settings.state_dir / "certificate.pem"
    identity = users_identity(settings) or own_identity(
        settings.state_dir / "self-signed.pem", settings.listen, settings.broker_name
    )
    users_files = filter(None, (settings.ssl_certificate, settings.ssl_certificate_key))
    if public.resolve() not in (path.resolve() for path in users_files):
        keep(public, identity.chain_pem(), public=True)
    if identity.expiry() < datetime.now(UTC) + _SOON:
        _log.warning("the certificate expires soon; renew it and restart the daemon")
    names = ", ".join(identity.names()) or identity.chain[0].subject.rfc4514_string()
    return (
        identity.key_pem(),
        identity.chain_pem(),
        f"{public} is valid until {identity.expiry():%Y-%m-%d} for {names}",
    )
