"""Tells which caller a verified client certificate stands for."""

import re
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from ynpd.server.credentials import Revoked
from ynpd.server.roles import CERTIFIED_AS, Caller, Role
from ynpd.sessions.errors import Reason, Refusal

_UNIT = "organizationalUnitName"
_SHORT = {
    "commonName": "CN",
    _UNIT: "OU",
    "organizationName": "O",
    "localityName": "L",
    "stateOrProvinceName": "ST",
    "countryName": "C",
    "domainComponent": "DC",
    "userId": "UID",
}
_SPECIAL = re.compile(r'["+,;<>\\]')  # in RFC 4514
_MAX_SUBJECT = 200
_RENEW = "Issue another with `ynp certs client` and --renew."


@dataclass(frozen=True, slots=True)
class ClientCertificate:
    subject: str
    serial: str
    role: Role | None
    expiry: float
    revoked: bool

    @classmethod
    def decoded(cls, fields: Mapping[str, Any], revoked: Revoked) -> Self:
        """From what `getpeercert` returns."""
        names = [pair for group in fields["subject"] for pair in group]
        subject = ",".join(
            _SHORT.get(kind, kind) + "=" + _SPECIAL.sub(r"\\\g<0>", value)
            for kind, value in reversed(names)
        )
        roles = [role for role, unit in CERTIFIED_AS.items() if (_UNIT, unit) in names]
        issuer = frozenset(value for group in fields["issuer"] for _, value in group)
        return cls(
            subject[:_MAX_SUBJECT] or "CN=",
            fields["serialNumber"],
            min(roles, default=None),
            ssl.cert_time_to_seconds(fields["notAfter"]),
            (issuer, int(fields["serialNumber"], 16)) in revoked,
        )

    def caller(self) -> Caller:
        """Asked at each call, since a connection can outlast the certificate."""
        if self.revoked:
            raise self._refusal("has been revoked", "Ask the authority's keeper for another.")
        if self.expiry < time.time():
            end = datetime.fromtimestamp(self.expiry, UTC)
            raise self._refusal(f"expired at {end:%Y-%m-%d %H:%M} UTC", _RENEW)
        if self.role is None:
            units = " or ".join(f"OU={unit}" for unit in CERTIFIED_AS.values())
            remedy = f"Issue one with `ynp certs client`, or with {units} in its subject."
            raise self._refusal("names no role", remedy)
        return Caller(self.subject, self.role, by_certificate=True)

    def _refusal(self, fault: str, remedy: str) -> Refusal:
        return Refusal(
            Reason.UNAUTHENTICATED, f"The certificate of {self.subject} {fault}.", remedy
        )
