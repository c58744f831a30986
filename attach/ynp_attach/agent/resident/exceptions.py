"""Starts and stops the recording of exceptions: by sys.monitoring, and by the trace hook before."""

import sys

from ynp_attach.agent.resident import monitoring, native
from ynp_attach.agent.resident.refusal import Refusal

_KIND = 2  # YNP_EXCEPTIONS
_tool = monitoring.Tool("exceptions")


def start(settings: object) -> None:
    importlib = sys.modules["_frozen_importlib"]
    native.exception_facts(
        _raise_opcode(),
        getattr(importlib._find_and_load, "__code__", None),
        getattr(importlib._handle_fromlist, "__code__", None),
    )
    native.switch(_KIND, True)
    if monitoring.API:
        _tool.listen({"RAISE": native.exception_listener()})
    elif not native.exception_hook():
        raise Refusal(
            "A debugger, coverage or another tool has set a trace function, and before Python "
            "3.12 there is only one.",
            "Stop that tool, or use Python 3.12 or later.",
        )


def stop() -> None:
    native.exception_unhook()
    _tool.release()
    native.switch(_KIND, False)


def _raise_opcode() -> int:
    """The opcodes differ by version. Its argument is 1, and that of the others here is 0."""
    code = compile("raise error", "<ynp>", "exec", dont_inherit=True).co_code
    return code[2 * code[1::2].rindex(1)]
