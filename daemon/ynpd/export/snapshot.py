"""Exports a selection as a snapshot, which keeps every clock and nothing that was left out."""

import io
from collections.abc import Iterator

from ynpd.profile.merge import merge
from ynpd.profile.model import Profile
from ynpd.profile.selection import Selection
from ynpd.profile.snapshot import write_snapshot


def write(selection: Selection) -> Iterator[bytes]:
    coverage = selection.coverage
    file = io.BytesIO()
    data_sets = {coverage.data: merge([selection.samples])}
    write_snapshot(Profile(tuple(coverage.processes), data_sets), file)
    yield file.getvalue()
