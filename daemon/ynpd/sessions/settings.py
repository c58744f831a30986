"""What a session is told to do."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SessionSettings:
    """The session options, each under its own name and with its default."""

    app_name: str = "{default}"
    snapshot_name_format: str = "{app_name}-{date}"
    sampling: bool = False
    share_cpu: bool = True
