"""Reports a handler's exception as a status code, a message and a reason."""

import logging

import grpc

from ynp.v1.common_pb2 import ErrorReason
from ynpd.profile.errors import ProfileError
from ynpd.server.options import OptionError
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.text import cut_to_bytes

_log = logging.getLogger(__name__)

_PREFIX = "ERROR_REASON_"

# UNAVAILABLE is left to mean that the daemon itself cannot be used.
_CODES = {
    Reason.INVALID_ARGUMENT: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Reason.NO_SUCH_PROCESS: grpc.StatusCode.NOT_FOUND,
    Reason.NOT_PYTHON: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.UNSUPPORTED_PYTHON: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.ACCESS_DENIED: grpc.StatusCode.PERMISSION_DENIED,
    Reason.WRONG_STATE: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.BAD_SNAPSHOT: grpc.StatusCode.DATA_LOSS,
    Reason.STORAGE: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.LIMIT_EXCEEDED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Reason.FORBIDDEN: grpc.StatusCode.PERMISSION_DENIED,
}

# The message travels in metadata, of which clients accept 8 KiB, and escaping can triple it.
_MAX_LINE_BYTES = 1000


def as_refusal(error: Exception) -> Refusal | None:
    """What the error means for the user, or None if it is a bug."""
    if isinstance(error, OptionError):
        return Refusal(Reason.INVALID_ARGUMENT, error.cause, error.remedy)
    if isinstance(error, ProfileError):
        reason = Reason[ErrorReason.Name(error.reason).removeprefix(_PREFIX)]
        return Refusal(reason, error.cause, error.remedy)
    return error if isinstance(error, Refusal) else None


def abort(context: grpc.ServicerContext, error: Exception) -> None:
    if isinstance(error, Refusal):
        context.set_trailing_metadata((("ynp-reason", _PREFIX + error.reason.name),))
        context.abort(_CODES[error.reason], _message(error.cause, error.remedy))
    _log.error("A call failed", exc_info=error)
    message = _message(f"The daemon failed: {error!r}", "This is a bug. Please report it.")
    context.abort(grpc.StatusCode.INTERNAL, message)


def _message(*parts: str) -> str:
    lines = (" ".join(part.splitlines()) for part in parts if part)
    return "\n".join(cut_to_bytes(line, _MAX_LINE_BYTES) for line in lines)
