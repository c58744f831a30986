"""Runs a command that is killed by any system call but those named, as systemd can have it.

usage: filtered.py CALL,CALL... COMMAND...
"""

import ctypes
import os
import sys

KILL_PROCESS, ALLOW = ctypes.c_uint32(0x80000000), ctypes.c_uint32(0x7FFF0000)

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(KILL_PROCESS))
for name in sys.argv[1].split(","):
    if (number := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:  # on this machine
        assert not seccomp.seccomp_rule_add(rules, ALLOW, number, 0)
assert not seccomp.seccomp_load(rules)
os.execvp(sys.argv[2], sys.argv[2:])
