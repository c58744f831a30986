"""Reads a triggers file: an event on a line, and its actions indented below."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.settings import TextFile
from ynpd.sessions.text import one_line
from ynpd.sessions.triggers import values
from ynpd.sessions.triggers.actions import ACTIONS
from ynpd.sessions.triggers.events import EVENTS
from ynpd.sessions.triggers.firing import Limits
from ynpd.sessions.triggers.model import Event, Form, Mistake, Step, Trigger

T = TypeVar("T")

MAX_TRIGGERS = 64
MAX_ACTIONS = 16
MAX_LINE_CHARACTERS = 500

_BEFORE_COMMENT = re.compile(r'(?>(?:[^#"]|"[^"]*"|")*)')
_LIMITS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "for": ("hold", values.seconds),
    "cooldown": ("cooldown", values.seconds),
    "max": ("max_count", values.count),
}
_LIMIT_WORD = re.compile(rf"(?:^|\s)({'|'.join(_LIMITS)})(?=\s|$)", re.IGNORECASE | re.ASCII)


class _TooMuch(Mistake):
    """The file passes a limit."""


@dataclass(frozen=True, slots=True)
class _Line:
    file: str
    number: int
    indent: int
    text: str

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            cause, remedy = mistake.args
            too_much = isinstance(mistake, _TooMuch)
            reason = Reason.LIMIT_EXCEEDED if too_much else Reason.INVALID_ARGUMENT
            cause = one_line(f"{self.file}, line {self.number}: {cause}")
            raise Refusal(reason, cause, remedy) from None


def read_triggers(file: TextFile | None) -> tuple[Trigger, ...]:
    return parse_triggers(file.read(), file.name) if file else ()


def parse_triggers(text: str, name: str) -> tuple[Trigger, ...]:
    """Parse text as `TextFile.read` gives it. A Refusal names the file, the line and the cause."""
    blocks: list[list[_Line]] = []
    for line in _lines(text, name):
        with line.blamed():
            if len(line.text) > MAX_LINE_CHARACTERS:
                raise _TooMuch(f"It has over {MAX_LINE_CHARACTERS} characters.", "Shorten it.")
            if blocks and line.indent > blocks[-1][0].indent:
                if len(blocks[-1]) > MAX_ACTIONS:
                    raise _TooMuch(f"A trigger has over {MAX_ACTIONS} actions.", "Remove some.")
                blocks[-1].append(line)
            elif _match(ACTIONS, line.text):
                remedy = "Indent it, below the line of its event."
                raise Mistake(f"The action {line.text!r} belongs to no event.", remedy)
            elif len(blocks) == MAX_TRIGGERS:
                raise _TooMuch(f"There are over {MAX_TRIGGERS} triggers.", "Remove some.")
            else:
                blocks.append([line])
    return tuple(_trigger(*block) for block in blocks)


def _lines(text: str, file: str) -> Iterator[_Line]:
    for number, whole in enumerate(text.split("\n"), start=1):
        code = next(_BEFORE_COMMENT.finditer(whole))[0].expandtabs()
        if words := code.split():
            yield _Line(file, number, len(code) - len(code.lstrip()), " ".join(words))


def _trigger(head: _Line, *body: _Line) -> Trigger:
    with head.blamed():
        text = head.text.removesuffix(":").rstrip()
        event, limits = _event(text)
        if not body:
            raise Mistake(f"The event {text!r} has no action.", "Indent one on the next line.")
    return Trigger(text, event, limits, tuple(_step(line, event) for line in body))


def _event(text: str) -> tuple[Event, Limits]:
    if not (match := _match(EVENTS, text)):
        raise Mistake(f"{text!r} is not an event.", f"The events are {_listed(EVENTS)}.")
    form, rest = match
    # A function may be called `max`, so the first word of a value is never a limit.
    limit = _LIMIT_WORD.search(rest, 1 if form.value else 0)
    end = limit.start() if limit else len(rest)
    return _build(form, rest[:end]), _limits(rest[end:])


def _limits(text: str) -> Limits:
    _, *parts = _LIMIT_WORD.split(text)
    given = {}
    for word, value in zip(parts[::2], parts[1::2], strict=True):
        field, parse = _LIMITS[word.lower()]
        if field in given:
            raise Mistake(f"`{word}` is there twice.", "Remove one.")
        if not value:
            raise Mistake(f"`{word}` has no value.", "Write it like `for 30s cooldown 5m max 3`.")
        given[field] = parse(value.strip())
    return Limits(**given)


def _step(line: _Line, event: Event) -> Step:
    with line.blamed():
        if not (match := _match(ACTIONS, line.text)):
            if _match(EVENTS, line.text.removesuffix(":")):
                raise Mistake(f"The event {line.text!r} is indented.", "Indent only actions.")
            remedy = f"The actions are {_listed(ACTIONS)}."
            raise Mistake(f"{line.text!r} is not an action.", remedy)
        action = _build(*match)
        if action.needs_target and event.period is None:
            cause = f"{line.text!r} cannot be done once the process has exited."
            raise Mistake(cause, "Remove it, or put it below another event.")
    return Step(line.text, action)


def _match(forms: Sequence[Form[T]], text: str) -> tuple[Form[T], str] | None:
    """The longest form that the text begins with, and the rest of the text."""
    found = [form for form in forms if f"{text.lower()} ".startswith(f"{form.words} ")]
    form = max(found, key=lambda each: len(each.words), default=None)
    return (form, text[len(form.words) :].strip()) if form else None


def _build(form: Form[T], value: str) -> T:
    if form.value and not value:
        raise Mistake(f"`{form.words}` has no value.", f"Write `{form}`.")
    if value and not form.value:
        raise Mistake(f"`{form.words}` takes no value, but has {value!r}.", "Remove that.")
    return form.build(value)


def _listed(forms: Sequence[Form[T]]) -> str:
    return ", ".join(f"`{form}`" for form in forms)
