"""What one trigger's actions have to work with, from one firing to the next."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ynpd.sessions.heap.capturer import Capturer
from ynpd.sessions.library import Library
from ynpd.sessions.triggers.increments import Increments

if TYPE_CHECKING:
    from ynpd.sessions.session import Session


@dataclass
class Scene:
    """What the triggers of one set share."""

    session: "Session"
    library: Library
    capturer: Capturer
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


class Stage:
    def __init__(self, scene: Scene) -> None:
        self.session = scene.session
        self.capturer = scene.capturer
        self.starting = scene.starting
        self.increments = Increments(scene.session, scene.library)
        self._scene = scene

    def wait(self, deadline: float, wanted: Callable[[], bool] = lambda: False) -> bool:
        """Wait for a state of the session. False if the deadline or the end came first."""
        scene = self._scene
        with scene.changed:
            scene.changed.wait_for(lambda: scene.over or wanted(), deadline - time.monotonic())
            return not scene.over and time.monotonic() < deadline
