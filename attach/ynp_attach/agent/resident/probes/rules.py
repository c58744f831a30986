"""The words in which a probe says what to watch. native/probe_*.c carries them out.

A path leads from a call to a value. Each step is an attribute or key, an index, or a function
written in C. A property ends it with nothing: no Python code may run for an event.

A text is a list of choices, of which the first that the call has is taken. A choice is a string, a
path, or a list of those to be joined.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ynp_attach.agent.resident import native

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Path = tuple[Any, ...]
    Rule = tuple[Any, ...]
    Text = Sequence[Sequence[Any]]

# The roles, as in enum role.
CALL = 0  # an event for each call
SHORTCUT = 1  # the same, unless it gives rise to another: some versions call a watched method
NAMED_CALL = 2  # the same, but only if it has a subject
GENERATOR = 3  # until the generator that it returns has ended; its result is the first argument
COROUTINE = 4  # until the coroutine has ended
BEGIN = 5  # opens an event under its key
NOTE = 6  # gives an outcome to the call that is under way with the same key
STEP = 7  # closes the open event if it raises
END = 8  # closes the open event
IMPORT = 9


def argument(index: int, keyword: str, *steps: Any) -> Path:
    """In a method, `self` is number 0."""
    return (index, keyword, *steps)


def own(*steps: Any) -> Path:
    return argument(0, "self", *steps)


def result(*steps: Any) -> Path:
    return (-1, "", *steps)


def error(*steps: Any) -> Path:
    return (-2, "", *steps)


class Watch:
    """`subject` is read before the call. If that gives nothing, `late_subject` is read after it.

    If that gives nothing either, it is the subject of the last event that had the same `topic`.
    """

    def __init__(
        self,
        module: str,
        name: str,
        operation: str | Path = "",
        subject: Text = (),
        *,
        late_subject: Text = (),
        outcome: Text = (),
        amount: Path | None = None,
        key: Path | None = None,
        topic: Path | None = None,
        role: int = CALL,
        helper: Any = None,
    ) -> None:
        self.module, self.name = module, name
        texts = map(tuple, ([operation], subject, late_subject, outcome))
        helper = _coroutine if role == COROUTINE else helper
        self._rest = (role, *texts, amount, key, helper, topic)

    def rule(self, epoch: int, number: int, probe: str) -> Rule:
        return (epoch, number, (probe,), *self._rest)


def _coroutine(function: Any, rule: Rule, arguments: Any, keywords: Any = None) -> Any:
    coroutine: Any = probed_coroutine(function, rule, arguments, keywords or {})
    coroutine.__qualname__ = getattr(function, "__qualname__", coroutine.__qualname__)
    return coroutine


async def probed_coroutine(function: Any, rule: Rule, arguments: Any, keywords: Any) -> Any:
    """The only frame that probes add. Event loops and task dumps need a real coroutine here."""
    span = native.probe_begin(rule, arguments, keywords)
    try:
        returned = await function(*arguments, **keywords)
    except BaseException as raised:
        native.probe_end(rule, arguments, keywords, span, None, raised)
        if raised.__traceback__:
            BaseException.with_traceback(raised, raised.__traceback__.tb_next)
        raise
    native.probe_end(rule, arguments, keywords, span, returned, None)
    return returned
