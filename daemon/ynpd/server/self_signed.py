"""Makes the daemon's own certificate, and keeps it for as long as it will do."""

import logging
import os
import socket
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.x509.oid import NameOID

from ynpd.server.signing import for_servers, is_host_name, sign
from ynpd.server.state_files import keep
from ynpd.server.tcp import means_all
from ynpd.server.tls import Identity, read_identity
from ynpd.sessions.errors import Reason, Refusal

_log = logging.getLogger(__name__)

# Clients hold a copy, and each renewal sends them to fetch it again.
_LIFE = timedelta(days=3650)
_LEAST_LIFE_LEFT = timedelta(days=365)


def own_identity(path: Path, listen: str, broker_name: str | None = None) -> Identity:
    """Key and certificate share one file, so that a crash cannot part them."""
    needed = _fixed_names(listen, broker_name)
    addresses = _host_addresses() if listen != "none" and means_all(listen) else []
    if os.path.lexists(path):
        try:
            kept = read_identity(path, path)
        except Refusal as refusal:
            if refusal.reason is Reason.STORAGE:
                raise
            reason = "it is damaged or out of date"
        else:
            if not (reason := _shortcoming(kept, needed, addresses)):
                return kept
        _log.warning("renewing the certificate, because %s; clients need the new one", reason)
    made = _make([*needed, *addresses])
    keep(path, made.key_pem() + made.chain_pem())
    return made


def _shortcoming(kept: Identity, needed: list[str], addresses: list[str]) -> str:
    names = kept.names()
    missing = [name for name in needed if name not in names]
    # Bridges and temporary addresses come and go. That is no reason to lock every client out.
    if not set(addresses) & set(names):
        missing += addresses
    if missing:
        return f"it does not name {', '.join(missing)}"
    if kept.expiry() < datetime.now(UTC) + _LEAST_LIFE_LEFT:
        return "it has less than a year left"
    return ""


def _fixed_names(listen: str, broker_name: str | None) -> list[str]:
    at_broker = [broker_name] if broker_name else []
    if listen == "none":  # in a bundle of many hosts', each other name is one that it could pose as
        return at_broker
    host = socket.gethostname().lower()
    names = [host, host.partition(".")[0]] if is_host_name(host) else []
    names += ["localhost", "127.0.0.1", "::1"]
    if listen != "localhost" and not means_all(listen):
        names.append(str(ip_address(listen.partition("%")[0])))
    return list(dict.fromkeys(names + at_broker))


def _host_addresses() -> list[str]:
    import psutil

    addresses = (
        ip_address(entry.address.partition("%")[0])
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    )
    return [str(each) for each in addresses if not each.is_loopback and not each.is_link_local]


def _make(names: Iterable[str]) -> Identity:
    # Clients look a certificate up by its subject, and may trust several daemons in one file.
    subject = x509.NameAttribute(NameOID.COMMON_NAME, f"ynpd {os.urandom(16).hex()}")
    return sign(x509.Name([subject]), _LIFE, for_servers(names))
