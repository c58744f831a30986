"""The arguments and options that several commands take, and their conversion from text."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from typer import Argument, Option

import ynp

Pid = Annotated[str, Argument(metavar="PID", help="A process, as `ynp ps` lists them.")]
SessionId = Annotated[
    str, Argument(metavar="SESSION", help="An id, as `ynp sessions` lists them, or pid:N.")
]
Source = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A .ynp file, a snapshot id, a session id, pid:N, app:NAME or unit:NAME.",
    ),
]

Blocking = Annotated[
    bool, Option("--blocking", help="Stop each running thread while its stack is read.")
]
Tasks = Annotated[
    bool, Option("--tasks", help="Also sample suspended asyncio tasks, to see what they await.")
]
DictKeys = Annotated[
    bool,
    Option("--dict-keys", help="Name dict entries by their keys, which may be secrets."),
]
Options = Annotated[
    list[str] | None,
    Option("-O", "--options", metavar="OPTIONS", help="Session options; see `ynpd --help`."),
]
Output = Annotated[
    str | None,
    Option(
        "-o",
        "--output",
        metavar="FILE",
        help="The file; - for standard output. Default: a new one here.",
    ),
]
Clock = Annotated[
    str | None,
    Option(
        "--clock",
        metavar="CLOCK",
        help="What to measure: wall, cpu or gil. Default: as recorded, or wall.",
    ),
]
Duration = Annotated[
    str | None,
    Option("-d", "--duration", metavar="DURATION", help="Stop after 30s, 5m or the like."),
]
Rate = Annotated[
    str | None, Option("-r", "--rate", metavar="HZ", help="Samples a second. Default: 100.")
]
Format = Annotated[
    str | None,
    Option(
        "-f",
        "--format",
        metavar="FORMAT",
        help="ynp, collapsed, html, pprof, speedscope, firefox, chrome or pstats."
        " Default: by the extension of -o, else ynp.",
    ),
]

From = Annotated[
    str | None,
    Option(
        "--from",
        metavar="TIME",
        help="RFC 3339, 11:05[:30] today, -10m before now or a file's end, +10s after the start.",
    ),
]
To = Annotated[str | None, Option("--to", metavar="TIME", help="The end of the range.")]
Threads = Annotated[
    list[str] | None,
    Option("--thread", metavar="THREAD", help="A thread id, or a glob over names. Repeatable."),
]
Hosts = Annotated[
    list[str] | None,
    Option("--host", metavar="HOST", help="A glob over the hosts of a recording. Repeatable."),
]
States = Annotated[
    list[str] | None,
    Option(
        "--state",
        metavar="STATE",
        help="running, native, gil_wait, lock, io, sleep, stopped, waiting, awaiting. Repeatable.",
    ),
]
NoIdle = Annotated[bool, Option("--no-idle", help="Leave out idle waits.")]
Functions = Annotated[
    list[str] | None,
    Option(
        "--function",
        metavar="NAME",
        help="Only samples with this on the stack: a glob over NAME or MODULE.NAME. Repeatable.",
    ),
]
Live = Annotated[bool, Option("--live", help="Only the threads that have not finished.")]
Finished = Annotated[bool, Option("--finished", help="Only the threads that have finished.")]
Data = Annotated[
    str | None,
    Option(
        "--data",
        metavar="DATA",
        help="tracing, sampling, recorder, alloc, exceptions or probes."
        " Default: the finest of the first three that covers the range.",
    ),
]


def pid(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 20:
        raise ynp.InvalidArgument(f"'{text}' is not a PID.", "`ynp ps` lists the Python processes.")
    return int(text)


def limit(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 10):
        raise ynp.InvalidArgument(f"'{text}' is not a number of rows.", "Give one, or 0 for all.")
    return None if text is None else int(text)


def one_of(flag: str, text: str, choices: Sequence[str]) -> str:
    if (word := text.strip().lower()) not in choices:
        raise ynp.InvalidArgument(
            f"{flag} cannot be '{text}' here.", f"Choose from: {', '.join(choices)}."
        )
    return word


def rate(text: str | None) -> float | None:
    try:
        return None if text is None else float(text.strip().lower().removesuffix("hz"))
    except ValueError:
        raise ynp.InvalidArgument(
            f"'{text}' is not a rate.", "Give the samples a second, such as 100."
        ) from None


def session_options(texts: Iterable[str] | None) -> tuple[list[str], dict[str, str]]:
    """The checked items and their files' content. Variables and paths mean what they do here."""
    from ynpd.server.options import OptionError
    from ynpd.server.options.parsing import parse_session_options, read_session_options
    from ynpd.sessions.errors import Refusal

    try:
        items, files = read_session_options(texts or [])
        parse_session_options(items, files)
    except (OptionError, Refusal) as error:
        raise ynp.InvalidArgument(error.cause, error.remedy) from error
    return items, files
