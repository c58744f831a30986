"""Where a command saves a profile, and what it then says about the file."""

import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import IO, Self, TypeVar

import typer

import ynp
from ynp.output import File, Output
from ynp.v1.common_pb2 import CLOCK_CPU, RECORDING_TRACING, Clock
from ynp.v1.view_pb2 import MEASURE_BYTES, MEASURE_COUNT, MEASURE_LIVE_BYTES, Coverage
from ynpd.cli import formats, terminal, wording
from ynpd.cli.context import wants_json
from ynpd.cli.views.coverage import counted

Result = TypeVar("Result")

_MEASURES = {
    MEASURE_BYTES: "bytes allocated",
    MEASURE_COUNT: "allocations",
    MEASURE_LIVE_BYTES: "live bytes",
}


@dataclass(frozen=True, slots=True)
class Saved:
    name: str
    format: str
    coverage: Coverage


class Destination:
    """The file of `-o`, checked when it is named and untouched until it is written."""

    def __init__(self, context: typer.Context, path: str, format: str) -> None:
        if not path:
            raise ynp.InvalidArgument("The file name after -o is empty.", "Name a file.")
        self.name = "standard output" if path == "-" else path
        self._output = Output(path)
        stream = self._output.stream
        self._is_terminal = stream is not None and stream.isatty()
        self.is_stdout = stream is not None and _is_stdout(stream)
        if self._is_terminal and format != "collapsed":
            raise ynp.InvalidArgument(
                f"The {format} format is binary, and {self.name} is a terminal.",
                "Name a file with -o, or pipe the output.",
            )
        if self.is_stdout and wants_json(context):
            raise ynp.InvalidArgument(
                f"Both --json and -o {path} would write to standard output.", "Name a file with -o."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._output.__exit__(*exception)

    @contextmanager
    def writing(self) -> Generator[IO[bytes], None, None]:
        with self._output.writing() as file:
            if not self._is_terminal:
                yield file
                return
            yield (text := BytesIO())
            for line in text.getvalue().splitlines():
                file.write(f"{terminal.plain(line.decode())}\n".encode())


def named_or_new(
    context: typer.Context, output: str | None, format: str
) -> AbstractContextManager[Destination | None]:
    """The file of `-o`, or else None, once it is clear that a new file can be made here."""
    if output is not None:
        return Destination(context, output, format)
    with new_file(Path(), "ynp", format) as trial:
        trial.unlink()
    return nullcontext()


def save(
    write: Callable[[File], Result], destination: Destination | None, app_name: str, format: str
) -> tuple[str, Result]:
    """Write to what `named_or_new` gave. Returns where it went, and what `write` returned."""
    if destination is None:
        with new_file(Path(), app_name, format) as path:
            return str(path), write(path)
    with destination.writing() as file:
        return destination.name, write(file)


def rescue(write: Callable[[File], object], app_name: str) -> Path:
    """Put a snapshot that could not be saved where only this user can read it."""
    with new_file(Path(tempfile.gettempdir()), app_name, "ynp") as path:
        path.chmod(0o600)
        write(path)
    return path


@contextmanager
def new_file(folder: Path, app_name: str, format: str) -> Generator[Path, None, None]:
    """Claim a name that no file has, and give it up again if the block fails."""
    from ynpd.sessions.naming import snapshot_stem

    stem = snapshot_stem("{app_name}-{datetime}", app_name, 0, datetime.now()).lstrip("-")
    for number in count(1):
        path = folder / f"{stem}{f'-{number}' * (number > 1)}{formats.EXTENSIONS[format][0]}"
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
        except OSError as error:
            cause = f"Cannot write {path}: {error.strerror}."
            raise ynp.StorageError(cause, "Name another file with -o.") from error
    try:
        yield path
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise


def saved_lines(name: str, format: str, coverage: Coverage) -> Iterator[str]:
    yield f"Saved {counted(coverage)} to {terminal.plain(name)} ({format})."
    if format == "collapsed":
        yield f"The number on each line counts {_unit(coverage)}."
        if coverage.health.lost_ticks.get("tasks_cost") and coverage.clock != CLOCK_CPU:
            yield "Tasks have fewer samples than threads for the same time. pprof keeps the times."


def _unit(coverage: Coverage) -> str:
    if not coverage.clock:
        return _MEASURES.get(coverage.measure, "exceptions")
    timed = coverage.clock == CLOCK_CPU or coverage.data == RECORDING_TRACING
    clock = wording.enum_word(Clock, coverage.clock)
    return f"{'microseconds' if timed else 'samples'} on the {clock} clock"


def _is_stdout(stream: IO[bytes]) -> bool:
    is_same = os.path.sameopenfile(stream.fileno(), 1)
    return is_same and not os.path.samestat(os.fstat(1), Path(os.devnull).stat())
