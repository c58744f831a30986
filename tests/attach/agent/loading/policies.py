"""Seccomp filters, and the line that has a target put itself under one."""

import struct

ALLOW, KILL, TRAP, EPERM, NOTIFY = 0x7FFF0000, 0x80000000, 0x30000, 0x50001, 0x7FC00000
LOAD, IF_EQUAL, IF_SET, RETURN = 0x20, 0x15, 0x45, 0x06


def program(*instructions):
    return b"".join(struct.pack("<HBBI", *each) for each in instructions)


def policy(numbers, action, otherwise=ALLOW):
    tests = [line for n in numbers for line in [(IF_EQUAL, 0, 1, n), (RETURN, 0, 0, action)]]
    return program((LOAD, 0, 0, 0), *tests, (RETURN, 0, 0, otherwise))


def confining(code):
    """It holds for the thread that runs it. 38 is PR_SET_NO_NEW_PRIVS, and 22 PR_SET_SECCOMP."""
    return (
        "import ctypes as c, struct; prctl = c.CDLL(None).prctl; prctl(38, 1, 0, 0, 0);"
        f"code = c.create_string_buffer({code!r});"
        f"assert not prctl(22, 2, struct.pack('HP', {len(code) // 8}, c.addressof(code)))"
    )
