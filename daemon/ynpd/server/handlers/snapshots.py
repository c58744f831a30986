"""Handles the calls about saved snapshots."""

from collections.abc import Iterator

from grpc import ServicerContext

from ynp.v1 import library_pb2
from ynpd.server.handlers.area import Area, cancellation
from ynpd.server.splitting import PART_BYTES, split


class Snapshots(Area):
    def ListSnapshots(
        self, request: library_pb2.ListSnapshotsRequest, context: ServicerContext
    ) -> Iterator[library_pb2.ListSnapshotsResponse]:
        return split(library_pb2.ListSnapshotsResponse(), "snapshots", self._library.snapshots())

    def WatchSnapshots(
        self, request: library_pb2.WatchSnapshotsRequest, context: ServicerContext
    ) -> Iterator[library_pb2.WatchSnapshotsResponse]:
        for snapshots, removed_ids in self._library.watch(cancellation(context)):
            head = library_pb2.WatchSnapshotsResponse(removed_ids=removed_ids)
            parts = list(split(head, "snapshots", snapshots))
            for part in parts:
                part.partial = part is not parts[-1]
                yield part

    def AnalyzeSnapshot(
        self, request: library_pb2.AnalyzeSnapshotRequest, context: ServicerContext
    ) -> library_pb2.AnalyzeSnapshotResponse:
        snapshot = self._library.analyse(request.snapshot_id, cancellation(context))
        return library_pb2.AnalyzeSnapshotResponse(snapshot=snapshot)

    def DeleteSnapshots(
        self, request: library_pb2.DeleteSnapshotsRequest, context: ServicerContext
    ) -> library_pb2.DeleteSnapshotsResponse:
        deleted = self._library.delete(request.snapshot_ids)
        return library_pb2.DeleteSnapshotsResponse(snapshots=deleted)

    def DownloadSnapshot(
        self, request: library_pb2.DownloadSnapshotRequest, context: ServicerContext
    ) -> Iterator[library_pb2.DownloadSnapshotResponse]:
        for data in self._library.download(request.snapshot_id, PART_BYTES):
            yield library_pb2.DownloadSnapshotResponse(data=data)
