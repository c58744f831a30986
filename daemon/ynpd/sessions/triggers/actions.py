"""The actions that a trigger can take. A new one is a class and a row of the table."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ynp.v1 import session_pb2
from ynpd.sessions.agent.kinds import NAMES, Recording
from ynpd.sessions.triggers import values
from ynpd.sessions.triggers.model import Action, Form

if TYPE_CHECKING:
    from ynpd.sessions.triggers.stage import Stage

_SHORTEST_PROFILE_SECONDS = 0.1
_STOP_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Log(Action):
    text: str

    def perform(self, stage: "Stage") -> None:
        stage.session.log.info(self.text)


@dataclass(frozen=True)
class StartSampling(Action):
    needs_target = True

    def perform(self, stage: "Stage") -> None:
        state = stage.session.sampling_state
        if not state.running or state.deadline_ns:
            stage.session.sampling.start(_settings())


@dataclass(frozen=True)
class StopSampling(Action):
    needs_target = True

    def perform(self, stage: "Stage") -> None:
        stage.session.sampling.stop()


@dataclass(frozen=True)
class StartAgent(Action):
    """With the session's options. One that is on already goes on as it is."""

    recording: Recording
    needs_target = True

    def perform(self, stage: "Stage") -> None:
        if not stage.session.agent.is_on(self.recording):
            stage.session.agent.start(session_pb2.StartRecordingRequest(recording=self.recording))


@dataclass(frozen=True)
class StopAgent(Action):
    recording: Recording
    needs_target = True

    def perform(self, stage: "Stage") -> None:
        stage.session.agent.stop([self.recording])


@dataclass(frozen=True)
class ProfileFor(Action):
    """Samples for whatever part of the time no other recording covers, and never stops one.

    Its own recording ends by its duration, which a user's start in the meantime replaces.
    """

    seconds: float
    needs_target = True

    def perform(self, stage: "Stage") -> None:
        deadline = time.monotonic() + self.seconds
        while stage.wait(deadline, lambda: not _sampling(stage)):
            if _start_until(stage, deadline):
                stage.wait(deadline)
                stage.wait(deadline + _STOP_PATIENCE_SECONDS, lambda: not _sampling(stage))
                return


@dataclass(frozen=True)
class Capture(Action):
    def perform(self, stage: "Stage") -> None:
        stage.increments.save()


@dataclass(frozen=True)
class CaptureMemory(Action):
    needs_target = True

    def perform(self, stage: "Stage") -> None:
        if stage.session.process.python_version:  # a shell's children have triggers of their own
            stage.capturer.capture(stage.session)


def _sampling(stage: "Stage") -> bool:
    """Children count, because a start here would replace their recordings too."""
    return any(member.sampling_rate() for member in stage.session.members())


def _start_until(stage: "Stage", deadline: float) -> bool:
    """False if another was first."""
    with stage.starting:
        left_ns = round((deadline - time.monotonic()) * 1e9)
        if _sampling(stage) or left_ns <= 0:
            return False
        settings = _settings()
        settings.duration.FromNanoseconds(left_ns)
        stage.session.sampling.start(settings, unless_running=True)
        return True


def _settings() -> session_pb2.SamplingSettings:
    """Only a person may ask to stop the target, so that is never inherited from their start."""
    return session_pb2.SamplingSettings(blocking=False)


def _log(text: str) -> Action:
    return Log(text[1:-1] if text[0] == text[-1] == '"' else text)


def _profile_for(text: str) -> Action:
    return ProfileFor(values.seconds(text, _SHORTEST_PROFILE_SECONDS))


def _plain(words: str, action: Action) -> Form[Action]:
    return Form(words, "", lambda _: action)


ACTIONS: tuple[Form[Action], ...] = (
    Form("log", "TEXT", _log),
    _plain("start sampling", StartSampling()),
    _plain("stop sampling", StopSampling()),
    *(_plain(f"start {name}", StartAgent(recording)) for recording, name in NAMES.items()),
    *(_plain(f"stop {name}", StopAgent(recording)) for recording, name in NAMES.items()),
    Form("profile for", "DURATION", _profile_for),
    _plain("capture", Capture()),
    _plain("capture memory", CaptureMemory()),
)
