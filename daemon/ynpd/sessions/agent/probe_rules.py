"""Works out each probe's mode from rules, which are option items such as `probe_on=sql`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ynp_attach.probe_names import PROBES
from ynpd.sessions.errors import Reason, Refusal

ON, OFF, AUTO, DISABLE = "probe_on", "probe_off", "probe_auto", "probe_disable"
KNOWN = PROBES
LISTED = ", ".join(PROBES)

_LONGEST_PATTERN = 200


def matching(patterns: str) -> list[str]:
    """The probes that a comma list of globs names. Raises ValueError if one names none."""
    found: list[str] = []
    for part in patterns.lower().split(",") if len(patterns) <= _LONGEST_PATTERN else [""]:
        names = [name for name in PROBES if fnmatchcase(name, part.strip())]
        if not names:
            raise ValueError(f"It matches none of the probes: {LISTED}.")
        found += names
    return found


def modes(rules: Iterable[str]) -> dict[str, str]:
    """Of the probes that a rule names. The last match wins."""
    split = (rule.partition("=") for rule in rules)
    return {name: mode for mode, _, patterns in split for name in matching(patterns)}


def merged(before: Sequence[str], later: Sequence[str]) -> tuple[str, ...]:
    """One rule for each probe that is named. What `before` has disabled stays so."""
    disabled = {name: mode for name, mode in modes(before).items() if mode == DISABLE}
    for rule in later:
        mode, _, patterns = rule.partition("=")
        if mode in (ON, AUTO) and disabled.keys() >= set(matching(patterns)):
            cause = f"{rule} conflicts with {DISABLE}, which is in force."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Leave it out: that cannot be undone.")
    found = modes([*before, *later]) | disabled
    return tuple(f"{found[name]}={name}" for name in PROBES if name in found)


def enable_any(rules: Iterable[str]) -> bool:
    return not {ON, AUTO}.isdisjoint(modes(rules).values())


def active(rules: Iterable[str], cpu_profiling: bool) -> tuple[str, ...]:
    recording = (ON, AUTO) if cpu_profiling else (ON,)
    return tuple(name for name, mode in modes(rules).items() if mode in recording)


def all_disabled(rules: Iterable[str]) -> bool:
    return list(modes(rules).values()) == [DISABLE] * len(PROBES)
