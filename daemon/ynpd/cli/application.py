"""Assembles the commands into one program, and decides its exit status."""

from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import ynp
from ynpd.cli import terminal
from ynpd.cli.context import Common

# Each command, in the order of the help, and its module in ynpd.cli.commands. A module that parses
# its own arguments has a class called Command.
_COMMANDS = {
    "ps": "ps",
    "dump": "dump",
    "record": "record",
    "top": "top",
    "heap": "heap",
    "report": "report",
    "export": "export",
    "diff": "diff",
    "filters": "filters",
    "ui": "ui",
    "hosts": "hosts",
    "attach": "sessions",
    "sessions": "sessions",
    "status": "sessions",
    "start": "sessions",
    "stop": "sessions",
    "clear": "sessions",
    "triggers": "triggers",
    "detach": "sessions",
    "capture": "snapshots",
    "snapshots": "snapshots",
    "analyze": "snapshots",
    "delete": "snapshots",
    "certs": "certs",
}


def run(arguments: list[str]) -> int:
    try:
        program = _program(_needed(arguments))
        status = program.main(arguments or ["--help"], "ynp", standalone_mode=False)
        if status == 130:  # how Typer passes on a KeyboardInterrupt
            raise KeyboardInterrupt
        return 0
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "ynp"
        terminal.complain(" ".join(error.format_message().split()), f"See `{command} --help`.")
        return 2
    except ynp.Error as error:
        terminal.complain(error.cause, error.remedy)
        return 2 if isinstance(error, ynp.InvalidArgument) else 1
    except UnicodeEncodeError as error:
        terminal.complain(f"{error.object!r} is not valid UTF-8.", "Type it again as UTF-8.")
        return 2
    except Exception as error:
        terminal.complain(f"Unexpected {error!r}.", "This is a bug. Please report it.")
        return 1


def _keep_address(context: typer.Context, address: str | None) -> None:
    if address is not None:
        context.ensure_object(Common).address = address


def _keep_json(context: typer.Context, json: bool) -> None:
    context.ensure_object(Common).json |= json


def _print_help(context: typer.Context, wanted: bool) -> None:
    if wanted:
        terminal.say(context.get_help())
        raise typer.Exit


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        terminal.say(f"ynp {version('ynpd')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
    connect: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="unix:PATH, HOST:PORT, nats://HOST:PORT/NAME or embedded."
            " Default: $YNP_ADDRESS, else a running daemon.",
            callback=_keep_address,
            expose_value=False,
        ),
    ] = None,
    json: Annotated[
        bool,
        typer.Option("--json", help="Print JSON.", callback=_keep_json, expose_value=False),
    ] = False,
    help: Annotated[
        bool,
        typer.Option(
            "-h",
            "--help",
            help="Print this help.",
            callback=_print_help,
            is_eager=True,
            expose_value=False,
        ),
    ] = False,
) -> None:
    """Look into running Python processes and profile them, from outside."""


def _needed(arguments: list[str]) -> Iterable[str]:
    """Only the command that is run is loaded, so its start does not grow with the others."""
    words = iter(arguments)
    for word in words:
        if word == "--connect":
            next(words, None)
        elif word != "--json" and not word.startswith("--connect="):
            return [word] if word in _COMMANDS else _COMMANDS
    return _COMMANDS


def _program(names: Iterable[str]) -> TyperGroup:
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": []},  # its own option would load pydantic
    )
    for name in names:
        module = import_module(f"ynpd.cli.commands.{_COMMANDS[name]}")
        app.command(cls=getattr(module, "Command", TyperCommand))(getattr(module, name))
    program = typer.main.get_group(app)
    shared = [option for option in program.params if not option.expose_value]
    for command in program.commands.values():
        command.params += shared
        for parameter in command.params:
            parameter.get_runtime_param = _AsTyped  # type: ignore[attr-defined]
    return program


class _AsTyped:
    """Takes the place of Typer's conversion of values, which loads pydantic.

    That would use a third of the time that `ynp dump` may take. So every parameter is declared as
    text or as a flag, and the commands convert them.
    """

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        return () if value is None and (param.multiple or param.nargs == -1) else value
