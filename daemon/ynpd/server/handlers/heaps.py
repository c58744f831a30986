"""Handles the views of memory snapshots."""

from collections.abc import Iterator

from google.protobuf.message import Message
from grpc import ServicerContext

from ynp.v1 import heap_pb2
from ynpd.server.handlers.area import Area, cancellation
from ynpd.server.splitting import Reply, split_view


class Heaps(Area):
    def GetClasses(
        self, request: heap_pb2.GetClassesRequest, context: ServicerContext
    ) -> Iterator[heap_pb2.GetClassesResponse]:
        return self._heap_view(request, heap_pb2.GetClassesResponse(), context, request.source)

    def GetDominators(
        self, request: heap_pb2.GetDominatorsRequest, context: ServicerContext
    ) -> Iterator[heap_pb2.GetDominatorsResponse]:
        return self._heap_view(request, heap_pb2.GetDominatorsResponse(), context, request.source)

    def GetPaths(
        self, request: heap_pb2.GetPathsRequest, context: ServicerContext
    ) -> Iterator[heap_pb2.GetPathsResponse]:
        return self._heap_view(request, heap_pb2.GetPathsResponse(), context, request.source)

    def GetHeapDiff(
        self, request: heap_pb2.GetHeapDiffRequest, context: ServicerContext
    ) -> Iterator[heap_pb2.GetHeapDiffResponse]:
        sources = request.old_source, request.new_source
        return self._heap_view(request, heap_pb2.GetHeapDiffResponse(), context, *sources)

    def _heap_view(
        self, request: Message, reply: Reply, context: ServicerContext, *sources: str
    ) -> Iterator[Reply]:
        files = [self._sources.heap_file(source) for source in sources]
        return split_view(self._host.heap_viewer.view(files, request, reply, cancellation(context)))
