"""`ynp top`: a live view of one process."""

from typing import Annotated

import typer

from ynp import requests
from ynpd.cli import parameters


def top(
    context: typer.Context,
    pid: parameters.Pid,
    duration: parameters.Duration = None,
    rate: Annotated[
        str | None,
        typer.Option("-r", "--rate", metavar="HZ", help="Its recorder_rate. Default: 100."),
    ] = None,
    idle: Annotated[
        bool, typer.Option("--idle", help="Count idle waits among the hot functions.")
    ] = False,
) -> None:
    """Watch a process's hot functions, threads, CPU and memory.

    Keys: q quits, s sorts by self or total time, i shows or hides idle waits, p pauses. In a pipe
    or with --json, it measures for 2 s or the duration, and prints once.
    """
    from ynpd.cli.live import watch

    number = parameters.pid(pid)
    settings = requests.sampling(duration, parameters.rate(rate), None, None)
    seconds = settings.duration.ToNanoseconds() / 1e9
    watch(context, number, seconds, settings.rate_hz or 100, idle)
