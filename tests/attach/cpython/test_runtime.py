"""A layout is accepted only if the live runtime bears it out."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from ynp_attach.cpython import runtime
from ynp_attach.cpython.builds import find_builds
from ynp_attach.errors import BadMemory, UnsupportedPython
from ynp_attach.target import Target

CHECKED = ("interp_threads_head", "tstate_interp", "gil_locked", "type_name")


def resolve(target):
    builds = find_builds(target.process, target.memory, {})
    return runtime.find_runtime(target.info.pid, target.memory, builds)


def test_wrong_layouts_are_passed_over(launch, monkeypatch, python):
    process = launch("obedient.py", python=python)
    with Target.open(process.pid) as target:
        right = target.runtime.layout
        wrong = [replace(right, **{name: getattr(right, name) - 8}) for name in CHECKED]
        if python.free_threaded:
            del wrong[CHECKED.index("gil_locked")]  # An unused GIL is nearly all zeros.
        monkeypatch.setattr(runtime, "candidates", lambda *_: [*wrong, right])
        assert resolve(target).layout == right

        monkeypatch.setattr(runtime, "candidates", lambda *_: wrong)
        with pytest.raises(runtime.Unsettled, match="fits no layout") as raised:
            resolve(target)
        assert isinstance(raised.value.error, UnsupportedPython)


@pytest.mark.parametrize("step", [0, 8], ids=["loop", "endless"])
def test_the_list_of_interpreters_is_bounded(step):
    memory = SimpleNamespace(read=lambda address, size: (address + step).to_bytes(size, "little"))
    layout = SimpleNamespace(runtime_interpreters_head=0, interp_next=0)
    with pytest.raises(BadMemory, match="does not end"):
        runtime.interpreters(memory, runtime.Runtime(4096, layout, "3.13.0", ""))
