"""Handles on what can be viewed and exported: any source, and a saved snapshot."""

from typing import Unpack

from ynp import output, requests
from ynp.connection import Connection
from ynp.requests import Selectors
from ynp.v1 import library_pb2
from ynp.v1.view_pb2 import Coverage, ExportRequest, GetGridRequest, GetGridResponse


class Source:
    """A profile that the daemon holds, live or saved."""

    def __init__(self, connection: Connection, id: str) -> None:
        self._connection = connection
        self.id = id

    def __repr__(self) -> str:
        return f"<ynp.{type(self).__name__} {self.id}>"

    def grid(self, *, limit: int = 0, **selectors: Unpack[Selectors]) -> GetGridResponse:
        """Self and total time by function, the most self time first; `limit` rows, or all."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = GetGridRequest(source=self.id, selector=selector, limit=limit)
        return link.merge(link.stub.GetGrid, request, GetGridResponse(), link.bulk_timeout)

    def export(
        self, file: output.File, format: str = "ynp", **selectors: Unpack[Selectors]
    ) -> Coverage:
        """Write the selection as `ynp`, `collapsed` or `pprof`, and return what it covers."""
        link = self._connection
        selector = requests.selector(**selectors)
        request = ExportRequest(source=self.id, selector=selector, format=format)
        coverage = Coverage()
        with output.writing(file) as opened:
            for part in link.stream(link.stub.Export, request, link.bulk_timeout):
                coverage.MergeFrom(part.coverage)
                opened.write(part.data)
        return coverage


class Snapshot(Source):
    """A snapshot in the daemon's folder. `info` describes it."""

    def __init__(self, connection: Connection, info: library_pb2.Snapshot) -> None:
        super().__init__(connection, info.id)
        self.info = info

    def download(self, file: output.File) -> None:
        """Copy the snapshot's file, byte for byte."""
        link = self._connection
        request = library_pb2.DownloadSnapshotRequest(snapshot_id=self.id)
        with output.writing(file) as opened:
            for part in link.stream(link.stub.DownloadSnapshot, request, link.bulk_timeout):
                opened.write(part.data)
