"""Makes a key, and signs a certificate for it."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from ynp.broker.urls import is_name
from ynpd.server.tls import Identity

_CLOCK_SKEW = timedelta(days=1)


def sign(
    subject: x509.Name,
    life: timedelta,
    extensions: Iterable[x509.ExtensionType] = (),
    *,
    issuer: Identity | None = None,
    authority: bool = False,
) -> Identity:
    """With no issuer, the certificate is self-signed. With one, it ends no later than that."""
    key = ec.generate_private_key(ec.SECP256R1())
    signer, signer_name = (issuer.key, issuer.chain[0].subject) if issuer else (key, subject)
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder(signer_name, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(min(now + life, issuer.expiry()) if issuer else now + life)
        # Trusting a host or a client must not make it an authority for other names.
        .add_extension(x509.BasicConstraints(authority, 0 if authority else None), critical=True)
    )
    if authority:
        builder = builder.add_extension(_signs_certificates(), critical=True)
    # Strict verifiers, such as Python's from 3.13, insist on both.
    own_key = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    signers_key = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    for extension in own_key, signers_key, *extensions:
        builder = builder.add_extension(extension, critical=False)
    return Identity((builder.sign(signer, hashes.SHA256()),), key)


def for_servers(names: Iterable[str]) -> list[x509.ExtensionType]:
    """The extensions that make a certificate good for serving under these names, and no more."""
    return [
        x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(names))),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
    ]


def is_host_name(name: str) -> bool:
    """Whether a certificate can hold it: an IP address, or a DNS name in lower case."""
    try:
        ip_address(name)
    except ValueError:
        return is_name(name)
    return "%" not in name


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _signs_certificates() -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
