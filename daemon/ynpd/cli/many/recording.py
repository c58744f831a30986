"""Sees a recording of many hosts through, from the roll call to one snapshot file."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

import ynp
from ynp.hosts import Hosts
from ynpd.cli import terminal, wording
from ynpd.cli.interrupts import Interrupts
from ynpd.cli.many.crew import Crew
from ynpd.cli.many.failures import name_failures
from ynpd.cli.many.joining import join
from ynpd.cli.many.plan import Plan
from ynpd.cli.many.scratch import Scratch


@contextmanager
def recorded(
    url: str, patterns: Sequence[str], plan: Plan
) -> Generator[tuple[Path, Interrupts], None, None]:
    """Give a temporary snapshot. The hosts forget their parts only if the block succeeds."""
    with Hosts(url, patterns) as hosts, Scratch() as scratch:
        if not hosts.names:
            raise ynp.NotFound(
                f"No host on {hosts.broker} matches '{','.join(patterns)}'.",
                f"There are: {wording.some(hosts.answering)}."
                if hosts.answering
                else "Start ynpd with broker_url= on each host.",
            )
        hosts.check_credentials(hosts.names)
        parts, joined = scratch.path / "parts", scratch.path / "all.ynp"
        parts.mkdir()
        crew, interrupts = Crew(hosts, plan, parts), Interrupts()
        saved = False
        try:
            _run(crew, interrupts, f"{plan.app} on {wording.count(len(hosts.names), 'host')}")
            try:
                join(crew.outcomes, joined)
            except (ynp.LimitExceeded, ynp.StorageError) as error:
                saved = True
                scratch.keep()
                remedy = f"{error.remedy} Each process's own snapshot is safe in {parts}."
                raise type(error)(error.cause, remedy) from error
            yield joined, interrupts
            saved = True
            name_failures(crew.outcomes)
        finally:
            crew.tidy_up(saved)


def _run(crew: Crew, interrupts: Interrupts, what: str) -> None:
    terminal.progress(f"Recording {what}. Ctrl-C stops and saves.")
    crew.start()
    interrupts.wait(crew.wait)
    if first := interrupts.received.copy():
        interrupts.received.clear()
        crew.stop()
        terminal.progress("", "Collecting. Another Ctrl-C leaves out the hosts that are not done.")
        interrupts.wait(crew.wait)
        interrupts.received |= first
        crew.give_up_the_rest()
