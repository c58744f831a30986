"""Cuts short the wait for the agent in a master that is recorded without its workers.

The master of uWSGI never loads it, and the user most likely meant `--children`.
"""

from dataclasses import replace

import ynp
from ynp import times
from ynpd.cli import leads
from ynpd.cli.recipe import Recipe
from ynpd.sessions.settings import SessionSettings

_LEAST_SECONDS = 5.0  # a load that can happen may take some seconds on a busy machine


def advice(client: ynp.Client, pid: int, recipe: Recipe) -> str:
    """What to tell the user if the agent does not load. Empty unless the process is a master."""
    workers = leads.workers(client, pid) if recipe.by_agent and not recipe.children else ""
    return workers and f"{workers} Add --children to record them."


def impatient(recipe: Recipe, duration: str) -> Recipe:
    """Wait for the load no longer than the recording would last. The user's own option wins."""
    seconds = max(times.duration(duration).ToNanoseconds() / 1e9, _LEAST_SECONDS)
    if seconds >= SessionSettings().agent_timeout:
        return recipe
    return replace(recipe, options=[f"agent_timeout={seconds:g}s", *recipe.options])
