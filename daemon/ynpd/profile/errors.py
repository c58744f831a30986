"""The ways in which reading, selecting or exporting a profile fails."""

from ynp.v1 import common_pb2


class ProfileError(Exception):
    """A failure to tell the user about: one line of cause, one of remedy."""

    reason = common_pb2.ERROR_REASON_UNSPECIFIED

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class BadSnapshot(ProfileError):
    """A file cannot be read as a snapshot."""

    reason = common_pb2.ERROR_REASON_BAD_SNAPSHOT


class SnapshotTooLarge(BadSnapshot):
    """A snapshot is past one of the format's limits."""

    reason = common_pb2.ERROR_REASON_LIMIT_EXCEEDED


class BadRequest(ProfileError):
    """A selector or a format makes no sense, at all or for this profile."""

    reason = common_pb2.ERROR_REASON_INVALID_ARGUMENT


class NotRecorded(BadRequest):
    """The request is sound, but the source lacks the agent's recording that would answer it."""

    reason = common_pb2.ERROR_REASON_WRONG_STATE
