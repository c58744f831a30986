"""Answers the requests for a heap's classes, dominators and paths, and for a diff of two."""

import numpy as np

from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap import dominance, growth, holding
from ynpd.analysis.heap.reading import Reading, falling
from ynpd.profile.heap.model import Heap

MAX_DOMINATOR_ROWS = 20_000
MAX_PATH_ROWS = 1000


def classes(
    heap: Heap, summary: pb.HeapSummary, request: pb.GetClassesRequest
) -> pb.GetClassesResponse:
    reading = Reading(heap)
    totals = reading.totals(heap.nodes.type, len(heap.classes))
    present = np.flatnonzero(totals["count"])
    rows = [
        reading.class_row(row, *totals[["count", "shallow", "retained"]][row].item())
        for row in present[falling(totals["retained"][present], request.limit)]
    ]
    return pb.GetClassesResponse(heap=summary, rows=rows, total_rows=len(present))


def dominators(
    heap: Heap, summary: pb.HeapSummary, request: pb.GetDominatorsRequest
) -> pb.GetDominatorsResponse:
    top = holding.check_node(heap, request.node_id)
    limit = min(request.limit or 200, MAX_DOMINATOR_ROWS)
    rows = dominance.subtree(Reading(heap), top, limit, request.depth)
    return pb.GetDominatorsResponse(heap=summary, rows=rows)


def paths(heap: Heap, summary: pb.HeapSummary, request: pb.GetPathsRequest) -> pb.GetPathsResponse:
    reading, limit = Reading(heap), min(request.limit or 20, MAX_PATH_ROWS)
    match request.WhichOneof("subject"):
        case "class_name":
            rows, total = holding.of_class(reading, request.class_name, limit)
        case "object":
            rows, total = holding.of_object(reading, request.object, limit)
        case _:
            rows, total = holding.of_heap(reading, limit)
    return pb.GetPathsResponse(heap=summary, rows=rows, total_rows=total)


def diff(
    old: Heap,
    old_summary: pb.HeapSummary,
    new: Heap,
    new_summary: pb.HeapSummary,
    request: pb.GetHeapDiffRequest,
) -> pb.GetHeapDiffResponse:
    readings = Reading(old), Reading(new)
    changed = growth.by_class(*readings)
    retainers, total = growth.by_retainer(*readings, min(request.limit or 100, MAX_DOMINATOR_ROWS))
    return pb.GetHeapDiffResponse(
        old_heap=old_summary,
        new_heap=new_summary,
        classes=changed[: request.limit or None],
        retainers=retainers,
        total_classes=len(changed),
        total_retainers=total,
    )
