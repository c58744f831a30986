"""Opening files, and the reads and writes that reach the system, below Python's buffers."""

from ynp_attach.agent.resident.native import probe_path, probe_size
from ynp_attach.agent.resident.probes.rules import Watch, argument, error, own, result

_NAME = [own("name", probe_path), own("name", "_str")]  # pathlib keeps its text there
_DESCRIPTOR = [argument(0, "", probe_path)]
_LENGTH = result(probe_size)

WATCHES = [
    Watch(
        "_io",
        "open",
        "open",
        [argument(0, "file", probe_path)],
        late_subject=[result("name"), error("filename"), argument(0, "file", "_str")],
    ),
    Watch(
        "posix",
        "open",
        "open",
        [argument(0, "path")],
        late_subject=[result(probe_path), error("filename")],
    ),
    Watch("_io", "FileIO.read", "read", _NAME, amount=_LENGTH),
    Watch("_io", "FileIO.readall", "read", _NAME, amount=_LENGTH),
    Watch("_io", "FileIO.readinto", "read", _NAME, amount=result()),
    Watch("_io", "FileIO.write", "write", _NAME, amount=result()),
    Watch("posix", "read", "read", _DESCRIPTOR, amount=_LENGTH),
    Watch("posix", "pread", "read", _DESCRIPTOR, amount=_LENGTH),
    Watch("posix", "write", "write", _DESCRIPTOR, amount=result()),
    Watch("posix", "pwrite", "write", _DESCRIPTOR, amount=result()),
    Watch("posix", "fsync", "sync", _DESCRIPTOR),
    Watch("posix", "fdatasync", "sync", _DESCRIPTOR),
]
