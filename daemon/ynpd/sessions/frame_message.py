"""Turns a frame into its message, without its locals, so that no episode can keep them."""

from typing import cast

from ynp.v1.common_pb2 import FrameKind
from ynp.v1.process_pb2 import StackFrame
from ynp_attach.records import Frame
from ynpd.sessions.text import valid_text


def frame_message(frame: Frame) -> StackFrame:
    function = frame.function
    return StackFrame(
        function=valid_text(function.name),
        file=valid_text(function.file),
        line=frame.line,
        module=valid_text(function.module),
        source=valid_text(frame.source),
        kind=cast(FrameKind.ValueType, function.kind),
    )
