"""Starts, stops and clears the agent's recordings in a session and its children."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ynp.v1 import session_pb2 as pb
from ynpd.sessions.agent import options, probe_rules
from ynpd.sessions.agent.kinds import NAMES, PROBES, Recording
from ynpd.sessions.agent.progress import Progress
from ynpd.sessions.agent.wishes import Wish, by_request
from ynpd.sessions.attachment import Attachment
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.settings import SessionSettings

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_SETTLE_SECONDS = 3.0
_STRAGGLER_SECONDS = 1.0  # for a one-shot command, whose duration begins only after the wait

PROBE_MODES = {
    pb.PROBE_MODE_ON: probe_rules.ON,
    pb.PROBE_MODE_OFF: probe_rules.OFF,
    pb.PROBE_MODE_AUTO: probe_rules.AUTO,
    pb.PROBE_MODE_DISABLED: probe_rules.DISABLE,
}

Wishes = Mapping[Recording, Wish | None]  # None stops


class AgentCommands:
    """The caller waits a little for the agent. The session's own thread never does."""

    def __init__(self, session: "Session", attachment: Attachment) -> None:
        self.recorder = attachment.agent
        self._session = session
        self._attachment = attachment

    def is_on(self, recording: Recording) -> bool:
        return recording in self.recorder.wishes and not self._session.ending

    def start(self, request: pb.StartRecordingRequest) -> None:
        session, recording = self._session, request.recording
        options.check_allowed(session.settings, {recording: NAMES[recording]})
        wish = by_request(request, session.settings)
        if recording == PROBES:
            session.take_options({"probe_rules": _rules(request.probes, session.settings)})
        self.want({recording: wish})
        self.confirm([recording])

    def start_by_options(self) -> None:
        """In a session that is new."""
        settings = self._session.settings
        wishes = wished_by(asdict(settings), settings)
        self.try_to_want({recording: wish for recording, wish in wishes.items() if wish})

    def stop(self, recordings: Collection[Recording]) -> None:
        self.want(dict.fromkeys(recordings))
        self.settle(recordings)

    def clear(self, recording: Recording) -> None:
        session = self._session
        self._attachment.change(
            lambda: self.recorder.clear(recording),
            once_ended=lambda: session.holdings.clear(recording),
        )
        session.family.command(lambda child: child.agent.clear(recording), ended_too=True)
        session.forget_stored([recording])

    def want(self, wishes: Wishes) -> None:
        """Have it and its children start or stop these, without waiting for any agent."""

        def change() -> None:
            for recording, wish in wishes.items():
                self.recorder.want(recording, wish)

        if wishes:
            session = self._session
            self._attachment.change(change, None if any(wishes.values()) else lambda: None)
            session.family.command(lambda child: child.agent.want(wishes))
            session.remember()

    def suspend(self) -> Callable[[], None]:
        """Stop everything in every member, and return what starts it again."""
        before = [(each.agent, each.agent.recorder.wishes) for each in self._session.members()]
        self.try_to_want({each: None for _, wishes in before for each in wishes})
        self.settle()

        def resume() -> None:
            for commands, wishes in before:
                commands.try_to_want(wishes)

        return resume

    def try_to_want(self, wishes: Wishes) -> None:
        with suppress(Refusal):
            self.want(wishes)

    def settle(self, recordings: Collection[Recording] = NAMES) -> None:
        deadline = time.monotonic() + _SETTLE_SECONDS
        for member in self._session.members():
            if not member.ending:
                member.agent.recorder.settle(recordings, deadline, self._straggles)

    def _straggles(self, progress: Progress) -> bool:
        """A master may never load the agent. Once others record, it is waited for only once."""
        patience = _STRAGGLER_SECONDS if self._session.origin.while_watched else _SETTLE_SECONDS
        if progress.loading_since is None or time.monotonic() - progress.loading_since < patience:
            return False
        recorders = (member.agent.recorder for member in self._session.members())
        return any(each.running for it in recorders for each in it.progress.values())

    def confirm(self, recordings: Collection[Recording]) -> None:
        """Wait for what is under way, and refuse if one of these has failed everywhere."""
        self.settle()
        recorders = [m.agent.recorder for m in self._session.members() if not m.ending]
        for recording in recordings:
            failures = [
                each.failures[recording] for each in recorders if recording in each.failures
            ]
            progress = (each.progress[recording] for each in recorders)
            if failures and not any(each.running or each.deadline_ns for each in progress):
                self.try_to_want({recording: None})
                raise Refusal(failures[0].reason, failures[0].cause, failures[0].remedy)


def wished_by(chosen: Mapping[str, Any], settings: SessionSettings) -> Wishes:
    """What these options start and stop. `settings` has them applied already."""
    started = {
        recording: by_request(pb.StartRecordingRequest(recording=recording), settings)
        for recording in options.started_by(chosen)
        if not options.disabled_by(settings, recording) and not settings.target_interpreter
    }
    return {**dict.fromkeys(options.stopped_by(chosen)), **started}


def _rules(asked: pb.ProbeSettings, settings: SessionSettings) -> tuple[str, ...]:
    rules = []
    for rule in asked.rules:
        if rule.mode not in PROBE_MODES:
            cause = "A probe rule has no valid mode."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Use on, off, auto or disabled.")
        try:
            probe_rules.matching(rule.pattern)
        except ValueError as error:
            cause = f"{rule.pattern[:100]!r} is not a valid probe pattern."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, str(error)) from None
        rules.append(f"{PROBE_MODES[rule.mode]}={rule.pattern}")
    if not probe_rules.enable_any(settings.probe_rules) and not probe_rules.enable_any(rules):
        rules.insert(0, f"{probe_rules.ON}=*")
        rules[1:1] = settings.probe_rules
    if not probe_rules.enable_any(probe_rules.merged(settings.probe_rules, rules)):
        cause = "Every probe is off, so nothing would be recorded."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, "Name one to turn on, as in `--on sql`.")
    return tuple(rules)
