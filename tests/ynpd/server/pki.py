"""Makes certificate chains such as an operator would bring."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

PEM = serialization.Encoding.PEM


class Issued:
    """A key and its certificate: an authority's, unless it is given host names or units."""

    def __init__(self, name, issuer=None, hosts=(), days=(-1, 90), key=None, units=()):
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        parts = [x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, unit) for unit in units]
        self.name = x509.Name([*parts, x509.NameAttribute(NameOID.COMMON_NAME, name)])
        issuer = issuer or self
        dates = (datetime.now(UTC) + timedelta(days=count) for count in days)
        builder = x509.CertificateBuilder(
            issuer.name, self.name, self.key.public_key(), x509.random_serial_number(), *dates
        ).add_extension(x509.BasicConstraints(not hosts and not units, None), critical=True)
        if hosts:
            names = x509.SubjectAlternativeName(map(x509.DNSName, hosts))
            builder = builder.add_extension(names, critical=False)
        self.pem = builder.sign(issuer.key, hashes.SHA256()).public_bytes(PEM)

    def key_pem(self, passphrase=None):
        encryption = serialization.NoEncryption()
        if passphrase:
            encryption = serialization.BestAvailableEncryption(passphrase)
        return self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, encryption)
