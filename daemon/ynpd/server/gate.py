"""Lets a call in, or refuses it before its request is read, and has it audited."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError, Message

from ynpd.server import roles
from ynpd.server.failures import abort, as_refusal
from ynpd.sessions.errors import Reason, Refusal

if TYPE_CHECKING:
    from ynpd.server.audit import AuditLog
    from ynpd.server.client_certificates import ClientCertificate
    from ynpd.server.tokens import Tokens

# For the socket, each token and each subject apart, so that none can shut out another.
MAX_CALLS = 256
BROKER = "broker"  # the peer of a call that came through one


@dataclass(frozen=True, slots=True)
class Visitor:
    """What a connection tells about its other end."""

    peer: str
    certificate: "ClientCertificate | None" = None


@dataclass(slots=True)
class Call:
    """What is known about a call so far."""

    method: str
    peer: str
    caller: roles.Caller | None = None
    admitted: bool = False
    request: Message | None = None
    reply: Message | None = None
    outcome: str = "cancelled"
    certificate: "ClientCertificate | None" = None
    reason: str = ""  # why a certificate was refused


class Gate(grpc.ServerInterceptor):
    """With no tokens, it admits calls on a Unix socket only."""

    def __init__(self, tokens: "Tokens | None" = None, audit: "AuditLog | None" = None) -> None:
        self._tokens = tokens
        self._audit = audit
        self._lock = threading.Lock()
        self._under_way: Counter[roles.Caller] = Counter()
        # The doorway's connections, by the name under which gRPC knows each.
        self.visitors: dict[str, Visitor] = {}

    def turned_away(self, peer: str, reason: str) -> None:
        """Audit a client whose certificate failed the handshake."""
        if self._audit:
            self._audit.record(Call("handshake", peer, outcome="unauthenticated", reason=reason))

    def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Any],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = continuation(details)
        if handler is None:
            return None
        # On the wire every kind of call is two streams. gRPC would wait for a single request
        # before it ran any of our code, and so let a stranger tie up a thread.
        return grpc.stream_stream_rpc_method_handler(
            lambda requests, context: self._serve(details.method, handler, requests, context),
            response_serializer=handler.response_serializer,
        )

    def _serve(
        self, method: str, handler: Any, requests: Iterator[bytes], context: grpc.ServicerContext
    ) -> Iterator[Any]:
        call = Call(method, _peer(context))
        try:
            call.caller = self._identify(call, context)
            roles.authorize(call.caller, method)
            with self._slot(call.caller):
                call.admitted = True
                yield from _answer(call, handler, requests, context)
        except grpc.RpcError:  # the client has gone
            raise
        except Exception as error:
            refusal = as_refusal(error)
            call.outcome = refusal.reason.name.lower() if refusal else "internal"
            abort(context, refusal or error)
        finally:
            if self._audit and (not call.admitted or roles.is_audited(method)):
                self._audit.record(call)

    def _identify(self, call: Call, context: grpc.ServicerContext) -> roles.Caller:
        # These facts come from the connection itself. Nothing that a client sends has a say.
        security: Iterable[object] = context.auth_context().get("transport_security_type", ())
        on_socket = context.peer().startswith("unix:")
        if b"insecure" in security and on_socket:
            return roles.SOCKET
        visitor = None
        if b"local" in security:
            visitor = self.visitors.get(context.peer())
        elif b"ssl" in security:
            visitor = Visitor(BROKER if on_socket else call.peer)
        if visitor is None or self._tokens is None:
            cause = "This listener admits nobody."
            raise Refusal(Reason.UNAUTHENTICATED, cause, "Use the daemon's Unix socket.")
        call.peer, call.certificate = visitor.peer, visitor.certificate
        header = str(dict(context.invocation_metadata()).get("authorization", ""))
        return _strongest(call, self._tokens, header)

    @contextmanager
    def _slot(self, caller: roles.Caller) -> Iterator[None]:
        with self._lock:
            if self._under_way[caller] >= MAX_CALLS:
                raise Refusal(
                    Reason.LIMIT_EXCEEDED,
                    f"The daemon is serving {MAX_CALLS} calls by {caller.name} already.",
                    "Close the streams that are not being read, or try again later.",
                )
            self._under_way[caller] += 1
        try:
            yield
        finally:
            with self._lock:
                self._under_way[caller] -= 1


def _strongest(call: Call, tokens: "Tokens", authorization: str) -> roles.Caller:
    """A certificate and a token each count alone, so that adding one takes nothing away."""
    if call.certificate is None:
        return tokens.bearer(authorization)
    by_token = None
    with suppress(Refusal):
        by_token = tokens.bearer(authorization)
    try:
        certified = call.certificate.caller()
    except Refusal as refusal:
        if by_token:
            return by_token
        call.reason = refusal.cause
        raise
    return by_token if by_token and by_token.role > certified.role else certified


def _peer(context: grpc.ServicerContext) -> str:
    scheme, _, address = context.peer().partition(":")
    return unquote(address) if scheme in ("ipv4", "ipv6") else scheme


def _answer(
    call: Call, handler: Any, requests: Iterator[bytes], context: grpc.ServicerContext
) -> Iterator[Any]:
    messages = (_parse(handler, data) for data in requests)
    if handler.request_streaming:
        argument: Any = messages
    else:
        argument = call.request = next(messages, None)
        if argument is None:
            raise Refusal(Reason.INVALID_ARGUMENT, "The call has no request.", "Send one.")
    if handler.response_streaming:
        yield from (handler.unary_stream or handler.stream_stream)(argument, context)
        call.outcome = "ok"
    else:
        call.reply = (handler.unary_unary or handler.stream_unary)(argument, context)
        call.outcome = "ok"  # it is done, even if the client never hears so
        yield call.reply


def _parse(handler: Any, data: bytes) -> Any:
    try:
        return handler.request_deserializer(data)
    except DecodeError:
        cause = "The request is not a valid message for this call."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, "Build it from the .proto files.") from None
