"""The child process that analyses one snapshot: `python -m ynpd.sessions.analysis_job FILE`.

It writes a copy with `tree.json` and `grid.json` to standard output, which must be a file. If it
fails, the reason is the last line of standard error.
"""

import os
import shutil
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from ynp_attach.process.privileges import drop_capabilities
from ynpd.profile import archive
from ynpd.profile.errors import ProfileError
from ynpd.sessions.text import joined_lines

MAX_TREE_ROWS = 100_000


def analyse(path: Path) -> dict[str, bytes]:
    from google.protobuf.json_format import MessageToJson

    from ynp.v1.view_pb2 import GetGridResponse, GetTreeResponse, Selector
    from ynpd.analysis.grid import grid
    from ynpd.analysis.select import select
    from ynpd.analysis.tree import tree
    from ynpd.profile.agent_runs import AGENT_RUNS
    from ynpd.profile.model import TRACING
    from ynpd.profile.snapshot import read_snapshot

    profile = read_snapshot(path)
    replies = GetTreeResponse(), GetGridResponse()
    traced = profile.data_sets.get(TRACING)
    if profile.data_sets.keys() - AGENT_RUNS.keys() or (traced and len(traced.ticks)):
        selection = select(profile, Selector())
        replies = tree(selection, MAX_TREE_ROWS), grid(selection)
    return {
        name: MessageToJson(
            reply,
            indent=None,
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,
        ).encode()
        for name, reply in zip(archive.ANALYSIS_MEMBERS, replies, strict=True)
    }


def main(path: Path) -> None:
    drop_capabilities()  # before any of the file is parsed, and before NumPy starts threads
    os.nice(19)
    with suppress(OSError):  # under a memory limit, the kernel is to end this and not the daemon
        Path("/proc/self/oom_score_adj").write_text("1000")
    members = analyse(path)
    with path.open("rb") as original, open(sys.stdout.fileno(), "r+b", closefd=False) as copy:
        shutil.copyfileobj(original, copy)
        with (
            zipfile.ZipFile(copy, "a", zipfile.ZIP_DEFLATED) as zipped,
            archive.limits_of(str(path)),
        ):
            for name in members.keys() - zipped.namelist():
                zipped.writestr(name, members[name])
            unpacked = archive.unpacked_bytes(zipped)
            archive.check_limit(unpacked, archive.MAX_UNPACKED_BYTES, "bytes once analysed")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except ProfileError as error:
        sys.exit(joined_lines(error.cause))
    except OSError as error:
        sys.exit(f"Cannot write the analysis: {error.strerror}.")
