"""Reads `ssl_client_ca`: the authorities whose clients are admitted, and whom they revoked."""

import re
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from ynpd.server.tls import check_dates, read_file
from ynpd.sessions.errors import Reason, Refusal

_REVOCATION_LIST = re.compile(rb"-----BEGIN X509 CRL-----[^-]*(?:-----END X509 CRL-----)?")
_NAME_THE_FILE = "Name the ca.pem that `ynp certs init` made with ssl_client_ca=."


def read_authorities(path: Path) -> str:
    """Their certificates in PEM. One that is out of date may stay beside its successor."""
    try:
        found = list(filter(_is_authority, x509.load_pem_x509_certificates(read_file(path))))
    except ValueError:
        cause = f"{path} holds no certificate in PEM form, or a damaged one."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, _NAME_THE_FILE) from None
    if not found:
        cause = f"{path} holds a host's or a client's certificate, and no authority's."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, _NAME_THE_FILE)
    now = datetime.now(UTC)
    if not any(each.not_valid_before_utc <= now <= each.not_valid_after_utc for each in found):
        check_dates(found[0], f"The authority in {path}")
    return b"".join(each.public_bytes(Encoding.PEM) for each in found).decode()


def read_revocations(path: Path) -> list[x509.CertificateRevocationList]:
    """The file is trusted, so their signatures are not checked. They never lapse."""
    try:
        return list(map(x509.load_pem_x509_crl, _REVOCATION_LIST.findall(read_file(path))))
    except ValueError:
        cause = f"The list of revoked certificates in {path} is damaged."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, "Restore the file from a copy.") from None


def read_revoked(path: Path) -> frozenset[tuple[frozenset[str], int]]:
    return frozenset(
        (frozenset(str(part.value) for part in revocations.issuer), each.serial_number)
        for revocations in read_revocations(path)
        for each in revocations
    )


def _is_authority(certificate: x509.Certificate) -> bool:
    return any(
        isinstance(extension.value, x509.BasicConstraints) and extension.value.ca
        for extension in certificate.extensions
    )
