"""Starts, stops and clears the sampling of a session and its children."""

from contextlib import suppress
from typing import TYPE_CHECKING

from ynp.v1 import session_pb2
from ynpd.profile.model import PROBES
from ynpd.sessions.attachment import Attachment
from ynpd.sessions.errors import Refusal
from ynpd.sessions.holdings import PROFILED
from ynpd.sessions.sampling_plan import SamplingState
from ynpd.sessions.sampling_settings import parse_sampling_settings
from ynpd.sessions.settings import SessionSettings

if TYPE_CHECKING:
    from ynpd.sessions.session import Session


class SamplingCommands:
    def __init__(self, session: "Session", attachment: Attachment, max_rate: float) -> None:
        self._session = session
        self._attachment = attachment
        self._recorder = attachment.sampling
        self._max_rate = max_rate

    def start(self, asked: session_pb2.SamplingSettings, *, unless_running: bool = False) -> None:
        def start() -> None:
            if not (unless_running and self._recorder.state.running):
                self.start_here(self._session.settings, asked)

        self._attachment.change(start)
        self._spread()

    def stop(self) -> None:
        self._attachment.change(self._recorder.stop, once_ended=lambda: None)
        self._spread()

    def clear(self) -> None:
        session = self._session
        self._attachment.change(self._recorder.clear, once_ended=session.holdings.clear_profiled)
        session.family.begin_afresh()
        session.family.command(lambda child: child.sampling.clear(), ended_too=True)
        session.forget_stored(PROFILED)

    def start_here(self, settings: SessionSettings, asked: session_pb2.SamplingSettings) -> None:
        """On the session's thread, and for its own process only."""
        file = settings.sampling_settings_path
        from_file = parse_sampling_settings(file) if file else session_pb2.SamplingSettings()
        self._recorder.start(self._recorder.state.started(from_file, asked, self._max_rate))
        self._session.family.begin_afresh()

    def lead(self) -> None:
        """Have the children sample as this session does by the time that it is their turn."""
        self._session.family.command(lambda child: child.sampling.try_to_obey(self._recorder.state))

    def try_to_obey(self, state: SamplingState) -> None:
        with suppress(Refusal):
            self._attachment.change(lambda: self._recorder.obey(state), once_ended=lambda: None)
        self.lead()
        self._session.try_to_remember()

    def _spread(self) -> None:
        self.lead()
        self._session.remember()
        self._session.agent.settle([PROBES])  # those on auto go with sampling
