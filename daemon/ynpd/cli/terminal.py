"""Writes to standard output and standard error, and keeps foreign text from acting on them."""

import os
import sys
from contextlib import suppress

import typer

import ynp
from ynpd.sessions.text import one_line


def plain(text: str) -> str:
    """The text with each control or invisible character spelled out, as Python would."""
    return text if text.isprintable() else one_line(text)


def styled(text: str, *, bold: bool | None = None, dim: bool | None = None) -> str:
    """For standard output, which `say` strips of styles unless it is a terminal."""
    return text if os.environ.get("NO_COLOR") else typer.style(text, bold=bold, dim=dim)


def width() -> int | None:
    """The terminal's columns, or None if standard output is not one."""
    return os.get_terminal_size(1).columns or 80 if os.isatty(1) else None


def say(*lines: str, err: bool = False) -> None:
    """Print results. Whatever they quote must have been through `plain`."""
    if not lines:
        return
    try:
        typer.echo("\n".join(lines), err=err)
    except BrokenPipeError:
        raise  # Typer ends the program quietly
    except OSError as error:
        # Or Python would try again at exit, and report that in its own way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2 if err else 1)
        raise ynp.StorageError(
            f"Cannot print the result: {error.strerror}.", "Send the output elsewhere."
        ) from error


def note(*lines: str) -> None:
    """Tell the user something that is not the result. Failing to is no reason to stop."""
    with suppress(OSError):
        print(*map(plain, lines), sep="\n", file=sys.stderr)


def progress(*lines: str) -> None:
    if os.isatty(2):
        note(*lines)


def complain(cause: str, remedy: str) -> None:
    note(f"ynp: {cause}", *filter(None, [remedy]))
