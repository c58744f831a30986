"""One process under the daemon's watch. What is asked of a session holds for its children too."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from ynp.v1 import common_pb2, library_pb2, session_pb2
from ynp_attach.target import Target
from ynpd.profile.model import SAMPLING, TELEMETRY, Profile, Recording
from ynpd.profile.telemetry import Telemetry
from ynpd.sessions import saving
from ynpd.sessions.attachment import Attachment
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.family import PARENT_ONLY, Family
from ynpd.sessions.feed import Feed, Followers
from ynpd.sessions.holdings import ALWAYS_ON, EVERYTHING, PROFILED, Holdings
from ynpd.sessions.journal import Journal
from ynpd.sessions.sampling_plan import SamplingState
from ynpd.sessions.sampling_settings import parse_sampling_settings
from ynpd.sessions.session_record import DAEMON_STOPPED, Ending, SessionRecord
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.status import SessionStatus, summed
from ynpd.sessions.surroundings import Surroundings
from ynpd.sessions.text import valid_text

_OWN_OPTIONS = (*PARENT_ONLY, "sampling")
_FOLLOWER_PAUSE_SECONDS = 0.05, 0.5


class Session:
    """It does nothing until `start`. What was recorded outlives its end."""

    def __init__(
        self,
        record: SessionRecord,
        target: Target | None,
        parent: "Session | None",
        around: Surroundings,
    ) -> None:
        self.origin = origin = record.origin
        self.id, self.pid, self.birth = origin.id, origin.pid, origin.birth
        self.settings = record.settings
        self.parent = parent
        self.family = Family()
        self.holdings = Holdings(
            around.settings.buffer_limit, self.settings, record.saved, around.pool.grew
        )
        around.pool.add(self.holdings.all_buffers)
        self.episodes = self.holdings.episodes

        self._around = around
        self._attachment = Attachment(record, target, self.holdings, around.settings.max_rate, self)
        self._recorder = self._attachment.recorder
        self._sampling = self._attachment.sampling
        self._sampling.share_cpu = self.settings.share_cpu
        self._followers = Followers(self.status)
        self._saving = threading.RLock()
        self._storing = threading.Lock()
        self._forgotten = False
        self._detach_snapshot: library_pb2.Snapshot | None = None
        self.log = around.logs.open(self.app_name, self.pid)
        self._journal = Journal(self.log)

    def start(self) -> None:
        if self.parent:
            self.parent.family.add(self)
        if self.ending:
            self._followers.close()
        else:
            self._journal.attached(self.origin, self.process)
            self._journal.sampling(self.sampling_state)
        self._attachment.start()

    # What it is and holds

    @property
    def ending(self) -> Ending | None:
        return self._attachment.ending

    @property
    def head(self) -> "Session":
        return self.parent.head if self.parent else self

    @property
    def app_name(self) -> str:
        automatic = self._attachment.process.app_name
        return valid_text(self.settings.app_name).replace("{default}", automatic)

    @property
    def process(self) -> common_pb2.Process:
        process = common_pb2.Process()
        process.CopyFrom(self._attachment.process)
        process.app_name = self.app_name
        return process

    @property
    def sampling_state(self) -> SamplingState:
        return self._sampling.state

    @property
    def telemetry_running(self) -> bool:
        return self._recorder.running

    def members(self) -> list["Session"]:
        """Itself, and then all that it stands for."""
        return [self, *(member for child in self.family.children for member in child.members())]

    def status(self) -> SessionStatus:
        ending = self.ending
        by_member = [each._own_statuses() for each in self.members()]
        sampling, *others = map(summed, zip(*by_member, strict=True))
        sampling.failure = sampling.failure or valid_text(self.family.missed)
        return SessionStatus(self.origin, self.process, self.settings, ending, (sampling, *others))

    def _own_statuses(self) -> list[session_pb2.RecordingStatus]:
        ended = bool(self.ending)
        return [self._sampling.status(ended), *self._recorder.statuses(ended)]

    def watch(self) -> Feed[SessionStatus]:
        """The status now and after each change, until the session ends or the feed is closed."""
        return self._followers.add()

    def profile(self) -> Profile:
        return saving.merged_profile(self.members())

    def own_profile(self, wanted: Collection[Recording] | None = None) -> Profile:
        wanted = EVERYTHING if wanted is None else wanted
        self._attachment.flush(wanted)
        return self.holdings.profile(self.process, wanted)

    def follow_telemetry(self, after_ns: int, cancelled: threading.Event) -> Iterator[Telemetry]:
        """Yield its own process's readings later than a time, as they come, until the end.

        A follower reads the ring from a place of its own, so nobody waits for it.
        """
        while not cancelled.is_set():
            ended = bool(self.ending)
            self._attachment.flush([TELEMETRY])
            if news := self.holdings.telemetry.telemetry(after_ns):
                after_ns = int(news.columns["time_ns"][-1])
                yield news
            if ended:
                return
            least, most = _FOLLOWER_PAUSE_SECONDS
            cancelled.wait(min(max(self.settings.telemetry_period / 2, least), most))

    def is_recording(self) -> bool:
        return not self.ending and (self.sampling_state.running or self.telemetry_running)

    def sampling_rate(self) -> float | None:
        """The rate asked for, while it samples."""
        state = self.sampling_state
        return state.plan.rate_hz if state.running and not self.ending else None

    def sampler_cpu_ns(self) -> int:
        """What its own samplers have cost. Each child answers for itself."""
        return self._sampling.cpu_ns

    # Commands

    def configure(self, options: Mapping[str, Any]) -> None:
        """Set fields of the settings, and start what they ask for."""

        def apply() -> None:
            settings = replace(self.settings, **options)
            self._sampling.share_cpu = settings.share_cpu
            state = self.sampling_state
            if options.get("sampling") and (not state.running or state.deadline_ns):
                self._start(settings, session_pb2.SamplingSettings())
            self.settings = settings
            self.holdings.configure(settings)
            self._recorder.configure(settings)
            self._attachment.wake()

        self._attachment.change(apply)
        if inherited := {
            name: value for name, value in options.items() if name not in _OWN_OPTIONS
        }:
            self.family.command(lambda child: child.configure(inherited))
        if options.get("sampling"):
            self._lead()

    def join(self, parent: "Session", options: Mapping[str, Any]) -> None:
        """Become a child of `parent`, and record as it does."""
        self.configure(options)
        self._switch_telemetry(parent.telemetry_running)
        self.origin = replace(self.origin, parent_id=parent.id)
        self.parent = parent
        parent.family.add(self)
        self._try_to_obey(parent.sampling_state)

    def start_recording(self, kind: Recording, settings: session_pb2.SamplingSettings) -> None:
        if _is_sampling(kind):
            return self.start_sampling(settings)
        if settings.ListFields():
            raise Refusal(
                Reason.INVALID_ARGUMENT,
                "Telemetry and the recorder take no sampling settings.",
                f"Use options: `ynp attach {self.pid} recorder_rate=HZ telemetry_period=MS`.",
            )
        return self._switch_telemetry(True)

    def stop_recording(self, kind: Recording) -> None:
        return self.stop_sampling() if _is_sampling(kind) else self._switch_telemetry(False)

    def clear_recording(self, kind: Recording) -> None:
        return self.clear_sampling() if _is_sampling(kind) else self._clear_telemetry()

    def start_sampling(
        self, asked: session_pb2.SamplingSettings, *, unless_running: bool = False
    ) -> None:
        def start() -> None:
            if not (unless_running and self.sampling_state.running):
                self._start(self.settings, asked)

        self._attachment.change(start)
        self._lead()
        self.remember()

    def stop_sampling(self) -> None:
        self._attachment.change(self._sampling.stop, once_ended=lambda: None)
        self._lead()
        self.remember()

    def clear_sampling(self) -> None:
        self._attachment.change(self._sampling.clear, once_ended=self.holdings.clear_profiled)
        self.family.begin_afresh()
        self.family.command(Session.clear_sampling, ended_too=True)
        self._around.store.remove_buffers(self.id, PROFILED)

    def _switch_telemetry(self, running: bool) -> None:
        once_ended = None if running else lambda: None
        self._attachment.change(lambda: self._recorder.switch(running), once_ended)
        self.family.command(lambda child: child._switch_telemetry(self.telemetry_running))
        self.remember()

    def _clear_telemetry(self) -> None:
        self._attachment.change(self._recorder.clear, once_ended=self.holdings.clear_always_on)
        self.family.command(Session._clear_telemetry, ended_too=True)
        self._around.store.remove_buffers(self.id, ALWAYS_ON)

    def throttle(self, rate_hz: float | None) -> None:
        self._sampling.throttle_hz = rate_hz
        self._attachment.wake()
        self._followers.publish()

    def look_again(self) -> None:
        self._attachment.look_again()

    def capture(self) -> library_pb2.Snapshot:
        members = self.members()
        if all(each.holdings.empty and not each.is_recording() for each in members):
            raise Refusal(
                Reason.WRONG_STATE,
                f"Session {self.id} holds nothing to capture.",
                f"Record something first: `ynp start {self.id} sampling`.",
            )
        with self._saving:
            try:
                return saving.save(members, self._around.library)
            except Refusal as refusal:
                self.log.error(refusal.cause)
                raise

    def save_unsaved(self) -> library_pb2.Snapshot | None:
        with self._saving:
            unsaved = any(m.holdings.unsaved or m.holdings.has_always_on for m in self.members())
            return self.capture() if unsaved else None

    def detach(self, before_end: Callable[[], None]) -> library_pb2.Snapshot | None:
        """Save, then end, so that a failure to save changes nothing. A repeat saves nothing."""
        with self._saving, ExitStack() as unless_saved:
            before = self.sampling_state
            unless_saved.callback(self._try_to_obey, before)
            self._try_to_obey(before.stopped())  # a stuck target must not keep its session
            if not self._detach_snapshot and any(m.holdings.extent() for m in self.members()):
                self._detach_snapshot = self.capture()
            unless_saved.pop_all()
            before_end()
            self.end("detached")
            self.wait_ended()
            return self._detach_snapshot

    def end(self, reason: str) -> None:
        self._attachment.end(reason)
        for child in self.family.living():
            child.end(reason)

    def wait_ended(self, timeout: float | None = None) -> None:
        self._attachment.wait_ended(timeout)

    def _start(self, settings: SessionSettings, asked: session_pb2.SamplingSettings) -> None:
        file = settings.sampling_settings_path
        from_file = parse_sampling_settings(file) if file else session_pb2.SamplingSettings()
        max_rate = self._around.settings.max_rate
        self._sampling.start(self.sampling_state.started(from_file, asked, max_rate))
        self.family.begin_afresh()

    def _lead(self) -> None:
        """Have the children sample as this session does by the time that it is their turn."""
        self.family.command(lambda child: child._try_to_obey(self.sampling_state))

    def _try_to_obey(self, state: SamplingState) -> None:
        with suppress(Refusal):
            self._attachment.change(lambda: self._sampling.obey(state), once_ended=lambda: None)
        self._lead()
        self.try_to_remember()

    # The state directory

    def record(self) -> SessionRecord:
        ending = self.ending
        if ending and ending.reason == DAEMON_STOPPED and not self.origin.while_watched:
            ending = None  # the next daemon goes on with it
        process, saved = self._attachment.process, self.holdings.saved
        return SessionRecord(
            self.origin,
            process,
            self.settings,
            self.sampling_state,
            ending,
            saved,
            self.telemetry_running,
        )

    def remember(self) -> None:
        """Make the session as it is now survive a kill, or refuse to say that it will."""
        with self._storing:
            # One that lasts only while it is watched has nothing to go on with after a kill.
            if not self._forgotten and (self.ending or not self.origin.while_watched):
                self._around.store.write_session(self.id, self.record().to_json())

    def try_to_remember(self) -> None:
        with suppress(Refusal):  # the store has reported it
            self.remember()

    def forget(self) -> None:
        if self.parent:
            self.parent.family.remove(self)
        self._around.pool.remove(self.holdings.all_buffers)
        with self._storing:
            self._forgotten = True
            self._around.store.remove_session(self.id)

    # What its thread asks and tells

    def follows_children(self) -> bool:
        return self.settings.children

    def outlives_process(self) -> bool:
        return self.settings.children and self.family.goes_on()

    def on_command(self) -> None:
        self._journal.sampling(self.sampling_state)
        self._journal.telemetry(self.telemetry_running, self._recorder.failure)
        self._followers.publish()
        self._tell_parent()
        self._around.on_change(self)

    def on_change(self) -> None:
        self.on_command()
        self.try_to_remember()

    def on_exec(self) -> None:
        self._journal.replaced(self.process)
        self.on_change()

    def before_end(self, reason: str) -> None:
        self.family.close(reason)

    def after_end(self, ending: Ending) -> None:
        self._journal.ended(ending)
        try:
            self.remember()
        except Refusal:  # what is stored would have the next daemon attach again
            if self.record().ending:
                self._around.store.remove_session(self.id)
        self._followers.close()
        self._tell_parent()
        self._around.on_change(self)

    def _tell_parent(self) -> None:
        """Its status says that it samples until the last child has stopped."""
        if parent := self.parent:
            parent._attachment.wake()
            if not parent.sampling_rate():
                parent._followers.publish()
                parent._tell_parent()


def _is_sampling(kind: Recording) -> bool:
    """Or else it is telemetry, with the recorder."""
    if kind != SAMPLING and kind not in ALWAYS_ON:
        cause = "The request names no recording that can be started, stopped or cleared."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, "Name sampling, telemetry or recorder.")
    return kind == SAMPLING
