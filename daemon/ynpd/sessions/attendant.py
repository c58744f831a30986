"""Follows one session to its end, and does for it what its settings ask to have done unattended."""

import logging
import threading
from collections.abc import Callable, Collection, Sequence

from ynp.v1 import trigger_pb2
from ynp_attach.target import Target
from ynpd.profile.errors import ProfileError
from ynpd.sessions.budget import Budget
from ynpd.sessions.errors import Refusal
from ynpd.sessions.heap.capturer import Capturer
from ynpd.sessions.library import Library
from ynpd.sessions.session import Session
from ynpd.sessions.settings import TextFile
from ynpd.sessions.triggers.automatic import BY_OPTION, option_trigger
from ynpd.sessions.triggers.lookout import SamplingLookout
from ynpd.sessions.triggers.model import Trigger
from ynpd.sessions.triggers.parsing import read_triggers
from ynpd.sessions.triggers.runner import Runner
from ynpd.sessions.triggers.senses import Lookout, Senses
from ynpd.sessions.triggers.stage import Scene

_log = logging.getLogger(__name__)


class Attendant:
    """Its thread sleeps until the session's status changes."""

    def __init__(
        self,
        session: Session,
        library: Library,
        capturer: Capturer,
        budget: Budget,
        on_done: Callable[[], None],
    ) -> None:
        self._session = session
        self._library = library
        self._capturer = capturer
        self._budget = budget
        self._on_done = on_done
        self._lock = threading.Lock()
        self._file: TextFile | None = None
        self._triggers: Runner | None = None
        self._values: dict[str, float | None] = dict.fromkeys(BY_OPTION)
        self._automatic: dict[str, Runner | None] = dict.fromkeys(BY_OPTION)
        self._thread = threading.Thread(target=self._run, name="attendant", daemon=True)

    def start(self) -> None:
        self.apply_settings()
        self._thread.start()

    def apply_settings(self) -> None:
        """Triggers that are set again start afresh, even if equal. Other options leave them be."""
        with self._lock:
            settings = self._session.settings
            if settings.triggers is not self._file:
                self._file = settings.triggers
                self._triggers = self._replace(self._triggers, self._read(), announce=True)
            for option, old in self._automatic.items():
                if (value := getattr(settings, option)) != self._values[option]:
                    self._values[option] = value
                    triggers = [option_trigger(option, value)] if value else []
                    self._automatic[option] = self._replace(old, triggers, announce=False)

    def triggers(self) -> list[trigger_pb2.Trigger]:
        runner = self._triggers
        return runner.describe() if runner else []

    def wind_up(self) -> None:
        for runner in self._runners():
            if self._target_exited():
                runner.hurry()
            else:
                runner.cancel()

    def wait(self, timeout: float) -> None:
        if self._target_exited():
            self._thread.join(timeout)

    def _target_exited(self) -> bool:
        ending = self._session.ending
        return ending is not None and ending.target_exited

    def _runners(self) -> list[Runner]:
        return [runner for runner in (self._triggers, *self._automatic.values()) if runner]

    def _read(self) -> Sequence[Trigger]:
        try:
            return read_triggers(self._file)
        except Refusal as refusal:  # the file has changed since it was checked
            self._session.log.error(f"No triggers are set. {refusal.cause}")
            return ()

    def _replace(
        self, old: Runner | None, triggers: Sequence[Trigger], announce: bool
    ) -> Runner | None:
        if old:
            old.cancel()
        if not triggers:
            return None
        session = self._session
        senses = Senses(session.pid, session.birth, self._lookout)
        return Runner(triggers, Scene(session, self._library, self._capturer), senses, announce)

    def _lookout(self, open_target: Callable[[], Target], names: Collection[str]) -> Lookout:
        def open_python() -> Target | None:
            """With `children`, the process may be a shell."""
            return open_target() if self._session.process.python_version else None

        lookout = SamplingLookout(open_python, names, self._session.settings.share_cpu)
        self._budget.notice(lookout, "The watch for functions", self._session.log)
        return lookout

    def _run(self) -> None:
        session = self._session
        try:
            for _ in session.watch():
                self._budget.notice(session, "Sampling", session.log)
                for runner in self._runners():
                    runner.notice()
            if session.settings.on_exit and self._target_exited():
                self._save_at_exit()
            for runner in self._runners():
                runner.join()
            session.log.flush()
        finally:
            self._on_done()

    def _save_at_exit(self) -> None:
        session = self._session
        try:
            if not session.save_unsaved():
                session.log.info(
                    "on_exit: Nothing new has been recorded, so no snapshot was saved."
                )
        except (Refusal, ProfileError) as error:
            session.log.error(f"on_exit: {error.cause}")
            _log.error("could not save session %s at its exit: %r", session.id, error.cause)
