"""What one of the agent's recordings has been asked to do, with every setting decided."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from google.protobuf import json_format

from ynp.v1 import common_pb2
from ynp.v1 import session_pb2 as pb
from ynpd.sessions.agent.kinds import ALLOC, NAMES, TRACING, Recording
from ynpd.sessions.agent.tracing_settings import LARGEST, parse_tracing_settings
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.sampling_plan import MAX_DURATION_NS
from ynpd.sessions.settings import SessionSettings

_DEFAULT_EACH = 1000
_MODES = (pb.TRACING_MODE_DYNAMIC, pb.TRACING_MODE_FULL)


@dataclass(frozen=True, slots=True)
class Wish:
    """All that a child, or a daemon that has restarted, needs to go on with a recording."""

    tracing: pb.TracingSettings | None = None
    alloc: pb.AllocSettings | None = None
    duration_ns: int | None = None
    begun_ns: int | None = None  # on the monotonic clock, which a restart does not reset

    @property
    def end_ns(self) -> int | None:
        return self.begun_ns and self.duration_ns and self.begun_ns + self.duration_ns

    def resumed(self) -> Self:
        """For a later load, which comes too late to see `__main__` start."""
        if not self.tracing:
            return self
        tracing = pb.TracingSettings()
        tracing.CopyFrom(self.tracing)
        tracing.from_main = False
        return replace(self, tracing=tracing)

    def to_json(self) -> dict[str, Any]:
        return {
            "tracing": self.tracing and json_format.MessageToDict(self.tracing),
            "alloc": self.alloc and json_format.MessageToDict(self.alloc),
            "duration_ns": self.duration_ns,
            "begun_ns": self.begun_ns,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        def parse(name: str, message: Any) -> Any:
            return stored[name] and json_format.ParseDict(stored[name], message, True)

        tracing, alloc = parse("tracing", pb.TracingSettings()), parse("alloc", pb.AllocSettings())
        return cls(tracing, alloc, stored["duration_ns"], stored["begun_ns"])


def by_options(recording: Recording, settings: SessionSettings) -> Wish:
    if recording == TRACING:
        full = settings.tracing == "full"
        tracing = pb.TracingSettings(
            mode=pb.TRACING_MODE_FULL if full else pb.TRACING_MODE_DYNAMIC,
            clock=common_pb2.CLOCK_WALL,
            adaptive=True,
            no_inlining=settings.no_inlining,
            concrete_classes=settings.concrete_classes,
        )
        return Wish(tracing=tracing)
    if recording == ALLOC:
        alloc = pb.AllocSettings(
            each=_DEFAULT_EACH if settings.alloc_each is None else settings.alloc_each,
            size_limit=settings.alloc_size_limit,
            count_only=settings.alloc_count,
        )
        return Wish(alloc=alloc)
    return Wish()


def by_request(request: pb.StartRecordingRequest, settings: SessionSettings) -> Wish:
    """The request counts first, then the settings file, then the session's options."""
    wish = by_options(request.recording, settings)
    if wish.tracing:
        if file := settings.tracing_settings_path:
            wish.tracing.MergeFrom(parse_tracing_settings(file))
        wish.tracing.MergeFrom(request.tracing)
        _check_tracing(wish.tracing)
    if wish.alloc:
        if request.alloc.ListFields():
            wish.alloc.count_only = False
        wish.alloc.MergeFrom(request.alloc)
        _check_alloc(wish.alloc)
    if not request.HasField("duration"):
        return wish
    duration_ns = request.duration.ToNanoseconds()
    if not 0 < duration_ns <= MAX_DURATION_NS:
        cause = f"Cannot record {NAMES[request.recording]} for {duration_ns / 1e9:g} s."
        raise _invalid(cause, "Give a duration above zero and under ten years, or none.")
    return replace(wish, duration_ns=duration_ns)


def _check_tracing(tracing: pb.TracingSettings) -> None:
    if tracing.mode not in _MODES:
        raise _invalid(f"There is no tracing mode number {tracing.mode}.", "Use dynamic or full.")
    if tracing.clock not in (common_pb2.CLOCK_WALL, common_pb2.CLOCK_CPU):
        raise _invalid("Tracing cannot measure that clock.", "Use wall or cpu.")
    if max(tracing.adaptive_min_calls, tracing.adaptive_max_average_ns) > LARGEST:
        raise _invalid("A limit of adaptive tracing is too large.", f"Use at most {LARGEST}.")


def _check_alloc(alloc: pb.AllocSettings) -> None:
    if alloc.each > LARGEST or alloc.size_limit > 1 << 50:
        cause = "alloc_each or alloc_size_limit is too large."
        raise _invalid(cause, f"Use at most {LARGEST} and 1024T.")
    if not (alloc.each or alloc.HasField("size_limit") or alloc.count_only):
        cause = "alloc_each=0 with no alloc_size_limit would record nothing."
        raise _invalid(cause, "Give a size limit too, or a number above 0.")


def _invalid(cause: str, remedy: str) -> Refusal:
    return Refusal(Reason.INVALID_ARGUMENT, cause, remedy)
