"""Records the application on one host, in sessions of its own, and downloads them."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BufferedWriter, FileIO
from pathlib import Path
from typing import Any

import ynp
from ynp.v1.session_pb2 import SESSION_STATE_ATTACHED, Session
from ynpd.cli.many.line import Line
from ynpd.cli.many.pace import Pace
from ynpd.cli.many.plan import Plan
from ynpd.cli.wording import EXITED

# A session lasts this long without a word from us, beyond its duration. Then its daemon ends it.
LEASE_SECONDS = 120.0
_GRACE_SECONDS = 5.0  # a host that starts later than this has less than the whole duration
# A search for processes costs the host a few milliseconds for each, so a slow one is made rarely.
_SEARCH_SHARE = 0.02
_LONGEST_SEARCH_PAUSE = 60.0


class Worker:
    """It has a thread of its own, so that no host holds up another."""

    def __init__(self, name: str, line: Line, plan: Plan, pace: Pace, folder: Path) -> None:
        self.name, self.line = name, line
        self.needed_from = 0.0  # while it records, nobody minds its silence
        self.sessions: dict[str, Session] = {}
        self.files: dict[str, Path] = {}  # by session
        self.problems: list[ynp.Error] = []
        self.done = threading.Event()
        self._plan, self._pace, self._folder = plan, pace, folder
        self._started: set[str] = set()
        self._refused: set[int] = set()
        self._deadline = math.inf
        self._next_search = 0.0

    def start(self) -> None:
        self._in_thread(self._record)

    def tidy_up(self, saved: bool) -> None:
        """Have the host forget our sessions. One that is not `saved` here is saved there."""
        self._in_thread(partial(self.line.once, partial(self._detach, saved=saved)))

    def _in_thread(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except ynp.Error as error:
                self.problems.append(error)
            except Exception as error:  # one host's odd reply must not cost the others' data
                self.problems.append(ynp.Error(f"Unexpected {error!r}."))
            finally:
                done.set()

        done = self.done = threading.Event()
        threading.Thread(target=run, name=f"host {self.name}", daemon=True).start()

    def _record(self) -> None:
        line, pace = self.line, self._pace
        try:
            line.patiently(self._attach)
        finally:
            pace.arrive()
        if not self.sessions:
            if not self.problems:
                cause = f"No Python process there is called '{self._plan.app}'."
                raise ynp.NotFound(
                    cause,
                    "`ynp hosts` and `ynp --connect nats://HOST:PORT/NAME ps --json` list names.",
                )
            return
        begun = pace.await_start()
        late = time.monotonic() - begun
        if pace.stopped.is_set() or late >= (self._plan.seconds or math.inf) + _GRACE_SECONDS:
            raise ynp.Error("It was not ready before the recording ended.")
        if late > _GRACE_SECONDS:
            self.problems.append(ynp.Error(f"It began {late:.0f} s late."))
        seconds = self._plan.seconds and self._plan.seconds - max(late - _GRACE_SECONDS, 0)
        line.patiently(partial(self._start, seconds=seconds))
        self.needed_from = self._deadline = time.monotonic() + (seconds or math.inf)
        self._follow()
        self.needed_from = min(self.needed_from, time.monotonic())
        line.patiently(self._stop)
        for id in [each for each in self.sessions if each in self._started]:
            line.patiently(partial(self._download, id=id), pace.downloading)

    def _follow(self) -> None:
        """Until the end, or until no process is left. The daemon samples on through an outage."""
        while (self._live() or not self._next_search) and (
            left := self._deadline - time.monotonic()
        ) > 0:
            pause = self._pace.brisk_period if self._unloaded() else self._pace.period
            if self._pace.stopped.wait(min(pause, left)) or left <= pause:
                return
            try:
                self.line.once(self._look)
            except ynp.Unavailable:
                continue
            except ynp.Error as error:
                self.problems.append(error)
                self._next_search = time.monotonic() + _LONGEST_SEARCH_PAUSE

    def _look(self, client: ynp.Client) -> None:
        """Keep the sessions alive, and take in the workers that have been started since."""
        for id in self._live():
            self._on(client, id, ynp.Session.renew)
            if id not in self._live():  # its successor may be there
                self._next_search = 0.0
        if time.monotonic() >= self._next_search:
            self._attach(client)
        if (left := self._deadline - time.monotonic()) > 0:
            self._start(client, left if left < math.inf else None)

    def _attach(self, client: ynp.Client) -> None:
        plan, began = self._plan, time.monotonic()
        pids = {each.pid for each in client.processes() if each.app_name == plan.app}
        pause = min((time.monotonic() - began) / _SEARCH_SHARE, _LONGEST_SEARCH_PAUSE)
        pids |= {
            each.info.pid
            for each in client.sessions()
            if each.info.app_name == plan.app and each.info.state == SESSION_STATE_ATTACHED
        }
        for pid in sorted(pids - self._refused - {self.sessions[id].pid for id in self._live()}):
            try:
                session = client.attach(
                    pid,
                    [*plan.options, f"app_name={plan.app}", "children=off"],
                    files=plan.files,
                    while_watched=True,
                    patience=LEASE_SECONDS + (plan.seconds or 0),
                )
                self.sessions[session.id] = session.info
                self.line.heard()
            except (ynp.Unavailable, ynp.Forbidden):
                raise
            except ynp.NoSuchProcess:
                continue
            except ynp.Error as error:
                self._refused.add(pid)
                self.problems.append(error)
        self._next_search = began + pause

    def _start(self, client: ynp.Client, seconds: float | None) -> None:
        for id in self._unloaded():
            self._on(client, id, ynp.Session.renew)
        # A master may never load the agent, so with several processes none is waited for.
        later = self._unloaded() if len(self._live()) > 1 else {}
        for id in self._live():
            if id not in self._started and id not in later:
                if self._on(client, id, lambda session: self._plan.start(session, seconds)):
                    self._started.add(id)
                elif failed := self.sessions.get(id):
                    self._refused.add(failed.pid)
                    self._on(client, id, lambda session: session.detach(discard=True))
                    self.sessions.pop(id, None)

    def _stop(self, client: ynp.Client) -> None:
        def stop(session: ynp.Session) -> None:
            for recording in self._plan.recordings:
                with suppress(ynp.WrongState):  # a stuck target must not cost what was recorded
                    session.stop(recording)

        for id, reason in self._unloaded().items():
            cause = f"PID {self.sessions[id].pid} was not recorded. {reason}"
            self.problems.append(ynp.Error(cause, "Try again while it is at work."))
        for id in list(self.sessions):
            self._on(client, id, stop)
        for info in self.sessions.values():
            reasons = [each.failure.partition("\n")[0] for each in info.recordings]
            if info.end_reason not in ("", EXITED):
                reasons.append(f"The recording ended early: {info.end_reason}.")
            self.problems += [ynp.Error(f"PID {info.pid}: {each}") for each in reasons if each]

    def _download(self, client: ynp.Client, id: str) -> None:
        path = self._folder / f"{len(self.files) + 1}.ynp"
        try:
            with _Download(path, self.line.heard) as file:
                whole = self._on(client, id, lambda session: session.export(file))
        except OSError as error:
            raise ynp.StorageError(
                f"Cannot write {path}: {error.strerror}.", "Free some space, or set TMPDIR."
            ) from error
        if whole:
            self.files[id] = path
        else:
            path.unlink()

    def _detach(self, client: ynp.Client, saved: bool) -> None:
        for id in list(self.sessions):
            discard = id not in self._started or (saved and id in self.files)
            self._on(client, id, partial(ynp.Session.detach, discard=discard))

    def _live(self) -> list[str]:
        return [id for id, info in self.sessions.items() if info.state == SESSION_STATE_ATTACHED]

    def _unloaded(self) -> dict[str, str]:
        """The sessions that have not started because they wait for the agent, with the reason."""
        return {
            id: recording.pending_reason
            for id in self._live()
            if id not in self._started
            for recording in self.sessions[id].recordings
            if recording.HasField("pending_deadline")
        }

    def _on(self, client: ynp.Client, id: str, act: Callable[[ynp.Session], object]) -> bool:
        """What goes wrong with one session is noted, and the others go on."""
        try:
            session = client.session(id)
            act(session)
            self.sessions[id] = session.info
            return True
        except ynp.Unavailable:
            raise
        except ynp.NotFound:
            lost = self.sessions.pop(id)
            cause = f"PID {lost.pid}: Its daemon has lost the recording, as when it is killed."
            self.problems.append(ynp.Error(cause))
        except ynp.Error as error:
            self.problems.append(error)
        return False


class _Download(BufferedWriter):
    def __init__(self, path: Path, on_data: Callable[[], None]) -> None:
        super().__init__(FileIO(path, "w"))
        self._on_data = on_data

    def write(self, data: Any) -> int:
        self._on_data()
        return super().write(data)
