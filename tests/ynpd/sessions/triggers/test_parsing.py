"""The triggers file, as people write and save it."""

import re
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.settings import TextFile
from ynpd.sessions.triggers import actions, events
from ynpd.sessions.triggers.firing import Limits
from ynpd.sessions.triggers.parsing import read_triggers

CLEAN = """\
cpu above 150% for 1m30s cooldown 10m max 3
    profile for 20s
    capture
memory above 1.5G
    start sampling
memory above 80% max 1 for 500ms
    stop sampling
function shop.Cart.max
    log "Order #1, it's slow"
every 2h
    capture
exit
    log Gone
"""
MEANING = [
    (events.CpuAbove(1.5), Limits(90, 600, 3), [actions.ProfileFor(20), actions.Capture()]),
    (events.MemoryAbove(3 << 29), Limits(), [actions.StartSampling()]),
    (events.MemoryShareAbove(0.8), Limits(0.5, None, 1), [actions.StopSampling()]),
    (events.FunctionSeen("shop.Cart.max"), Limits(), [actions.Log("Order #1, it's slow")]),
    (events.Every(7200), Limits(), [actions.Capture()]),
    (events.Exit(), Limits(), [actions.Log("Gone")]),
]
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace("    ", "\t").replace(" above ", "\tabove\t"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "blank lines and comments": CLEAN.replace("\n", '  # a "note\n\n \t\n# more\n'),
    "indented whole": textwrap.indent(CLEAN, "  "),
    "colons": re.sub(r"(?m)^(\w.*)$", r"\1:", CLEAN),
    "spaced units": CLEAN.replace("%", " %").replace("1.5G", "1.5 GiB").replace("2h", "2 h"),
    "capitals": re.sub(
        r"(?m)^ *(?:function|log)|^(?!.*(function|log)).*", lambda m: m[0].upper(), CLEAN
    ),
}


def meaning(text):
    found = read_triggers(TextFile(text, "t.txt"))
    return [(each.event, each.limits, [step.action for step in each.steps]) for each in found]


@pytest.mark.parametrize("form", SAVED)
def test_every_form_means_the_same(form):
    assert meaning(SAVED[form]) == MEANING


@pytest.mark.parametrize("name", ["max", "for", "f.<locals>.<lambda>", "Корзина.счёт"])
def test_a_function_may_have_any_name(name):
    assert meaning(f"function {name} max 2\n capture")[0][:2] == (
        events.FunctionSeen(name),
        Limits(max_count=2),
    )


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\n# c\n  capture", 3, "belongs to no event"),
        ("exit\ncapture", 2, "belongs to no event"),
        ("exit\nevery 1s\n capture", 1, "has no action"),
        ("exit\n capture\n every 1s", 3, "is indented"),
        ("cpu over 5%\n capture", 1, "is not an event"),
        ("cpu above\n capture", 1, "has no value"),
        ("cpu above 80\n capture", 1, "'80' is not a level of CPU"),
        ("memory above 80\n capture", 1, "'80' is not a level of memory"),
        ("memory above 1,5G\n capture", 1, "not a level of memory"),
        ("memory above 120%\n capture", 1, "not a level of memory"),
        ("function f()\n capture", 1, "not the name of a function"),
        ("function shop.*\n capture", 1, "not the name of a function"),
        ("every 0s\n capture", 1, "out of range"),
        ("every 400d\n capture", 1, "out of range"),
        ("every 1s for soon\n capture", 1, "not a duration"),
        ("every 1s max 0\n capture", 1, "not a count"),
        ("every 1s max\n capture", 1, "has no value"),
        ("every 1s max 1 MAX 2\n capture", 1, "twice"),
        ("exit\n capture memory", 2, "once the process has exited"),
        ("exit now\n capture", 1, "takes no value"),
        ("exit\n run date", 2, "is not an action"),
        ("exit\n log", 2, "has no value"),
        ("exit\n profile for 1s", 2, "once the process has exited"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, line, cause):
    with pytest.raises(Refusal, match=f"^t.txt, line {line}: .*{cause}") as caught:
        meaning(text)
    assert caught.value.reason is Reason.INVALID_ARGUMENT and caught.value.remedy


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda n: "exit\n capture\n" * n, 64),
        (lambda n: "exit\n" + " capture\n" * n, 16),
        (lambda n: "exit\n " + "log ".ljust(n, "x"), 500),
        (lambda n: "exit\n capture\n#".ljust(n, '"'), 256 << 10),
    ],
)
def test_limits(make, most):
    assert meaning(make(most))
    with pytest.raises(Refusal, match=r"^t\.txt") as caught:
        meaning(make(most + 1))
    assert caught.value.reason is Reason.LIMIT_EXCEEDED


@given(st.lists(st.sampled_from([*CLEAN.split(), *'\n\n\n\t"#:\0İ', "\n ", "9" * 400])))
def test_any_text_is_read_or_refused(words):
    try:
        assert all(steps for _, _, steps in meaning(" ".join(words)))
    except Refusal as refusal:
        assert refusal.cause.startswith("t.txt, line ")


def test_the_manual_has_every_form_and_valid_examples():
    page = (Path(__file__).parents[4] / "docs/reference/triggers.md").read_text()
    assert all(f"`{form}`" in page for form in events.EVENTS + actions.ACTIONS)
    examples = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert examples and all(map(meaning, examples))
