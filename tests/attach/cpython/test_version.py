"""Versions are spelled as Python spells them."""

from types import SimpleNamespace

import pytest

from ynp_attach.cpython.version import Version, find_banner


@pytest.mark.parametrize(
    ("hexversion", "text"),
    [(0x030D00F0, "3.13.0"), (0x030F00A7, "3.15.0a7"), (0x030E02C1, "3.14.2rc1")],
)
def test_hexversion(hexversion, text):
    assert str(Version.from_hex(hexversion)) == text


@pytest.mark.parametrize(
    ("banner", "text"),
    [
        (b"3.8.18 (default, May  9 2026, 10:00:00) \n[GCC 12.2.0]", "3.8.18"),
        (b"3.9.2 | packaged by conda-forge | (default, Feb 21 2021) \n[GCC 9.3.0]", "3.9.2"),
        (b"3.10.0rc2+ (heads/3.10:839d789, Sep  7 2021) [Clang 12.0.0 ]", "3.10.0rc2"),
        (b"2.7.18 (default) \n[GCC 4.8.5 20150623 (Red Hat 4.8.5-44)]", "2.7.18"),
        (b"", "None"),
    ],
)
def test_banner(banner, text):
    bss = b"\0libfoo 3.1.4 (stable)\0/opt/3.12.1/lib\0" + banner + b"\0"
    memory = SimpleNamespace(read=lambda address, size: bss[address : address + size])
    assert str(find_banner(memory, 0, len(bss))) == text
