"""What one trigger's actions have to work with, from one firing to the next."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.library import Library
from ynpd.sessions.triggers import increments

if TYPE_CHECKING:
    from ynpd.sessions.session import Session


@dataclass
class Scene:
    """What the triggers of one set share."""

    session: "Session"
    library: Library
    # Notified when the session's status changes, when actions finish, and on `cancelled`.
    changed: threading.Condition = field(default_factory=threading.Condition)
    starting: threading.Lock = field(default_factory=threading.Lock)
    cancelled: bool = False

    @property
    def over(self) -> bool:
        return self.cancelled or self.session.ending is not None

    @property
    def abandoned(self) -> bool:
        """Actions go on after the target's exit, but not after a detach, which saves by itself."""
        ending = self.session.ending
        return self.cancelled or (ending is not None and not ending.target_exited)


class NothingNew(Refusal):
    def __init__(self) -> None:
        super().__init__(
            Reason.WRONG_STATE,
            "Nothing new has been recorded, so no snapshot was saved.",
            "Start sampling, or put `profile for 10s` before a trigger's `capture`.",
        )


class Stage:
    def __init__(self, scene: Scene) -> None:
        self.session = scene.session
        self.starting = scene.starting
        self._scene = scene
        self._saved_until_ns = 0
        self._healths: increments.Healths = {}

    def wait(self, deadline: float, wanted: Callable[[], bool]) -> bool:
        """Wait for a state of the session. False if the deadline or the end came first."""
        scene = self._scene
        with scene.changed:
            scene.changed.wait_for(lambda: scene.over or wanted(), deadline - time.monotonic())
            return not scene.over and time.monotonic() < deadline

    def capture(self) -> None:
        """Save what this trigger has not saved yet, so that disk use grows only with the data."""
        session = self.session
        recordings = session.status().recordings
        if all(each.end_time.ToNanoseconds() <= self._saved_until_ns for each in recordings):
            raise NothingNew
        starts_ns = [each.start_time.ToNanoseconds() for each in recordings if each.samples]
        if all(start_ns > self._saved_until_ns for start_ns in starts_ns):
            healths = {each.recording: each.health for each in recordings}
            snapshot = session.capture()
        else:
            whole = session.profile()
            healths = {recording: samples.health for recording, samples in whole.data_sets.items()}
            part = increments.after(whole, self._saved_until_ns, self._healths)
            snapshot = self._scene.library.save(part, session.settings.snapshot_name_format)
            session.log.info(f"Saved what is new as the snapshot {snapshot.name}.")
        self._saved_until_ns = max(snapshot.end_time.ToNanoseconds(), self._saved_until_ns)
        self._healths = healths
