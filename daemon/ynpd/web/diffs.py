"""Compares a file with a source of the daemon, which never reads the user's files."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path

import ynp
from ynp.v1.analysis_pb2 import GetDiffRequest
from ynp.v1.view_pb2 import ExportRequest, ExportResponse
from ynpd.web.relay import Relay
from ynpd.web.rpcs import RPCS


async def diff_across(
    request: GetDiffRequest, side: str, daemon: Relay, files: Relay, add: Callable[[Path], str]
) -> list[bytes]:
    """As `ynp diff` does, download the daemon's source, which is in the field `side`."""
    export = ExportRequest(source=getattr(request, side), format="ynp")
    parts = await daemon.call(RPCS["Export"], export)
    data = (ExportResponse.FromString(part).data for part in parts)
    try:
        with tempfile.TemporaryDirectory(prefix="ynp-") as folder:
            path = Path(folder, "download.ynp")
            await asyncio.to_thread(path.write_bytes, b"".join(data))
            setattr(request, side, add(path))
            return await files.call(RPCS["GetDiff"], request)
    except OSError as error:
        raise ynp.StorageError(
            f"Cannot keep a copy of {export.source}: {error.strerror}.",
            "Free some space, or set TMPDIR to another folder.",
        ) from error
