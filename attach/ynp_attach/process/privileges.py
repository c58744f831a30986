"""Gives up the right to look into other processes."""

import ctypes
import os

_CAPABILITY_VERSION_3 = 0x20080522
_PR_SET_NO_NEW_PRIVS = 38
_CAP_DAC_OVERRIDE = 1 << 1


def drop_capabilities() -> None:
    """Do so for the calling thread, for good. Root keeps its access to files, which are its job."""
    libc = ctypes.CDLL(None, use_errno=True)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable, in two halves
    libc.capget(header, sets)
    kept = sets[1] & _CAP_DAC_OVERRIDE if not os.geteuid() else 0
    sets[:] = [kept, kept, 0, 0, 0, 0]
    flags = map(ctypes.c_ulong, (1, 0, 0, 0))
    if libc.capset(header, sets) or libc.prctl(_PR_SET_NO_NEW_PRIVS, *flags):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
