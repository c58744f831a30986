"""Makes text from targets and file names fit for protobuf."""


def valid_text(text: str) -> str:
    """Spell out lone surrogates as a traceback does. UTF-8, and so protobuf, cannot hold them."""
    return text.encode(errors="backslashreplace").decode()


def cut_to_bytes(text: str, limit: int) -> str:
    return valid_text(text).encode()[:limit].decode(errors="ignore")
