"""A dump's locals are true, cut to a safe size, and belong to the frames shown."""

import os
import signal

import pytest

from tests.attach.watching import dump_when, in_states
from tests.waiting import until
from ynp_attach import variables
from ynp_attach.dump import dump
from ynp_attach.records import ThreadState
from ynp_attach.target import Target
from ynp_attach.variables import CHANGED, FRAME_CHANGED, LEFT_OUT, MAX_CHARACTERS, UNREADABLE

UNKNOWN = {CHANGED, FRAME_CHANGED.value}


def by_function(thread):
    return {
        frame.function.name.rpartition(".")[2]: {each.name: each.value for each in frame.locals}
        for frame in thread.frames
    }


def test_values_are_spelled_as_repr_would(launch, python):
    process = launch("variables.py", "still", python=python)
    dump_when(process.pid, in_states(MainThread=ThreadState.IO))
    with Target.open(process.pid) as target:
        (main,) = dump(target, locals=True)
        assert not any(frame.locals for frame in dump(target)[0].frames)
    found = by_function(main)
    assert found["show"].pop("huge").startswith("<int at 0x")
    assert found["show"].pop("wide").endswith(", 19: None, … 299,980 more}")
    assert found["show"] == {
        "first": "'cell'",
        "nothing": "None",
        "yes": "True",
        "numbers": repr([0, -1, 2**100, -0.5, float("inf")]),
        "text": repr(("", "é", "я\n", "\U0001f40d", "\ud800", b"\x00\xff'")),
        "nested": "{'a': [(1,), ()], 2: {}, None: {3}}",
        "sets": "(set(), frozenset({1}))",
        "long_text": repr("x" * 200) + "…",
        "many": repr(list(range(20)))[:-1] + ", … 99,980 more]",
        "impostor": f"<list at {int(process.ready):#x}>",
        "gaps": "{2}",
        "loop": "[[[[…]]]]",
    }
    assert found["inner"] == {"captured": "'cell'"}
    assert found["<module>"] == {}
    outer = main.frames[2].locals
    assert {each.name: each.value for each in outer if each.argument} == {
        "captured": "'cell'",
        "plain": "1",
        "keyword": "3",
        "rest": "(5,)",
        "options": "{'extra': 6}",
    }
    assert [each.name for each in outer if not each.argument] == ["inner"]


def test_a_busy_thread_has_true_values_or_none(launch, python):
    process = launch("variables.py", "busy", python=python)

    def checked_dump():
        found = by_function(dump(target, locals=True)[1])
        assert found.get("busy", {}).get("steady", "'same'") == "'same'"
        for remainder, function in enumerate(("even", "odd")):
            number = found.get(function, {}).get("number", CHANGED)
            assert number == CHANGED or int(number) % 2 == remainder
        return found

    def has_a_number_when_stopped():
        """As it does when a busy machine keeps it from its CPU throughout."""
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        found = checked_dump()
        process.send_signal(signal.SIGCONT)
        return any(each.get("number", "").isdigit() for each in found.values())

    with Target.open(process.pid) as target:
        until(lambda: checked_dump().get("busy") == {"steady": "'same'", "count": CHANGED})
        until(has_a_number_when_stopped)


@pytest.mark.parametrize("python", ["3.8", "3.12", "3.14t"], indirect=True)
def test_what_has_taken_the_address_of_a_value_is_not_shown_for_it(launch, python):
    true = {
        ("first", "number"): {"1000"},
        ("second", "number"): {"2000"},
        ("share", "box"): {"[1000]", "[None]"},
    }
    with Target.open(launch("variables.py", "recycling", python=python).pid) as target:
        for _ in range(20):
            main, busy = map(by_function, dump(target, locals=True))
            for (function, name), values in true.items():
                assert (busy | main).get(function, {}).get(name, CHANGED) in values | UNKNOWN


def test_what_is_no_object_is_unreadable_only_if_nothing_can_have_freed_it(launch, monkeypatch):
    process = launch("variables.py", "damaged")
    with Target.open(process.pid) as target:

        def value():
            return by_function(dump(target, locals=True)[0])["damage"].get("value")

        until(lambda: value() == UNREADABLE)  # once it has blocked
        monkeypatch.setattr(variables, "current_wait", lambda pid, tid: None)
        assert value() == CHANGED


@pytest.mark.parametrize("python", ["3.13"], indirect=True)
def test_a_deep_stack_is_bounded_and_says_so(launch, python):
    process = launch("variables.py", "deep", python=python)
    dump_when(process.pid, in_states(MainThread=ThreadState.IO))
    with Target.open(process.pid) as target:
        (main,) = dump(target, locals=True)
    assert [frame.locals[0].value for frame in main.frames[:3]] == ["0", "1", "2"]
    assert main.frames[3000].locals == main.frames[-1].locals == (LEFT_OUT,)
    shown = [each for frame in main.frames for each in frame.locals if each != LEFT_OUT]
    assert sum(len(each.value) for each in shown) < MAX_CHARACTERS
