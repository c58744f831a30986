"""Says which `auto_attach` rule a process matches."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ynp_attach.process.info import ProcessInfo
from ynpd.sessions.settings import Rule


def first_match(rules: Iterable[Rule], info: ProcessInfo) -> Rule | None:
    return next((rule for rule in rules if _matches(rule, info)), None)


def unit_names(unit: str) -> tuple[str, ...]:
    """As with systemctl, `.service` may be left out."""
    return (unit, unit.removesuffix(".service")) if unit else ()


def _matches(rule: Rule, info: ProcessInfo) -> bool:
    match rule.kind:
        case "user":
            return rule.pattern in (info.user, str(info.uid))
        case "unit":
            return any(fnmatchcase(name, rule.pattern) for name in unit_names(info.unit))
        case "command":
            program, *arguments = info.command or ("",)
            lines = (" ".join([name, *arguments]) for name in (program, program.split("/")[-1]))
            return any(fnmatchcase(text, rule.pattern) for text in (*lines, info.app_name))
    return True
