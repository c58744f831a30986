"""Runs `ynp top`: keeps its session, refreshes its picture and acts on its keys."""

import json
import math
import os
import threading
import time
from contextlib import suppress
from functools import partial

import typer

import ynp
from ynp.v1.session_pb2 import SESSION_STATE_ENDED
from ynpd.cli import leads, parameters, terminal
from ynpd.cli.context import any_daemon, as_json, wants_json
from ynpd.cli.dashboard import Look, has_stacks, picture
from ynpd.cli.interrupts import Interrupts
from ynpd.cli.own_session import own_session
from ynpd.cli.screen import Screen

_REFRESH_SECONDS = 1
_FIRST_SECONDS = 0.3
_WINDOW = "-5s"
_ONCE_SECONDS = 2
_ONCE_LINES = 50
# The recorder alone, whose ring keeps the cost flat and is never saved, whatever the daemon's
# defaults are.
_OPTIONS = (
    "telemetry_limit=2m,telemetry_period=1s,sampling=off,children=off,"
    f"periodic_perf=off,on_exit=off,triggers={os.devnull}"
)


def watch(context: typer.Context, pid: int, seconds: float, rate: float, idle: bool) -> None:
    """For this many seconds; with 0, until the user quits or, off a terminal, for a moment."""
    options = parameters.session_options([_OPTIONS, f"recorder_rate={rate:g}"])
    is_live = os.isatty(1) and os.environ.get("TERM") != "dumb" and not wants_json(context)
    with any_daemon(context) as client, own_session(client, pid, *options) as (session, ended):
        interrupts = Interrupts()
        if left_out := leads.workers(client, pid):
            left_out += " Name one to watch it."
        if is_live:
            with Screen() as screen, suppress(EOFError):
                run = partial(_run, screen, session, ended, seconds or math.inf, idle, left_out)
                interrupts.wait(run)
        else:
            end = time.monotonic() + (seconds or _ONCE_SECONDS)
            interrupts.until(lambda: ended.is_set() or time.monotonic() >= end)
        # The last picture of a process that is gone cannot be had again, so it stays on the screen.
        has_ended = session.status().state == SESSION_STATE_ENDED
        if has_ended or not is_live:
            _print(context, session, _look(session, idle, _WINDOW if is_live else None))
        if has_ended:
            terminal.note(f"The view has ended: {session.info.end_reason}.")
        elif left_out:
            terminal.note(left_out)


def _look(session: ynp.Session, idle: bool, start: str | None) -> Look:
    return Look(
        session.grid(start=start, clock="wall", no_idle=not idle),
        session.threads(start=start),
        session.telemetry(),
    )


def _run(
    screen: Screen,
    session: ynp.Session,
    ended: threading.Event,
    seconds: float,
    idle: bool,
    note: str,
) -> None:
    by_total = paused = False
    look = _look(session, idle, _WINDOW)
    due = time.monotonic() + _FIRST_SECONDS
    end = time.monotonic() + seconds
    while (paused or not ended.is_set()) and (now := time.monotonic()) < end:
        if now >= due:
            if not paused:
                look = _look(session, idle, _WINDOW)
            due = time.monotonic() + _REFRESH_SECONDS
        width, height = screen.size()
        notes = [note[:width]] if note and height > 2 else []
        room = max(height - 1 - len(notes), 1)
        lines = picture(session.info, look, by_total=by_total, width=width, height=room)
        screen.draw([*[*lines, *[""] * room][:room], *notes, _help(by_total, idle, paused)])
        for key in screen.keys(min(due, end) - time.monotonic()).lower():
            match key:
                case "q":
                    return
                case "s":
                    by_total = not by_total
                case "i":
                    idle, paused, due = not idle, False, 0
                case "p" | " ":
                    paused, due = not paused, 0


def _help(by_total: bool, idle: bool, paused: bool) -> str:
    keys = (
        "q quit",
        "p resume (PAUSED)" if paused else "p pause",
        f"s sort: {'total' if by_total else 'self'}",
        f"i idle waits: {'shown' if idle else 'hidden'}",
    )
    return terminal.styled("   ".join(keys), bold=paused or None, dim=not paused or None)


def _print(context: typer.Context, session: ynp.Session, look: Look) -> None:
    if wants_json(context):
        replies = {name: json.loads(as_json(reply)) for name, reply in vars(look).items()}
        terminal.say(json.dumps(replies, indent=2))
        return
    width = terminal.width() or 80
    terminal.say(*picture(session.info, look, by_total=False, width=width, height=_ONCE_LINES))
    if look.grid.coverage.idle_samples and has_stacks(session.info):
        terminal.say("", "Idle waits are left out of the functions; --idle shows them.")
