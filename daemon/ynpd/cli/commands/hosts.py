"""`ynp hosts`: the daemons on a broker, and their sessions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from ynp.hosts import Hosts
from ynp.v1.host_pb2 import HostEntry, HostList
from ynp.v1.session_pb2 import SESSION_STATE_ATTACHED
from ynpd.cli import wording
from ynpd.cli.context import broker_address, show
from ynpd.cli.tables import Column, table
from ynpd.cli.terminal import plain

_COLUMNS = (
    Column("HOST"),
    Column("ATTACHED", right=True),
    Column("ENDED", right=True),
    Column("APPLICATIONS", cut="end"),
)
_SESSION_COLUMNS = (
    Column("HOST"),
    Column("SESSION"),
    Column("PID", right=True),
    Column("STATE"),
    Column("APPLICATION", cut="end"),
)
_MOST_SESSIONS = 50


def hosts(
    context: typer.Context,
    patterns: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATTERN]...", help="Globs over their names. Default: all."),
    ] = None,
    all_sessions: Annotated[
        bool,
        typer.Option(
            "--sessions", help=f"List each session, even if there are over {_MOST_SESSIONS}."
        ),
    ] = False,
) -> None:
    """List the daemons on the broker at --connect nats://HOST:PORT, and their sessions."""
    with Hosts(broker_address(context), patterns or ()) as found:
        listing = found.listing()
    listing.hosts.extend(
        HostEntry(name=name, address=found.address(name), problem="It is not on the broker.")
        for name in found.absent
    )
    listing.hosts.sort(key=lambda host: host.name)
    show(context, listing, lambda reply: _lines(reply, found.answering, all_sessions))


def _lines(listing: HostList, answering: Sequence[str], all_sessions: bool) -> Iterator[str]:
    if not listing.hosts:
        yield (
            f"No daemon's name matches. The broker has {wording.some(answering)}."
            if answering
            else "No daemon is on the broker. One joins it with the option broker_url."
        )
        return
    yield from table(_COLUMNS, map(_cells, listing.hosts))
    sessions = [
        (
            host.name,
            s.id,
            s.pid,
            "attached" if s.state == SESSION_STATE_ATTACHED else "ended",
            s.app_name,
        )
        for host in listing.hosts
        for s in host.sessions
    ]
    if len(sessions) > _MOST_SESSIONS and not all_sessions:
        yield from ("", f"--sessions lists all {len(sessions):,} sessions.")
    elif sessions:
        yield from ("", *table(_SESSION_COLUMNS, sessions))
    alike = defaultdict(list)
    for host in listing.hosts:
        if host.problem:
            alike[wording.without_address(host.problem, host.name)].append(host.name)
    for problem, names in alike.items():
        cause, _, remedy = problem.partition("\n")
        yield from ("", plain(f"{wording.some(names)}: {cause}"), *filter(None, [plain(remedy)]))


def _cells(host: HostEntry) -> tuple[object, ...]:
    if host.problem:
        return host.name, "?", "?", "?"
    apps = Counter(each.app_name for each in host.sessions if each.state == SESSION_STATE_ATTACHED)
    names = [name + f" ({number})" * (number > 1) for name, number in sorted(apps.items())]
    return host.name, apps.total(), len(host.sessions) - apps.total(), ", ".join(names) or "-"
