"""Gives a command what `--connect` and `--json` ask for: a daemon to talk to, a way to print."""

import os
import tempfile
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer
from google.protobuf.message import Message

import ynp
from ynp.addresses import default_address
from ynpd.cli import terminal

if TYPE_CHECKING:
    from ynpd.server.embedded import Embedded

Reply = TypeVar("Reply", bound=Message)


@dataclass
class Common:
    """The options that may stand before or after the command."""

    address: str | None = None
    json: bool = False


def wants_json(context: typer.Context) -> bool:
    return context.ensure_object(Common).json


def show(context: typer.Context, reply: Reply, as_text: Callable[[Reply], Iterable[str]]) -> None:
    terminal.say(*([as_json(reply)] if wants_json(context) else as_text(reply)))


def running_daemon(context: typer.Context) -> ynp.Client:
    """A client of a daemon that outlives this command."""
    address = daemon_address(context)
    if address is None:
        raise ynp.Unavailable(
            f"`{context.command_path}` needs a running daemon, and there is none to use.",
            "Start `ynpd`, or name one with --connect unix:PATH or HOST:PORT.",
        )
    return ynp.connect(address)


@contextmanager
def any_daemon(context: typer.Context) -> Generator[ynp.Client, None, None]:
    """A client of a running daemon, or else of an embedded one."""
    with ExitStack() as stack:
        address = daemon_address(context) or stack.enter_context(embedded()).address
        yield stack.enter_context(ynp.connect(address))


@contextmanager
def open_source(context: typer.Context, name: str) -> Generator[ynp.Source, None, None]:
    """A file, which only an embedded daemon opens, or something that a running daemon holds."""
    if is_file(name):
        with embedded() as daemon, ynp.connect(daemon.address) as client:
            yield client.source(daemon.open_file(Path(name)))
        return
    with _holder(context, name) as client:
        yield client.source(name)


@contextmanager
def open_pair(
    context: typer.Context, first: str, second: str, *, heaps: bool = False
) -> Generator[tuple[ynp.Source, ynp.Source], None, None]:
    """Two sources in one daemon. To go with a file, the running daemon's source is downloaded."""
    if not is_file(first) and not is_file(second):
        with _holder(context, first) as client:
            yield client.source(first), client.source(second)
        return
    with (
        embedded() as daemon,
        ynp.connect(daemon.address) as client,
        tempfile.NamedTemporaryFile(prefix="ynp-", suffix=".ynp") as download,
    ):

        def as_file(name: str) -> ynp.Source:
            if not is_file(name):
                with _holder(context, name) as holder:
                    save = holder.snapshot(name).download if heaps else holder.source(name).export
                    save(name := download.name)
            return client.source(daemon.open_file(Path(name)))

        yield as_file(first), as_file(second)


def is_file(source: str) -> bool:
    return os.path.lexists(source) or "/" in source


def is_memory_snapshot(context: typer.Context, name: str) -> bool:
    if is_file(name):
        return has_heap(Path(name))
    if ":" in name:
        return False
    with _holder(context, name) as client:
        return any(each.id == name and each.info.heap_objects for each in client.snapshots())


def has_heap(path: Path) -> bool:
    """What is wrong with the file is left for its view to report. A pipe can be read only once."""
    from ynpd.profile.archive import read_manifest
    from ynpd.profile.errors import ProfileError

    try:
        return path.is_file() and read_manifest(path).HasField("heap")
    except (OSError, ProfileError):
        return False


def _holder(context: typer.Context, name: str) -> ynp.Client:
    address = daemon_address(context)
    if address is None:
        raise ynp.NotFound(
            f"There is no file '{name}', and no running daemon to ask for it.",
            "Name a .ynp file, or a daemon with --connect unix:PATH or HOST:PORT.",
        )
    return ynp.connect(address)


def broker_address(context: typer.Context) -> str:
    from ynp.broker.urls import is_brokered

    if not is_brokered(address := daemon_address(context) or ""):
        raise ynp.InvalidArgument(
            "Many hosts are reached through a broker, and none is named.",
            "Use --connect nats://HOST:PORT, or set YNP_ADDRESS to that.",
        )
    return address


def daemon_address(context: typer.Context) -> str | None:
    """None calls for an embedded daemon."""
    address = context.ensure_object(Common).address or default_address()
    return None if address is None or address.lower() == "embedded" else address


@contextmanager
def embedded(snapshots: Path | None = None) -> Generator["Embedded", None, None]:
    from ynpd.server.embedded import Embedded
    from ynpd.sessions.errors import Refusal

    try:
        with Embedded(snapshots) as daemon:
            yield daemon
    except Refusal as refusal:
        raise ynp.Error(refusal.cause, refusal.remedy) from refusal


def as_json(reply: Message, indent: int | None = 2) -> str:
    from google.protobuf.json_format import MessageToJson

    return MessageToJson(
        reply,
        indent=indent,
        preserving_proto_field_name=True,
        always_print_fields_with_no_presence=True,
    )
