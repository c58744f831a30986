"""One process under the daemon's watch. What is asked of a session holds for its children too."""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from ynp.v1 import common_pb2, library_pb2, session_pb2
from ynp_attach.target import Target
from ynpd.profile.model import Profile, Recording
from ynpd.sessions import saving
from ynpd.sessions.agent.commands import AgentCommands, wished_by
from ynpd.sessions.agent.options import applied
from ynpd.sessions.agent.status import agent_statuses
from ynpd.sessions.attachment import Attachment
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.family import PARENT_ONLY, Family
from ynpd.sessions.feed import Feed, Followers
from ynpd.sessions.holdings import EVERYTHING, Holdings
from ynpd.sessions.journal import Journal
from ynpd.sessions.sampling_commands import SamplingCommands
from ynpd.sessions.sampling_plan import SamplingState
from ynpd.sessions.session_record import DAEMON_STOPPED, Ending, SessionRecord
from ynpd.sessions.status import SessionStatus, summed
from ynpd.sessions.surroundings import Surroundings
from ynpd.sessions.telemetry_commands import TelemetryCommands
from ynpd.sessions.text import valid_text
from ynpd.sessions.vitals import Vitals, vitals_of

_OWN_OPTIONS = (*PARENT_ONLY, "sampling")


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
        self._attachment = Attachment(record, target, self.holdings, around, self)
        self.sampling = SamplingCommands(self, self._attachment, around.settings.max_rate)
        self.telemetry = TelemetryCommands(self, self._attachment)
        self.agent = AgentCommands(self, self._attachment)
        self._recorder = self._attachment.recorder
        self._sampling = self._attachment.sampling
        self._sampling.options = self.settings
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
        of_agent = agent_statuses(self.agent.recorder, self.holdings, self.settings, ended)
        return [self._sampling.status(ended), *self._recorder.statuses(ended), *of_agent]

    def vitals(self) -> Vitals:
        """Of its own process. Each child answers for itself."""
        return vitals_of(self._attachment, self.holdings, self.settings)

    def watch(self) -> Feed[SessionStatus]:
        """The status now and after each change, until the session ends or the feed is closed."""
        return self._followers.add()

    def profile(self) -> Profile:
        return saving.merged_profile(self.members())

    def own_profile(self, wanted: Collection[Recording] | None = None) -> Profile:
        wanted = EVERYTHING if wanted is None else wanted
        self.flush(wanted)
        return self.holdings.profile(self.process, wanted)

    def flush(self, wanted: Collection[Recording]) -> None:
        """Bring these buffers up to now, unless the target is stuck."""
        self._attachment.flush(wanted)

    def is_recording(self) -> bool:
        return self.is_profiling() or (not self.ending and self.telemetry_running)

    def is_profiling(self) -> bool:
        """Whether anything that somebody has asked for is still growing."""
        agent = self.agent.recorder
        return not self.ending and bool(
            self.sampling_state.running or agent.wishes or agent.at_work
        )

    def sampling_rate(self) -> float | None:
        """The rate asked for, while it samples."""
        state = self.sampling_state
        return state.plan.rate_hz if state.running and not self.ending else None

    def sampler_cpu_ns(self) -> int:
        """What its own samplers have cost. Each child answers for itself."""
        return self._sampling.cpu_ns

    # Commands

    def configure(self, options: Mapping[str, Any]) -> None:
        """Set fields of the settings, and start what they ask for, without waiting for an agent."""
        wishes = wished_by(options, applied(self.settings, options))
        self.take_options(options)
        self.agent.want(wishes)

    def take_options(self, options: Mapping[str, Any]) -> None:
        """Like `configure`, but it starts none of the agent's recordings."""

        def apply() -> None:
            settings = applied(self.settings, options)
            self._sampling.options = settings
            state = self.sampling_state
            if options.get("sampling") and (not state.running or state.deadline_ns):
                self.sampling.start_here(settings, session_pb2.SamplingSettings())
            self.settings = settings
            self.holdings.configure(settings)
            self._recorder.configure(settings)
            self.agent.recorder.configure(settings)
            self._attachment.wake()

        self._attachment.change(apply)
        if inherited := {
            name: value for name, value in options.items() if name not in _OWN_OPTIONS
        }:
            self.family.command(lambda child: child.take_options(inherited))
        if options.get("sampling"):
            self.sampling.lead()

    def join(self, parent: "Session", options: Mapping[str, Any]) -> None:
        """Become a child of `parent`, and record as it does."""
        self.take_options(options)
        self.telemetry.switch(parent.telemetry_running)
        self.origin = replace(self.origin, parent_id=parent.id)
        self.parent = parent
        parent.family.add(self)
        self.sampling.try_to_obey(parent.sampling_state)
        self.agent.try_to_want(parent.agent.recorder.wishes)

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
            unless_saved.callback(self.sampling.try_to_obey, before)
            self.sampling.try_to_obey(before.stopped())  # a stuck target must not keep its session
            unless_saved.callback(self.agent.suspend())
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

    # The state directory

    def record(self) -> SessionRecord:
        ending = self.ending
        if ending and ending.reason == DAEMON_STOPPED and not self.origin.while_watched:
            ending = None  # the next daemon goes on with it
        process, saved = self._attachment.process, self.holdings.saved
        wishes = self.agent.recorder.wishes
        failures = {
            each: progress.failure
            for each, progress in self.agent.recorder.progress.items()
            if progress.failure and (ending or each not in wishes)  # or the next daemon tries anew
        }
        return SessionRecord(
            self.origin,
            process,
            self.settings,
            self.sampling_state,
            ending,
            saved,
            self.telemetry_running,
            wishes,
            failures,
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

    def forget_stored(self, recordings: Collection[Recording]) -> None:
        self._around.store.remove_buffers(self.id, recordings)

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
        self._journal.agent(self.agent.recorder.progress)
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
        self._journal.agent(self.agent.recorder.progress)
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
        """Its status says that it records until the last child has stopped."""
        if parent := self.parent:
            parent._attachment.wake()
            if not parent.sampling_rate() or self.agent.recorder.last_wishes:
                parent._followers.publish()
                parent._tell_parent()
