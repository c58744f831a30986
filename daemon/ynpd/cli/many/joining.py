"""Makes one snapshot of what was downloaded from the hosts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import ynp
from ynpd.cli.many.crew import Outcome
from ynpd.cli.many.failures import total_failure
from ynpd.profile import archive
from ynpd.profile.errors import ProfileError, SnapshotTooLarge
from ynpd.profile.hosts import join_hosts
from ynpd.profile.model import Profile
from ynpd.profile.snapshot import read_snapshot, write_snapshot

_MOST_CAUSES = 3
_MOST_CHARACTERS = 400  # thousands of hosts must fit in a manifest
# Joining keeps each name and stack once, so the parts may be larger than a snapshot.
_MOST_BYTES = 2 * archive.MAX_UNPACKED_BYTES


def join(outcomes: Mapping[str, Outcome], path: Path) -> None:
    """A file that cannot be read is its host's problem. Raises if no host has any data."""
    recorded: dict[str, list[Profile]] = {}
    unpacked = 0
    try:
        for name, outcome in outcomes.items():
            for file in outcome.files:
                try:
                    with archive.open_archive(file) as (zipped, _):
                        size = archive.unpacked_bytes(zipped)
                except ProfileError:
                    size = 0  # reading it says why
                with archive.limits_of("The snapshot"):
                    archive.check_limit(unpacked := unpacked + size, _MOST_BYTES, "bytes in parts")
                if profile := _read(file, outcome.problems):
                    recorded.setdefault(name, []).append(profile)
        if not recorded and not any(each.problems for each in outcomes.values()):
            raise ynp.Error("No host was recorded: the processes exited first.")
        for name, outcome in outcomes.items():
            if not outcome.problems and not any(p.holds_anything for p in recorded.get(name, ())):
                outcome.problems.append(
                    ynp.Error("Nothing was recorded before its processes or the recording ended.")
                )
        if not recorded:
            raise total_failure(outcomes)
        problems = {name: _text(each.problems) for name, each in outcomes.items() if each.problems}
        with path.open("wb") as opened:
            write_snapshot(join_hosts(recorded, problems), opened)
    except SnapshotTooLarge as error:
        raise ynp.LimitExceeded(error.cause, "Record fewer hosts, or for less time.") from error
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror}."
        raise ynp.StorageError(cause, "Free some space, or set TMPDIR.") from error


def _read(file: Path, problems: list[ynp.Error]) -> Profile | None:
    try:
        profile = read_snapshot(file)
    except ProfileError as error:
        problems.append(ynp.BadSnapshot(error.cause.replace(str(file), "What it sent")))
        return None
    if len(profile.processes) != 1:
        problems.append(ynp.BadSnapshot("What it sent is not of one process."))
        return None
    return profile


def _text(problems: Sequence[ynp.Error]) -> str:
    causes = list(dict.fromkeys(each.cause[:_MOST_CHARACTERS] for each in problems))
    rest = len(causes) - _MOST_CAUSES
    return " ".join(causes[:_MOST_CAUSES]) + f" And {rest:,} more." * (rest > 0)
