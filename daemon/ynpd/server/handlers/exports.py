"""Handles exports to other tools' formats, and to a snapshot."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grpc import ServicerContext

from ynp.v1 import common_pb2, view_pb2
from ynpd.server.handlers.area import Area
from ynpd.server.splitting import split_coverage

if TYPE_CHECKING:
    from ynp.v1.snapshot_pb2 import SnapshotManifest


class Exports(Area):
    def Export(
        self, request: view_pb2.ExportRequest, context: ServicerContext
    ) -> Iterator[view_pb2.ExportResponse]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.excerpt import excerpt
        from ynpd.analysis.grid import grid
        from ynpd.analysis.select import select
        from ynpd.analysis.tree import tree
        from ynpd.export import html
        from ynpd.export.registry import (
            COUNTING_FORMATS,
            ORDERED_FORMATS,
            check_format,
            export,
            in_pieces,
        )

        name, selector = request.format.lower(), request.selector
        if name != "ynp":  # a snapshot keeps whole stacks unless asked otherwise
            selector = self._sources.with_default_filters(request.source, selector)
        elif whole := self._sources.whole_with_heap(request.source, selector):
            yield from _copied(*whole)
            return
        profile, now_ns = self._sources.profile(request.source, hosts=selector.hosts)
        purpose = Purpose.STACKS
        if name == "ynp":
            purpose = Purpose.SAVING
        elif name in COUNTING_FORMATS and selector.clock != common_pb2.CLOCK_CPU:
            purpose = Purpose.COUNTING
        elif name in ORDERED_FORMATS and not (selector.data or selector.measure):
            purpose = Purpose.SAMPLES
        selection = select(profile, selector, now_ns, purpose)
        if name == "html":  # it holds views, which an export cannot compute
            check_format(name, selection.coverage.data)
            pieces = in_pieces(html.write(tree(selection, 0), grid(selection)))
        else:
            pieces = export(selection, request.format, lambda: excerpt(profile, selector, now_ns))
        first, *later = split_coverage(selection.coverage)
        yield view_pb2.ExportResponse(coverage=first, data=next(pieces, b""))
        yield from (view_pb2.ExportResponse(coverage=part) for part in later)
        for data in pieces:
            yield view_pb2.ExportResponse(data=data)


def _copied(
    manifest: "SnapshotManifest", pieces: Iterator[bytes]
) -> Iterator[view_pb2.ExportResponse]:
    coverage = view_pb2.Coverage(samples=manifest.samples, processes=manifest.processes)
    if manifest.HasField("start_time"):
        coverage.start_time.CopyFrom(manifest.start_time)
        coverage.end_time.CopyFrom(manifest.end_time)
    yield from (view_pb2.ExportResponse(coverage=part) for part in split_coverage(coverage))
    yield from (view_pb2.ExportResponse(data=data) for data in pieces)
