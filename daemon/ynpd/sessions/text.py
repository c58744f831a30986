"""Makes text from targets and file names fit for protobuf and for messages."""


def valid_text(text: str) -> str:
    """Spell out lone surrogates as a traceback does. UTF-8, and so protobuf, cannot hold them."""
    return text.encode(errors="backslashreplace").decode()


def one_line(text: str) -> str:
    """Spell out line breaks, and all else that cannot be printed."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def joined_lines(text: str) -> str:
    """Put a cause and its remedy on one line."""
    return " ".join(text.splitlines())


def cut_to_bytes(text: str, limit: int) -> str:
    return valid_text(text).encode()[:limit].decode(errors="ignore")
