"""Hold times, cool-downs and counts, on a clock of the test's own."""

import pytest

from ynpd.sessions.triggers.firing import Firing, Limits


def firings(looks, lasting=True, **limits):
    """One character a second: # is a look that finds the event, . one that does not, _ none."""
    firing, fired = Firing(Limits(**limits), lasting), ""
    for now, look in enumerate(looks):
        if look != "_":
            firing.observe(now, look == "#")
        fired += " "
        while (due := firing.due()) is not None and due <= now:
            firing.fire(now)
            fired = fired.removesuffix(" ") + "!"
    return fired


@pytest.mark.parametrize(
    ("limits", "looks", "fired"),
    [
        ({}, ".###..#.", " !    ! "),
        ({"hold": 2}, "##.####.###", "     !    !"),
        ({"hold": 1.5}, "###", "  !"),
        ({"hold": 1}, "#___#", "    !"),
        ({"cooldown": 3}, "########", "!  !  ! "),
        ({"cooldown": 3}, "#.#.#.#.", "!   !   "),
        ({"cooldown": 0}, "##_#.", "!! ! "),
        ({"max_count": 2}, "#.#.#.#", "! !    "),
        ({"hold": 1, "cooldown": 2, "max_count": 3}, "####.######", " ! !  !    "),
    ],
)
def test_a_state(limits, looks, fired):
    assert firings(looks, **limits) == fired


@pytest.mark.parametrize(
    ("limits", "looks", "fired"),
    [
        ({}, "_#_#_#", " ! ! !"),
        ({"hold": 2}, "#___#.._", "  !   ! "),
        ({"cooldown": 3}, "#####____", "!  !  !  "),
        ({"max_count": 1}, "_#_#", " !  "),
    ],
)
def test_a_happening_waits_its_turn_and_builds_no_backlog(limits, looks, fired):
    assert firings(looks, lasting=False, **limits) == fired
