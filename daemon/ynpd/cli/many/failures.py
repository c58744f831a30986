"""Names the hosts that failed, by cause, in a text whose size does not grow with their number."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass

import ynp
from ynpd.cli import terminal, wording
from ynpd.cli.many.crew import Outcome

_MOST_GROUPS = 6
_MOST_NAMES = 20
_MOST_CHARACTERS = 400
_PARTICULAR = re.compile(r"\w*\d\w*(, \w*\d\w*)*")  # PIDs, session ids and counts


@dataclass(frozen=True, slots=True)
class _Group:
    hosts: list[str]
    cause: str
    remedy: str  # the first host's
    similar: list[str]  # the hosts whose cause differs only in its numbers and ids

    def __str__(self) -> str:
        text = f"{wording.some(self.hosts, _MOST_NAMES)}: {_cut(self.cause)}"
        if self.similar:
            text += f" Likewise {wording.some(self.similar, _MOST_NAMES)}."
        return text

    @property
    def is_whole(self) -> bool:
        fits = len(self.hosts) <= _MOST_NAMES and len(self.cause) <= _MOST_CHARACTERS
        return fits and not self.similar


def name_failures(outcomes: Mapping[str, Outcome]) -> None:
    """For a recording that other hosts have made."""
    groups, rest = _summary(outcomes)
    for group in groups:
        terminal.complain(str(group), _cut(group.remedy))
    if rest:
        terminal.note(rest)


def total_failure(outcomes: Mapping[str, Outcome]) -> ynp.Error:
    """Like any error, it has one line for the causes and one for the remedies."""
    groups, rest = _summary(outcomes)
    which = "No host" if len(outcomes) == 1 else f"None of the {len(outcomes):,} hosts"
    remedies = [
        f"For {wording.some(each.hosts + each.similar, 2)}: " * (len(groups) > 1)
        + _cut(each.remedy)
        for each in groups
        if each.remedy
    ]
    causes = " | ".join(map(str, groups))
    return ynp.Error(f"{which} was recorded. {causes} {rest}".strip(), " | ".join(remedies))


def _summary(outcomes: Mapping[str, Outcome]) -> tuple[list[_Group], str]:
    """The groups to show, and a sentence about whatever they leave out."""
    groups = _by_cause(outcomes)
    if len(groups) > _MOST_GROUPS:
        groups = _by_kind(groups)
    shown, others = groups[:_MOST_GROUPS], groups[_MOST_GROUPS:]
    if not others and all(group.is_whole for group in shown):
        return shown, ""
    number = sum(len(group.hosts) + len(group.similar) for group in others)
    rest = f"And {wording.count(number, 'more host')} with other causes. " if number else ""
    return shown, rest + _listed(outcomes)


def _by_cause(outcomes: Mapping[str, Outcome]) -> list[_Group]:
    """A host that does not run the application tells least about why, so it comes last."""
    firsts = [(name, each.problems[0]) for name, each in outcomes.items() if each.problems]
    groups: dict[str, _Group] = {}
    for name, error in sorted(firsts, key=lambda it: (isinstance(it[1], ynp.NotFound), it[0])):
        cause = wording.without_address(error.cause, name)
        groups.setdefault(cause, _Group([], cause, error.remedy, [])).hosts.append(name)
    return list(groups.values())


def _by_kind(groups: list[_Group]) -> list[_Group]:
    """Or one fault, with another PID on each host, would crowd out the rest."""
    kinds: dict[str, _Group] = {}
    for group in groups:
        first = kinds.setdefault(_PARTICULAR.sub("0", group.cause), group)
        if first is not group:
            first.similar.extend(group.hosts)
    return list(kinds.values())


def _listed(outcomes: Mapping[str, Outcome]) -> str:
    """Write every problem to a file that only this user can read, and say where."""
    lines = (
        terminal.plain(f"{name}: {problem.cause} {problem.remedy}".strip()) + "\n"
        for name, outcome in sorted(outcomes.items())
        for problem in outcome.problems
    )
    try:
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", prefix="ynp-failed-hosts-", suffix=".txt", delete=False
        ) as file:
            file.writelines(dict.fromkeys(lines))
    except OSError as error:
        return f"The full list could not be written: {error.strerror}."
    return f"Each host's own cause is in {file.name}."


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
