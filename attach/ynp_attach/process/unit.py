"""Names the systemd unit that a process runs in."""

import os

# With cgroup v1 systemd keeps a hierarchy under its own name. That of v2 has no name.
_HIERARCHIES = ("name=systemd", "")
_UNIT_KINDS = (".service", ".scope")


def unit_name(cgroups: bytes) -> str:
    """The innermost unit in the content of /proc/PID/cgroup, so a user's own service too."""
    entries = (line.split(":", 2) for line in os.fsdecode(cgroups).split("\n"))
    paths = {entry[1]: entry[2] for entry in entries if len(entry) == 3}
    for hierarchy in _HIERARCHIES:
        for group in reversed(paths.get(hierarchy, "").split("/")):
            if group.endswith(_UNIT_KINDS):
                return group.removeprefix("_")  # which guards a name that the kernel might want
    return ""
