"""Decodes the text that an agent writes: UTF-8, in which a lone surrogate is a character too."""

import re

_SURROGATE = re.compile(rb"(\xed[\xa0-\xbf][\x80-\xbf])")


def decode(raw: bytes | memoryview) -> str:
    """Any other byte that is not UTF-8, as in a file's name, is spelled out."""
    try:
        return str(raw, "utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return "".join(
            part.decode(errors="surrogatepass" if index % 2 else "backslashreplace")
            for index, part in enumerate(_SURROGATE.split(bytes(raw)))
        )
