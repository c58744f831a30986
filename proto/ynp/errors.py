"""The errors that the client raises, one for each reason that the daemon gives."""

from collections.abc import Iterable
from typing import cast

import grpc

from ynp.broker.urls import is_brokered


class Error(Exception):
    """Something failed: `cause` says what, and `remedy`, which may be empty, what to do."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}".strip()


class Unavailable(Error):
    """The daemon cannot be reached, went away or did not answer in time."""


class UntrustedCertificate(Error):
    """The daemon's certificate is unknown, out of date or for another name. No token was sent."""


class Unauthenticated(Error):
    """The token is missing or wrong, or the daemon refuses this client's certificate."""


class Forbidden(Error):
    """The role of the token or certificate does not allow this."""


class InvalidArgument(Error):
    """An address, option, setting or selector makes no sense."""


class NotFound(Error):
    """There is no such session or snapshot."""


class NoSuchProcess(Error):
    """The process does not exist, or no longer does."""


class NotPython(Error):
    """The process is not running CPython."""


class UnsupportedPython(Error):
    """The process runs a version or build of CPython that cannot be read."""


class AccessDenied(Error):
    """The daemon may not read or stop the process."""


class WrongState(Error):
    """The session or process is in no state to do this."""


class BadSnapshot(Error):
    """A file is not a snapshot that this version can open."""


class StorageError(Error):
    """A file could not be read or written, by the daemon or by this client."""


class LimitExceeded(Error):
    """The request passes one of the daemon's limits."""


_BY_REASON: dict[str, type[Error]] = {
    "ERROR_REASON_INVALID_ARGUMENT": InvalidArgument,
    "ERROR_REASON_NOT_FOUND": NotFound,
    "ERROR_REASON_NO_SUCH_PROCESS": NoSuchProcess,
    "ERROR_REASON_NOT_PYTHON": NotPython,
    "ERROR_REASON_UNSUPPORTED_PYTHON": UnsupportedPython,
    "ERROR_REASON_ACCESS_DENIED": AccessDenied,
    "ERROR_REASON_WRONG_STATE": WrongState,
    "ERROR_REASON_BAD_SNAPSHOT": BadSnapshot,
    "ERROR_REASON_STORAGE": StorageError,
    "ERROR_REASON_LIMIT_EXCEEDED": LimitExceeded,
    "ERROR_REASON_UNAUTHENTICATED": Unauthenticated,
    "ERROR_REASON_FORBIDDEN": Forbidden,
}


def from_rpc(error: grpc.RpcError, address: str) -> Error:
    """Translate a failed call. A reason from a newer daemon becomes a plain `Error`."""
    cause, _, remedy = (error.details() or error.code().name).partition("\n")
    metadata = cast(Iterable[tuple[str, str]], error.trailing_metadata() or ())
    if reason := dict(metadata).get("ynp-reason"):
        return _BY_REASON.get(reason, Error)(cause, remedy)
    broker = " Check the broker too." if is_brokered(address) else ""
    match error.code():
        case grpc.StatusCode.UNAVAILABLE | grpc.StatusCode.CANCELLED:
            return Unavailable(
                f"The daemon at {address} has gone away or does not answer.",
                f"Check that ynpd is running, and look at its log.{broker}",
            )
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            return Unavailable(
                f"The daemon at {address} did not answer in time.",
                f"Check that ynpd is not stopped or overloaded.{broker}",
            )
        case grpc.StatusCode.RESOURCE_EXHAUSTED:  # gRPC refuses these before the daemon sees them
            return LimitExceeded(
                f"A message is too large: {cause}.", "Send fewer or shorter options and files."
            )
        case grpc.StatusCode.UNIMPLEMENTED:
            return Error(
                f"The server at {address} does not know this call.",
                "Check that it is ynpd, and no older than this client.",
            )
    return Error(cause, remedy)
