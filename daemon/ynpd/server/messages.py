"""Translates sessions and dumps into the messages of the contract."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

from ynp.v1 import common_pb2, process_pb2, session_pb2
from ynpd.server.splitting import split, split_stack
from ynpd.sessions.dumps import Dump
from ynpd.sessions.frame_message import frame_message
from ynpd.sessions.text import valid_text

if TYPE_CHECKING:
    from ynpd.sessions.status import SessionStatus


def session_message(status: "SessionStatus") -> session_pb2.Session:
    from ynpd.server.options.parsing import session_items  # a dump does without the options

    message = session_pb2.Session(
        id=status.origin.id,
        pid=status.process.pid,
        app_name=status.process.app_name,
        state=session_pb2.SESSION_STATE_ATTACHED,
        process=status.process,
        recordings=status.recordings,
        options=map(valid_text, session_items(status.settings)),
        parent_id=status.origin.parent_id,
        rule=valid_text(status.origin.rule),
    )
    message.start_time.FromNanoseconds(status.origin.start_ns)
    if status.ending:
        message.state = session_pb2.SESSION_STATE_ENDED
        message.end_time.FromNanoseconds(status.ending.time_ns)
        message.end_reason = status.ending.reason
    return message


def dump_messages(dumps: Sequence[Dump]) -> Iterator[process_pb2.DumpResponse]:
    """The first is the process that was asked for, and the others are its descendants."""
    yield from _parts(dumps[0])
    for child in dumps[1:]:
        for part in _parts(child):
            part.pid = child.process.pid
            yield process_pb2.DumpResponse(children=[part])


def _parts(dump: Dump) -> Iterator[process_pb2.DumpResponse]:
    head = process_pb2.DumpResponse(
        pid=dump.process.pid,
        python_version=dump.process.python_version,
        python_flavor=dump.process.python_flavor,
        command=dump.process.command,
        problem=valid_text(dump.problem),
    )
    head.time.FromNanoseconds(dump.time_ns)
    yield from split(head, "threads", _stacks(dump))
    if dump.tasks:
        yield from split(process_pb2.DumpResponse(), "tasks", _tasks(dump))


def _stacks(dump: Dump) -> Iterator[process_pb2.ThreadStack]:
    for thread in dump.threads:
        head = process_pb2.ThreadStack(
            tid=thread.tid,
            name=valid_text(thread.name),
            state=cast(common_pb2.ThreadState.ValueType, thread.state),
            holds_gil=thread.holds_gil,
        )
        yield from split_stack(head, _frames(thread.frames))


def _tasks(dump: Dump) -> Iterator[process_pb2.Task]:
    for task in dump.tasks:
        head = process_pb2.Task(
            name=valid_text(task.name),
            id=task.id,
            running=task.running,
            tid=task.tid,
            awaited_by=task.awaited_by,
        )
        yield from split_stack(head, _frames(task.frames))


def _frames(frames: Iterable[Any]) -> Iterator[process_pb2.StackFrame]:
    """They are of a type in `ynp_attach`, which the server does not import."""
    for frame in frames:
        message = frame_message(frame)
        for each in frame.locals:
            message.locals.add(
                name=valid_text(each.name), value=valid_text(each.value), argument=each.argument
            )
        yield message
