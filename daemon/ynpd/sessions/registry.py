"""Begins sessions, for users, rules and parents, and ends them."""

import resource
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from ynp.v1 import library_pb2
from ynp_attach.process.procfs import Stat, boot_id, peek
from ynp_attach.target import Target
from ynpd.profile.buffer_pool import BufferPool
from ynpd.sessions import restart
from ynpd.sessions.agent.options import applied, check_allowed, started_by
from ynpd.sessions.automation import Automation
from ynpd.sessions.child_search import ChildSearch
from ynpd.sessions.detached import RULES, Detached
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.family import PARENT_ONLY
from ynpd.sessions.finder import Finder
from ynpd.sessions.keeper import Keeper
from ynpd.sessions.library import Library
from ynpd.sessions.logs import SessionLogs
from ynpd.sessions.processes import Opened, open_root, open_starting, open_target, opened
from ynpd.sessions.roster import Roster
from ynpd.sessions.rule_search import RuleSearch
from ynpd.sessions.settings import HostSettings, SessionSettings
from ynpd.sessions.store import Store
from ynpd.sessions.surroundings import Surroundings

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_SHUTDOWN_PATIENCE_SECONDS = 2.0


class Registry(Roster):
    def __init__(
        self,
        settings: HostSettings,
        defaults: SessionSettings,
        library: Library,
        automation: Automation,
    ) -> None:
        super().__init__()
        store, logs = Store(settings.state_dir), SessionLogs(settings.logdir)
        self.closed = False
        # Each is told of a session before that records anything, and must not wait.
        self.on_begin: list[Callable[[Session], None]] = []
        self.detached = Detached(store)
        self.keeper = Keeper(self, library, settings.buffer_limit)
        self._settings = settings
        self._defaults = defaults
        self._automation = automation
        pool = BufferPool(settings.total_buffer_bytes)
        self._around = Surroundings(settings, library, logs, store, pool, self._notice)
        self._finder = Finder()

    def start(self) -> None:
        """Go on with the last daemon's sessions, and then look for what the rules match."""
        self.detached.restore()
        for session in restart.stored_sessions(self._around, self._defaults):
            _raise_open_file_limit()
            self._sessions[session.id] = session
            self._start(session)
            if not session.ending:
                self._automation.adopt(session)
        for session in self.sessions():
            self._seek_children(session, wait=False)
            self._notice(session)
        if rules := self._settings.auto_attach:
            self._finder.add(RuleSearch(rules, self), wait=False)

    def close(self) -> None:
        """End every session, and keep it if there is a place to. A stuck one is left behind."""
        with self._lock:
            self.closed = True
        self._finder.wake()
        self.keeper.close()
        if sessions := self.sessions():
            from ynpd.sessions.session_record import DAEMON_STOPPED

            deadline = time.monotonic() + _SHUTDOWN_PATIENCE_SECONDS
            for session in sessions:
                session.end(DAEMON_STOPPED)
            for session in reversed(sessions):
                session.wait_ended(deadline - time.monotonic())
            try:
                if self._settings.state_dir:
                    restart.put_away(sessions, self._around)
            finally:
                self._around.logs.flush()

    def attach(
        self,
        pid: int,
        options: Mapping[str, Any],
        *,
        shared: bool = False,
        while_watched: bool = False,
        patience: float = 0.0,
        wait: float = 0.0,
    ) -> "Session":
        """Begin a session, or if `shared`, join the one that was begun so on this process."""
        stat = peek(pid) if shared else None
        session = stat and (self._shared_session(pid, stat.birth) or self._as_member(stat))
        if not session:
            self._check_room()
            defaults = self._defaults
            if while_watched:  # to look at a process is no reason to stop it
                defaults = replace(defaults, used_mem=None, periodic_mem=None)
            self._check_options(defaults, options)
            settings = applied(defaults, options)
            if wait and not settings.children and "children" not in options:
                process = open_starting(pid, wait)
                settings = replace(settings, children=process.bootloader)
            else:
                process = open_root(pid, wait, settings.children)
            session, begun = self._begin(process, settings, None, shared, while_watched, patience)
            if begun:
                self._set_going(session)
                self._confirm(session, options)
                return session
        self.configure(session, options)
        return session

    def attach_by_rule(self, target: Target, rule: str) -> None:
        with ExitStack() as on_failure:
            on_failure.enter_context(target)
            self._automation.check(self._defaults)
            on_failure.pop_all()
        session, begun = self._begin(opened(target), self._defaults, None, True, rule=rule)
        if begun:
            self._set_going(session)

    def attach_child(self, target: Target, parent: "Session") -> None:
        with parent.family.admitting() as in_time:
            if not in_time or parent.family.has(target.info):
                target.close()
                return
            if held := self._held_by_rule(target, parent):
                target.close()
                self._hand_over(held, parent)
                return
            settings = replace(parent.settings, **PARENT_ONLY)
            child, _ = self._begin(opened(target), settings, parent, parent.origin.shared)
        self._automation.adopt(child)
        child.try_to_remember()

    def configure(self, session: "Session", options: Mapping[str, Any]) -> None:
        self._check_options(session.settings, options)
        session.configure(options)
        for member in session.members():
            self._automation.reconfigured(member)
            if member is not session:
                member.try_to_remember()
        self._seek_children(session, wait=True)
        session.remember()
        session.agent.confirm(started_by(options))

    def detach(self, session: "Session", *, discard: bool) -> library_pb2.Snapshot | None:
        if not discard:
            return session.detach(before_end=lambda: self.detached.add(session))
        self.detached.add(session)
        self._discard(session)
        return None

    def forget(self, session: "Session") -> None:
        for member in reversed(session.members()):
            with self._lock:
                self._sessions.pop(member.id, None)
            member.forget()
            self.keeper.reclaim(member)

    def is_spoken_for(self, stat: Stat) -> bool:
        """Whether rules must leave a process alone."""
        return (
            self.detached.bars(stat, RULES)
            or self._shared_session(stat.pid, stat.birth) is not None
            or bool(self._shared_searches(stat))
        )

    def _shared_searches(self, stat: Stat) -> list[ChildSearch]:
        """Those of the shared sessions that follow a process."""
        searches = (each for each in self._finder.searches() if isinstance(each, ChildSearch))
        return [each for each in searches if each.parent.origin.shared and each.follows(stat)]

    def _as_member(self, stat: Stat) -> "Session | None":
        """Begin now the session that a shared parent would begin at its next look."""
        self._finder.catch_up()
        if search := next((each for each in self._shared_searches(stat) if each.wants(stat)), None):
            # The caller goes on to attach as usual, which gives the reason for a failure.
            with suppress(Refusal), refusing_attach_errors(), ExitStack() as unless_taken:
                target = unless_taken.enter_context(open_target(stat.pid))
                if target.info.birth == stat.birth and search.accepts(target):
                    unless_taken.pop_all()
                    search.take(target)
        return self._shared_session(stat.pid, stat.birth)

    def _held_by_rule(self, target: Target, parent: "Session") -> "Session | None":
        """A private parent takes nothing from a rule, and nobody breaks up another family."""
        held = self._shared_session(target.process.pid, target.info.birth)
        if not held or not parent.origin.shared or parent.origin.while_watched:
            return None
        return held if held.origin.rule and not (held.parent or held.family.living()) else None

    def _hand_over(self, child: "Session", parent: "Session") -> None:
        """The child keeps what it has recorded, and takes the options chosen for the parent."""
        chosen = {
            each.name: value
            for each in fields(SessionSettings)
            if (value := getattr(parent.settings, each.name)) != getattr(self._defaults, each.name)
            and each.name != "sampling"
        }
        child.join(parent, chosen | PARENT_ONLY)
        self._automation.reconfigured(child)

    def _begin(
        self,
        process: Opened,
        settings: SessionSettings,
        parent: "Session | None",
        shared: bool,
        while_watched: bool = False,
        patience: float = 0.0,
        rule: str = "",
    ) -> tuple["Session", bool]:
        """Take over the process. False if another call has just begun its shared session."""
        # These load NumPy, which a dump does without.
        from ynpd.sessions.sampling_plan import SamplingState
        from ynpd.sessions.session import Session
        from ynpd.sessions.session_record import Origin, SessionRecord

        _raise_open_file_limit()
        pid, boot = process.description.pid, boot_id()
        with self._lock, ExitStack() as unless_begun:
            unless_begun.enter_context(process.target)
            rival = self._shared_session(pid, process.birth) if shared else None
            if rival and not parent:
                return rival, False
            self._check_room()
            parent_id = parent.id if parent else ""
            shared = shared and not rival
            origin = Origin(
                boot, pid, process.birth, shared, while_watched, parent_id, rule, patience=patience
            )
            sampling = replace(parent.sampling_state, failure="") if parent else SamplingState()
            telemetry = parent.telemetry_running if parent else True
            wishes = parent.agent.recorder.wishes if parent else {}
            record = SessionRecord(
                origin, process.description, settings, sampling, telemetry=telemetry, wishes=wishes
            )
            session = Session(record, process.target, parent, self._around)
            self._start(session)
            self._sessions[session.id] = session
            unless_begun.pop_all()
        return session, True

    def _start(self, session: "Session") -> None:
        for tell in self.on_begin:
            tell(session)
        session.start()

    def _set_going(self, session: "Session") -> None:
        try:
            if session.settings.sampling:
                session.configure({"sampling": True})
            session.agent.start_by_options()
        except Refusal:
            self._discard(session)
            raise
        self._automation.adopt(session)
        self._seek_children(session, wait=True)
        self._notice(session)
        session.remember()

    def _confirm(self, session: "Session", options: Mapping[str, Any]) -> None:
        """What the daemon's own options have started may fail: its status says so."""
        try:
            session.agent.confirm(started_by(options))
        except Refusal:
            self._discard(session)
            raise

    def _discard(self, session: "Session") -> None:
        session.end("detached")
        session.wait_ended()
        self.forget(session)

    def _seek_children(self, session: "Session", *, wait: bool) -> None:
        with self._lock:
            if session.ending or not session.settings.children or session.family.sought:
                return
            session.family.sought = True
        search = ChildSearch(session, self, self._finder)
        self._finder.add(search, wait=wait)
        session.family.has_descendants = search.has_descendants
        session.look_again()

    def _check_options(self, before: SessionSettings, options: Mapping[str, Any]) -> None:
        if before.disable_stack_telemetry and "stack_telemetry" in options:
            cause = "stack_telemetry conflicts with disable_stack_telemetry, which is in force."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Leave it out: that cannot be undone.")
        rate_hz, max_rate = options.get("recorder_rate", 0), self._settings.max_rate
        if rate_hz > max_rate:
            cause = f"Cannot record at {rate_hz:g} Hz: the daemon's max_rate is {max_rate:g}."
            raise Refusal(Reason.LIMIT_EXCEEDED, cause, "Ask for a lower recorder_rate.")
        after = applied(before, options)
        check_allowed(after, started_by(options))
        self._automation.check(after)

    def _check_room(self) -> None:
        if self.closed:
            raise Refusal(Reason.WRONG_STATE, "The daemon is stopping.", "Start it again.")
        limit = self._settings.max_sessions
        if sum(not session.ending for session in list(self._sessions.values())) >= limit:
            raise Refusal(
                Reason.LIMIT_EXCEEDED,
                f"The daemon has as many sessions as max_sessions allows: {limit}.",
                "Detach one, or start the daemon with a higher max_sessions.",
            )

    def _notice(self, session: "Session") -> None:
        if session.settings.children:
            self._finder.wake()
        if session.ending or session.origin.while_watched:
            self.keeper.wake()


def _raise_open_file_limit() -> None:
    """A sampler keeps /proc files open for every thread of its target.

    This waits for an attach so that a program launched beside an embedded daemon inherits nothing.
    """
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
