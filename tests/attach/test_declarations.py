"""The generated declarations of the C core."""

from ynp_attach.core import declarations, generate


def test_they_are_what_the_header_generates():
    def offsets(ffi):
        return {name: field.offset for name, field in ffi.typeof("struct ynp_settings").fields}

    fresh = {}
    exec(generate.declarations(), fresh)
    assert fresh["HEADER_CRC"] == declarations.HEADER_CRC
    assert fresh["ffi"].list_types() == declarations.ffi.list_types()
    assert offsets(fresh["ffi"]) == offsets(declarations.ffi)
