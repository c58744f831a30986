"""Exports a profile as a snapshot."""

import io
from collections.abc import Iterator

from ynpd.profile.model import Profile
from ynpd.profile.snapshot import write_snapshot


def write(profile: Profile) -> Iterator[bytes]:
    file = io.BytesIO()
    write_snapshot(profile, file)
    yield file.getvalue()
