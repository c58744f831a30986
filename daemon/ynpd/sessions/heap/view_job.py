"""The child process that answers the views of heaps. It keeps those of the last request loaded."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from ynp.v1 import heap_pb2
from ynpd.analysis.heap import views
from ynpd.profile.heap.members import read_heap
from ynpd.profile.heap.model import Heap
from ynpd.sessions.heap import job
from ynpd.sessions.snapshot_files import Version, version_of

_VIEWS: dict[str, Callable[..., Message]] = {
    "GetClassesRequest": views.classes,
    "GetDominatorsRequest": views.dominators,
    "GetPathsRequest": views.paths,
    "GetHeapDiffRequest": views.diff,
}

_Key = tuple[Path, Version | None]


class Viewing:
    def __init__(self) -> None:
        self._loaded: dict[_Key, tuple[Heap, heap_pb2.HeapSummary]] = {}

    def answer(self, asked: dict[str, Any], reply: job.Reply) -> None:
        keys = [_key(Path(name)) for name in asked["files"]]
        self._loaded = {key: self._loaded[key] for key in keys if key in self._loaded}
        for key in keys:
            if key not in self._loaded:
                self._loaded[key] = read_heap(key[0])
        request = getattr(heap_pb2, asked["type"]).FromString(bytes.fromhex(asked["request"]))
        view = _VIEWS[asked["type"]]
        heaps_and_summaries = [part for key in keys for part in self._loaded[key]]
        reply(view(*heaps_and_summaries, request).SerializeToString())


def _key(path: Path) -> _Key:
    with suppress(OSError):  # reading will say what is wrong with the file
        return path, version_of(path.resolve())
    return path, None


if __name__ == "__main__":
    job.step_down()  # before any of a file is parsed
    job.serve(Viewing().answer)
