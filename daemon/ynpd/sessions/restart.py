"""Hands the sessions from one daemon to the next."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ynp_attach.errors import AttachError, NoSuchProcess
from ynp_attach.process.procfs import boot_id
from ynp_attach.target import Target
from ynpd.profile.errors import ProfileError
from ynpd.sessions.agent.options import applied, bans
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.processes import open_process
from ynpd.sessions.saving import rescue
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.surroundings import Surroundings

if TYPE_CHECKING:
    from ynpd.sessions.session import Session
    from ynpd.sessions.session_record import SessionRecord

_log = logging.getLogger(__name__)


def put_away(sessions: Sequence["Session"], around: Surroundings) -> None:
    """Save what no snapshot holds yet, and keep the buffers. The sessions must have ended."""
    # A rule may have begun hundreds of sessions, so those get one snapshot for each application.
    failed = set(rescue(sessions, around.library, lambda s: s.app_name if s.origin.rule else s))
    for session in sessions:
        try:
            session.remember()
            if not session.holdings.empty:
                around.store.write_buffers(session.id, session.own_profile())
        except (Refusal, ProfileError) as error:
            _log.error("could not keep session %s: %s", session.id, error.cause)
            failed.add(session)
    if failed:
        cause = f"The recordings of {len(failed)} of {len(sessions)} sessions were not saved."
        raise Refusal(Reason.STORAGE, cause, "The lines above say why.")


def stored_sessions(around: Surroundings, defaults: SessionSettings) -> Iterator["Session"]:
    """Yield each session, not started yet, and a parent before its children."""
    records = around.store.read_sessions(_parse)
    if not records:
        return
    from ynpd.sessions.session import Session

    by_id = {record.origin.id: record for record in records}
    sessions: dict[str, Session] = {}
    for record in sorted(records, key=lambda each: _pedigree(each, by_id)):
        origin = record.origin
        parent = sessions.get(origin.parent_id)
        target = None
        if not record.ending:
            why_not = _obstacle(record, parent)
            if not why_not:
                try:
                    target = Target(open_process(origin.pid, origin.birth))
                except NoSuchProcess:
                    if not record.settings.children:  # or its descendants may still be there
                        why_not = "the process exited while the daemon was down"
                except AttachError as error:
                    why_not = f"the process can no longer be read: {error.cause.rstrip('.')}"
            record = _ended(record, why_not) if why_not else _limited(record, around, defaults)
        session = sessions[origin.id] = Session(record, target, parent, around)
        if profile := around.store.read_buffers(origin.id):
            session.holdings.load(profile)
        if record.ending != by_id[origin.id].ending:
            session.try_to_remember()
        yield session


def _parse(content: Any) -> "SessionRecord":
    from ynpd.sessions.session_record import SessionRecord  # loads the C core

    return SessionRecord.from_json(content)


def _pedigree(record: "SessionRecord", by_id: dict[str, "SessionRecord"]) -> list[int]:
    """When its ancestors began, and then it. This sorts right even if the clock was set back."""
    parent = by_id.get(record.origin.parent_id)
    return [*(_pedigree(parent, by_id) if parent else ()), record.origin.start_ns]


def _obstacle(record: "SessionRecord", parent: "Session | None") -> str:
    if record.origin.boot != boot_id():
        return "the host restarted"
    if record.origin.parent_id and (not parent or parent.ending):
        return "its parent session ended"
    return ""


def _ended(record: "SessionRecord", reason: str) -> "SessionRecord":
    from ynpd.sessions.session_record import Ending

    return replace(record, ending=Ending(time.time_ns(), reason))


def _limited(
    record: "SessionRecord", around: Surroundings, defaults: SessionSettings
) -> "SessionRecord":
    """This daemon's max_rate may be lower than the last one's, and it may disable more."""
    plan = record.sampling.plan.within(around.settings.max_rate)
    settings = applied(record.settings, bans(defaults))
    return replace(record, settings=settings, sampling=replace(record.sampling, plan=plan))
