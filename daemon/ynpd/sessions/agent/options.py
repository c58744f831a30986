"""What options mean for the agent's recordings: which they start, stop and forbid for good."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ynpd.sessions.agent import probe_rules
from ynpd.sessions.agent.kinds import ALLOC, EXCEPTIONS, PROBES, TRACING, Recording
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.settings import SessionSettings

_ALLOC_OPTIONS = ("alloc_each", "alloc_size_limit", "alloc_count")
_FINAL = (
    "disable_stack_telemetry",
    "disable_alloc",
    "disable_tracing",
    "disable_all",
    "disable_agent",
)
_ALL_PROBES = f"{probe_rules.DISABLE}=*"


def applied(before: SessionSettings, options: Mapping[str, Any]) -> SessionSettings:
    """The settings with these fields set. Nothing that was disabled comes back."""
    changes = {**options, **bans(before)}
    rules = options.get("probe_rules", ())
    if options.get("disable_all"):
        changes |= dict.fromkeys(_FINAL[:3], True)
        rules = (*rules, _ALL_PROBES)
    if options.keys() & _ALLOC_OPTIONS:
        changes.setdefault("alloc_count", False)
    changes["probe_rules"] = probe_rules.merged(before.probe_rules, rules)
    after = replace(before, **changes)
    if disabled_by(after, TRACING):
        after = replace(after, tracing="off")
    if disabled_by(after, ALLOC):
        after = replace(after, alloc_each=None, alloc_size_limit=None, alloc_count=False)
    if disabled_by(after, EXCEPTIONS) and after.exceptions == "on":
        after = replace(after, exceptions="off")
    return after


def bans(settings: SessionSettings) -> dict[str, Any]:
    """The fields that cannot be undone, as options."""
    found: dict[str, Any] = {name: True for name in _FINAL if getattr(settings, name)}
    if settings.exceptions == "disable":
        found["exceptions"] = "disable"
    if rules := [rule for rule in settings.probe_rules if rule.startswith(probe_rules.DISABLE)]:
        found["probe_rules"] = tuple(rules)
    return found


def disabled_by(settings: SessionSettings, recording: Recording) -> str:
    """The option that forbids a recording, or nothing."""
    if settings.disable_agent:
        return "disable_agent"
    if settings.disable_all:
        return "disable_all"
    option, in_force = {
        TRACING: ("disable_tracing", settings.disable_tracing),
        ALLOC: ("disable_alloc", settings.disable_alloc),
        EXCEPTIONS: ("exceptions=disable", settings.exceptions == "disable"),
        PROBES: (_ALL_PROBES, probe_rules.all_disabled(settings.probe_rules)),
    }[recording]
    return option if in_force else ""


def started_by(options: Mapping[str, Any]) -> dict[Recording, str]:
    """The recordings that these fields ask for, each with an option that does."""
    found = {}
    if options.get("tracing", "off") != "off":
        found[TRACING] = "tracing"
    for name in _ALLOC_OPTIONS:
        if (value := options.get(name)) is not None and value is not False:
            found[ALLOC] = name
    if options.get("exceptions") == "on":
        found[EXCEPTIONS] = "exceptions=on"
    for mode in probe_rules.modes(options.get("probe_rules", ())).values():
        if mode in (probe_rules.ON, probe_rules.AUTO):
            found[PROBES] = mode
    return found


def stopped_by(options: Mapping[str, Any]) -> list[Recording]:
    named = {TRACING: "tracing", ALLOC: "alloc_each", EXCEPTIONS: "exceptions"}
    return [each for each, name in named.items() if options.get(name, "") in ("off", None)]


def check_allowed(settings: SessionSettings, asked: Mapping[Recording, str]) -> None:
    for recording, name in asked.items():
        if ban := disabled_by(settings, recording):
            cause = f"{name} conflicts with {ban}, which is in force."
            remedy = "That cannot be undone: it holds as long as the session or daemon that has it."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, remedy)
        if settings.target_interpreter:
            raise Refusal(
                Reason.INVALID_ARGUMENT,
                f"{name} conflicts with target_interpreter={settings.target_interpreter}:"
                " the agent records the main interpreter only.",
                "Use sampling for a sub-interpreter.",
            )
