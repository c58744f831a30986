"""Reports a handler's exception as a status code, a message and a reason."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from ynp.v1.common_pb2 import ErrorReason
from ynpd.profile.errors import ProfileError
from ynpd.server.options import OptionError
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.text import cut_to_bytes

_log = logging.getLogger(__name__)

_PREFIX = "ERROR_REASON_"

# UNAVAILABLE and UNAUTHENTICATED are left to mean that the daemon itself cannot be used.
_CODES = {
    Reason.INVALID_ARGUMENT: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Reason.NO_SUCH_PROCESS: grpc.StatusCode.NOT_FOUND,
    Reason.NOT_PYTHON: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.UNSUPPORTED_PYTHON: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.ACCESS_DENIED: grpc.StatusCode.PERMISSION_DENIED,
    Reason.WRONG_STATE: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.BAD_SNAPSHOT: grpc.StatusCode.DATA_LOSS,
    Reason.STORAGE: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.LIMIT_EXCEEDED: grpc.StatusCode.RESOURCE_EXHAUSTED,
}

# The message travels in metadata, of which clients accept 8 KiB, and escaping can triple it.
_MAX_LINE_BYTES = 1000


class FailureInterceptor(grpc.ServerInterceptor):
    def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Any],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = continuation(details)
        if handler is None or not details.method.startswith("/ynp."):
            return handler

        def unary(request: object, context: grpc.ServicerContext) -> Any:
            with _reporting(context):
                return handler.unary_unary(request, context)

        def streaming(request: object, context: grpc.ServicerContext) -> Iterator[Any]:
            with _reporting(context):
                yield from handler.unary_stream(request, context)

        codecs = handler.request_deserializer, handler.response_serializer
        if handler.response_streaming:
            return grpc.unary_stream_rpc_method_handler(streaming, *codecs)
        return grpc.unary_unary_rpc_method_handler(unary, *codecs)


@contextmanager
def _reporting(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except OptionError as error:
        _refuse(context, Reason.INVALID_ARGUMENT, error.cause, error.remedy)
    except Refusal as error:
        _refuse(context, error.reason, error.cause, error.remedy)
    except ProfileError as error:
        reason = Reason[ErrorReason.Name(error.reason).removeprefix(_PREFIX)]
        _refuse(context, reason, error.cause, error.remedy)
    except Exception as error:
        _log.exception("A call failed")
        message = _message(f"The daemon failed: {error!r}", "This is a bug. Please report it.")
        context.abort(grpc.StatusCode.INTERNAL, message)


def _refuse(context: grpc.ServicerContext, reason: Reason, cause: str, remedy: str) -> None:
    context.set_trailing_metadata((("ynp-reason", _PREFIX + reason.name),))
    context.abort(_CODES[reason], _message(cause, remedy))


def _message(*parts: str) -> str:
    lines = (" ".join(part.splitlines()) for part in parts if part)
    return "\n".join(cut_to_bytes(line, _MAX_LINE_BYTES) for line in lines)
