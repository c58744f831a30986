"""The one error that the daemon reports to its clients."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

from ynp_attach import errors


class Reason(Enum):
    """Why a request is refused. The names are those of `ErrorReason` in the gRPC contract."""

    INVALID_ARGUMENT = auto()
    NOT_FOUND = auto()
    NO_SUCH_PROCESS = auto()
    NOT_PYTHON = auto()
    UNSUPPORTED_PYTHON = auto()
    ACCESS_DENIED = auto()
    WRONG_STATE = auto()
    BAD_SNAPSHOT = auto()
    STORAGE = auto()
    LIMIT_EXCEEDED = auto()
    UNAUTHENTICATED = auto()
    FORBIDDEN = auto()


class Refusal(Exception):
    """A failure to tell the user about: one line of cause, one of remedy."""

    def __init__(self, reason: Reason, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n{remedy}".strip())
        self.reason = reason
        self.cause = cause
        self.remedy = remedy

    def __reduce__(self) -> tuple[type["Refusal"], tuple[Reason, str, str]]:
        """The child that prepares the credentials sends its refusal back pickled."""
        return Refusal, (self.reason, self.cause, self.remedy)


def bug_report(error: Exception) -> str:
    """The failure to show for an exception that nothing expected."""
    return f"The daemon failed: {error!r}\nThis is a bug. Please report it."


_ATTACH_REASONS = {
    errors.NoSuchProcess: Reason.NO_SUCH_PROCESS,
    errors.NotPython: Reason.NOT_PYTHON,
    errors.UnsupportedPython: Reason.UNSUPPORTED_PYTHON,
    errors.AccessDenied: Reason.ACCESS_DENIED,
}


@contextmanager
def refusing_attach_errors() -> Iterator[None]:
    try:
        yield
    except errors.AttachError as error:
        reasons = (reason for kind, reason in _ATTACH_REASONS.items() if isinstance(error, kind))
        raise Refusal(next(reasons, Reason.WRONG_STATE), error.cause, error.remedy) from error


@contextmanager
def refusing_os_errors(action: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Cannot {action}: {error.strerror or error}."
        raise Refusal(Reason.STORAGE, cause, remedy) from error
