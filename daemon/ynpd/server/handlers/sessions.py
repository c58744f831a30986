"""Handles the calls that start, control and end sessions."""

from collections.abc import Iterator

from grpc import ServicerContext

from ynp.v1 import session_pb2
from ynpd.server.handlers.area import Area, cancellation
from ynpd.server.messages import session_message
from ynpd.server.splitting import split
from ynpd.sessions import recordings
from ynpd.sessions.errors import Reason, Refusal


class Sessions(Area):
    def Attach(
        self, request: session_pb2.AttachRequest, context: ServicerContext
    ) -> session_pb2.AttachResponse:
        from ynpd.server.options.parsing import parse_session_options

        session = self._registry.attach(
            request.pid,
            parse_session_options(request.options, request.files),
            shared=request.shared,
            while_watched=request.while_watched and not request.shared,
            patience=max(request.patience.ToNanoseconds() / 1e9, 0),
            wait=request.wait.ToNanoseconds() / 1e9,
        )
        if not request.shared and not context.is_active():  # nobody will learn its id
            self._registry.detach(session, discard=True)
        return session_pb2.AttachResponse(session=session_message(session.status()))

    def Detach(
        self, request: session_pb2.DetachRequest, context: ServicerContext
    ) -> session_pb2.DetachResponse:
        session = self._registry.get(request.session_id)
        snapshot = self._registry.detach(session, discard=request.discard)
        message = session_message(session.status())
        return session_pb2.DetachResponse(session=message, snapshot=snapshot)

    def ListSessions(
        self, request: session_pb2.ListSessionsRequest, context: ServicerContext
    ) -> Iterator[session_pb2.ListSessionsResponse]:
        sessions = (session_message(session.status()) for session in self._registry.sessions())
        return split(session_pb2.ListSessionsResponse(), "sessions", sessions)

    def GetSession(
        self, request: session_pb2.GetSessionRequest, context: ServicerContext
    ) -> session_pb2.GetSessionResponse:
        session = self._registry.get(request.session_id)
        return session_pb2.GetSessionResponse(session=session_message(session.status()))

    def WatchSession(
        self, request: session_pb2.WatchSessionRequest, context: ServicerContext
    ) -> Iterator[session_pb2.WatchSessionResponse]:
        session = self._registry.get(request.session_id)
        feed = session.watch()
        if context.add_callback(feed.close):  # false if the client has gone already
            with self._registry.keeper.watching(session):
                for status in feed:
                    yield session_pb2.WatchSessionResponse(session=session_message(status))

    def StartRecording(
        self, request: session_pb2.StartRecordingRequest, context: ServicerContext
    ) -> session_pb2.StartRecordingResponse:
        session = self._registry.get(request.session_id)
        recordings.start(session, request)
        return session_pb2.StartRecordingResponse(session=session_message(session.status()))

    def StopRecording(
        self, request: session_pb2.StopRecordingRequest, context: ServicerContext
    ) -> session_pb2.StopRecordingResponse:
        session = self._registry.get(request.session_id)
        recordings.stop(session, request.recording)
        return session_pb2.StopRecordingResponse(session=session_message(session.status()))

    def ClearRecording(
        self, request: session_pb2.ClearRecordingRequest, context: ServicerContext
    ) -> session_pb2.ClearRecordingResponse:
        session = self._registry.get(request.session_id)
        recordings.clear(session, request.recording)
        return session_pb2.ClearRecordingResponse(session=session_message(session.status()))

    def Capture(
        self, request: session_pb2.CaptureRequest, context: ServicerContext
    ) -> session_pb2.CaptureResponse:
        session = self._registry.get(request.session_id)
        if request.memory:
            capturer = self._host.heap_capturer
            snapshot = capturer.capture_on_request(
                session, request.dict_keys, cancellation(context)
            )
        elif request.dict_keys:
            cause = "Only a memory snapshot has the keys of dicts."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Ask for memory too.")
        else:
            snapshot = session.capture()
        return session_pb2.CaptureResponse(snapshot=snapshot)
