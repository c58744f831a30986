"""Opens a file as another process would find it, and only if that process could."""

import contextlib
import errno
import os
import stat
import struct
from collections.abc import Iterator
from dataclasses import dataclass

_MAX_STEPS = 256  # components of a path, with those of its symbolic links

# Tags in the system.posix_acl_access attribute.
_ACL_USER, _ACL_GROUP_OBJ, _ACL_GROUP = 0x02, 0x04, 0x08


@dataclass(frozen=True, slots=True)
class Credentials:
    uid: int
    groups: frozenset[int]
    reads_anything: bool


@dataclass(frozen=True, slots=True)
class OpenFile:
    fd: int
    size: int
    changed_ns: int  # the latest change to the file, or to a symbolic link on the way to it


@contextlib.contextmanager
def open_as(user: Credentials, root: str, path: str) -> Iterator[OpenFile]:
    """Open a regular file with `root` as "/", or raise OSError.

    The kernel would judge by our credentials and take absolute links from our root. Becoming the
    user needs CAP_SETUID, which the service lacks, so each step is taken and judged here.
    """
    with contextlib.ExitStack() as descriptors:

        def keep(fd: int) -> int:
            descriptors.callback(os.close, fd)
            return fd

        trail = [keep(os.open(root, os.O_PATH))]
        ahead = path.split("/")
        changed_ns = 0
        for _ in range(_MAX_STEPS):
            if not ahead:
                break
            name = ahead.pop(0)
            _require(user, trail[-1], stat.S_IFDIR, os.X_OK)
            if name == "..":
                trail = trail[:-1] or trail
            elif name not in ("", "."):
                # O_PATH opens no device and waits for no FIFO.
                step = keep(os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=trail[-1]))
                facts = os.fstat(step)
                if stat.S_ISLNK(facts.st_mode):
                    link = os.readlink("", dir_fd=step)
                    trail = trail[:1] if link.startswith("/") else trail
                    ahead[:0] = link.split("/")
                    changed_ns = max(changed_ns, facts.st_ctime_ns)
                else:
                    trail.append(step)
        if ahead:
            raise OSError(errno.ELOOP, "the path has too many steps")
        facts = _require(user, trail[-1], stat.S_IFREG, os.R_OK)
        fd = keep(os.open(f"/proc/self/fd/{trail[-1]}", os.O_RDONLY | os.O_NONBLOCK))
        yield OpenFile(fd, facts.st_size, max(changed_ns, facts.st_ctime_ns))


def _require(user: Credentials, fd: int, kind: int, right: int) -> os.stat_result:
    facts = os.fstat(fd)
    if stat.S_IFMT(facts.st_mode) != kind:
        raise OSError(errno.EINVAL, "not the kind of file that is needed here")
    if not user.reads_anything and not _granted(user, fd, facts, right):
        raise PermissionError(errno.EACCES, "the process's user has no access")
    return facts


def _granted(user: Credentials, fd: int, facts: os.stat_result, right: int) -> bool:
    """Follow the access check of acl(5): the first class that the user is in decides."""
    mode = facts.st_mode
    if user.uid == facts.st_uid:
        return bool(mode >> 6 & right)
    acl = _acl(fd) or [(_ACL_GROUP_OBJ, 0o7, 0)]
    entries = [rights for tag, rights, uid in acl if (tag, uid) == (_ACL_USER, user.uid)] or [
        rights
        for tag, rights, gid in acl
        if (tag == _ACL_GROUP and gid in user.groups)
        or (tag == _ACL_GROUP_OBJ and facts.st_gid in user.groups)
    ]
    if entries:
        # With an ACL, the mode's group bits are its mask.
        return any(rights & mode >> 3 & right for rights in entries)
    return bool(mode & right)


def _acl(fd: int) -> list[tuple[int, int, int]]:
    try:
        packed = os.getxattr(f"/proc/self/fd/{fd}", "system.posix_acl_access")
    except OSError as error:
        if error.errno in (errno.ENODATA, errno.EOPNOTSUPP):
            return []
        raise
    return list(struct.iter_unpack("<HHI", packed[4:]))
