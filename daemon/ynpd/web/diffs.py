"""Compares a file with a source of the daemon, which never reads the user's files."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path

from google.protobuf.descriptor import MethodDescriptor

import ynp
from ynp.v1.analysis_pb2 import GetDiffRequest
from ynp.v1.heap_pb2 import GetHeapDiffRequest
from ynp.v1.library_pb2 import DownloadSnapshotRequest, DownloadSnapshotResponse
from ynp.v1.view_pb2 import ExportRequest, ExportResponse
from ynpd.web.relay import Relay
from ynpd.web.rpcs import RPCS

DiffRequest = GetDiffRequest | GetHeapDiffRequest


def method_of(request: DiffRequest) -> MethodDescriptor:
    return RPCS[request.DESCRIPTOR.name.removesuffix("Request")]


async def diff_across(
    request: DiffRequest, side: str, daemon: Relay, files: Relay, add: Callable[[Path], str]
) -> list[bytes]:
    """As `ynp diff` does, download the daemon's source, which is in the field `side`."""
    source = getattr(request, side)
    if isinstance(request, GetHeapDiffRequest):
        download = DownloadSnapshotRequest(snapshot_id=source)
        parts = await daemon.call(RPCS["DownloadSnapshot"], download)
        data = (DownloadSnapshotResponse.FromString(part).data for part in parts)
    else:
        parts = await daemon.call(RPCS["Export"], ExportRequest(source=source, format="ynp"))
        data = (ExportResponse.FromString(part).data for part in parts)
    try:
        with tempfile.TemporaryDirectory(prefix="ynp-") as folder:
            path = Path(folder, "download.ynp")
            await asyncio.to_thread(path.write_bytes, b"".join(data))
            setattr(request, side, add(path))
            return await files.call(method_of(request), request)
    except OSError as error:
        raise ynp.StorageError(
            f"Cannot keep a copy of {source}: {error.strerror}.",
            "Free some space, or set TMPDIR to another folder.",
        ) from error
