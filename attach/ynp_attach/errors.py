"""The ways in which attaching fails, each with its cause and remedy."""


class AttachError(Exception):
    """A failure to tell the user about: one line of cause, one of remedy."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class NoSuchProcess(AttachError):
    """The process does not exist, or no longer does."""


class NotPython(AttachError):
    """No CPython is mapped in the process."""


class NotRunning(AttachError):
    """CPython is mapped, but has not started yet or is shutting down."""


class UnsupportedPython(AttachError):
    """The version or build is one that we have no layout for."""


class AccessDenied(AttachError):
    """The kernel does not let us read or stop the process."""


class BadMemory(Exception):
    """Memory is unmapped, or does not hold what it should: the target moved on, or it lies."""
