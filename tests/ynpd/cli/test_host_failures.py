"""Each host that fails is named with its cause, in a text of bounded size."""

import re
import tempfile
from pathlib import Path

import pytest

from ynp import Error, NotFound
from ynpd.cli.many.crew import Outcome
from ynpd.cli.many.failures import name_failures
from ynpd.cli.many.joining import join


@pytest.fixture(autouse=True)
def _own_temporary_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def failed(errors):
    return {name: Outcome([], [error] if error else []) for name, error in errors.items()}


def error_of(outcomes):
    with pytest.raises(Error) as caught:
        join(outcomes, Path("all.ynp"))
    return str(caught.value)


def test_a_few_hosts_have_their_own_causes_and_remedies():
    errors = {"a": NotFound("No app."), "b": Error("PID 1 is old.", "Upgrade."), "d": None}
    assert error_of(failed(errors | {"c": Error("PID 2 is old.", "Wait.")})).splitlines() == [
        "None of the 4 hosts was recorded. b: PID 1 is old. | c: PID 2 is old."
        " | d: Nothing was recorded before its processes or the recording ended. | a: No app.",
        "For b: Upgrade. | For c: Wait.",
    ]
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "cause",
    [
        lambda _: "It is full.",
        lambda number: f"Process {number} is old.",
        lambda number: f"It said {chr(0x4E00 + number) * 500}.",
    ],
    ids=["equal", "similar", "different"],
)
def test_a_thousand_hosts(cause, capsys):
    errors = {f"web-{number:03}": Error(cause(number), f"See {number}.") for number in range(1000)}
    outcomes = failed(errors)
    name_failures(outcomes)
    for text in error_of(outcomes), capsys.readouterr().err:
        assert len(text) < 4000
        listed = (
            Path(re.search(r"own cause is in (\S+)\.", text)[1]).read_text("utf-8").splitlines()
        )
        assert listed == [f"{name}: {e.cause} {e.remedy}" for name, e in errors.items()]


def test_a_common_fault_does_not_crowd_out_a_rare_one():
    errors = {f"web-{number:03}": Error(f"Process {number} is old.") for number in range(999)}
    text = error_of(failed(errors | {"web-999": Error("It is full.")}))
    assert "web-000: Process 0 is old. Likewise web-001, " in text and " and 978 more." in text
    assert "web-999: It is full." in text


def test_a_list_that_cannot_be_written_costs_no_cause(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "missing")
    text = error_of(failed({name: Error(f"It is {name}.") for name in "abcdefgh"}))
    assert "f: It is f. And 2 more hosts with other causes. The full list could not" in text
