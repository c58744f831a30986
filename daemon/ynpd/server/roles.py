"""Says which role each RPC needs. One that is not listed here is refused to everybody."""

from dataclasses import dataclass
from enum import IntEnum, auto

from ynpd.sessions.errors import Reason, Refusal


class Role(IntEnum):
    """Each may do all that those before it may."""

    VIEWER = auto()
    OPERATOR = auto()


@dataclass(frozen=True, slots=True)
class Caller:
    """Who calls, as far as the daemon can tell: gRPC gives no peer's uid."""

    name: str  # the listener, the token's file or the certificate's subject
    role: Role
    by_certificate: bool = False


SOCKET = Caller("socket", Role.OPERATOR)
# The organizational unit by which a client's certificate names its role.
CERTIFIED_AS = {Role.VIEWER: "ynpd-viewer", Role.OPERATOR: "ynpd-operator"}

_PROFILER = "/ynp.v1.ProfilerService/"
# A viewer may make these too, but they hand out a whole profile.
_DOWNLOADS = (_PROFILER + "DownloadSnapshot", _PROFILER + "Export")

NEEDED = {
    "/grpc.health.v1.Health/Check": Role.VIEWER,
    "/grpc.health.v1.Health/Watch": Role.VIEWER,
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": Role.VIEWER,
    _PROFILER + "ListProcesses": Role.VIEWER,
    _PROFILER + "ListSessions": Role.VIEWER,
    _PROFILER + "GetSession": Role.VIEWER,
    _PROFILER + "WatchSession": Role.VIEWER,
    _PROFILER + "ListTriggers": Role.VIEWER,
    _PROFILER + "ListSnapshots": Role.VIEWER,
    _PROFILER + "WatchSnapshots": Role.VIEWER,
    _PROFILER + "AnalyzeSnapshot": Role.VIEWER,  # any opening does the same
    _PROFILER + "DownloadSnapshot": Role.VIEWER,
    _PROFILER + "GetGrid": Role.VIEWER,
    _PROFILER + "GetTree": Role.VIEWER,
    _PROFILER + "GetCallers": Role.VIEWER,
    _PROFILER + "GetLines": Role.VIEWER,
    _PROFILER + "GetDiff": Role.VIEWER,
    _PROFILER + "GetAllocations": Role.VIEWER,
    _PROFILER + "GetExceptions": Role.VIEWER,
    _PROFILER + "GetProbes": Role.VIEWER,
    _PROFILER + "GetClasses": Role.VIEWER,
    _PROFILER + "GetDominators": Role.VIEWER,
    _PROFILER + "GetPaths": Role.VIEWER,
    _PROFILER + "GetHeapDiff": Role.VIEWER,
    _PROFILER + "GetThreads": Role.VIEWER,
    _PROFILER + "GetHosts": Role.VIEWER,
    _PROFILER + "GetTimeline": Role.VIEWER,
    _PROFILER + "GetStacks": Role.VIEWER,
    _PROFILER + "GetFrozen": Role.VIEWER,
    _PROFILER + "GetStalls": Role.VIEWER,
    _PROFILER + "GetTelemetry": Role.VIEWER,
    _PROFILER + "WatchTelemetry": Role.VIEWER,
    _PROFILER + "Export": Role.VIEWER,
    # It reads, and may stop, a process that no operator chose to record. Only it has locals.
    _PROFILER + "Dump": Role.OPERATOR,
    _PROFILER + "Attach": Role.OPERATOR,
    _PROFILER + "Detach": Role.OPERATOR,
    _PROFILER + "StartRecording": Role.OPERATOR,
    _PROFILER + "StopRecording": Role.OPERATOR,
    _PROFILER + "ClearRecording": Role.OPERATOR,
    _PROFILER + "SetTriggers": Role.OPERATOR,
    _PROFILER + "Capture": Role.OPERATOR,
    _PROFILER + "DeleteSnapshots": Role.OPERATOR,
}


def authorize(caller: Caller, method: str) -> None:
    name = method.rpartition("/")[2]
    if method not in NEEDED:
        cause = f"No role may call {name}."
        raise Refusal(Reason.FORBIDDEN, cause, "docs/security.md lists the calls of each role.")
    if caller.role < NEEDED[method] and caller.by_certificate:
        raise Refusal(
            Reason.FORBIDDEN,
            f"A viewer's certificate only reads results, and {name} needs an operator's.",
            "Set YNP_CERTIFICATE to one from `ynp certs client` with --role operator.",
        )
    if caller.role < NEEDED[method]:
        raise Refusal(
            Reason.FORBIDDEN,
            f"A viewer's token only reads results, and {name} needs an operator's.",
            "Set YNP_TOKEN to the content of operator.token in the daemon's state directory.",
        )


def is_audited(method: str) -> bool:
    return NEEDED[method] is Role.OPERATOR or method in _DOWNLOADS
