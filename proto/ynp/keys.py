"""Says which private keys gRPC can shake hands with."""

from typing import TypeGuard

from cryptography.hazmat.primitives.asymmetric import ec, rsa

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey

_CURVES = (ec.SECP256R1, ec.SECP384R1)
_MIN_RSA_BITS = 2048
USE_ANOTHER = f"Use RSA of at least {_MIN_RSA_BITS} bits, or ECDSA on P-256 or P-384."


def is_usable(key: object) -> TypeGuard[Key]:
    if isinstance(key, rsa.RSAPrivateKey):
        return key.key_size >= _MIN_RSA_BITS
    return isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, _CURVES)
