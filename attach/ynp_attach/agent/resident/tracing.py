"""Turns tracing on and off: through sys.monitoring from 3.12, and the profile hook before."""

import sys

from ynp_attach.agent.resident import monitoring, native
from ynp_attach.agent.resident.refusal import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_NUMBER = (1 << 63) - 1
_PYTHON_EVENTS: "dict[str, Any]" = {
    "PY_START": native.trace_on_start,
    "PY_RESUME": native.trace_on_start,
    "PY_THROW": native.trace_on_throw,
    "PY_RETURN": native.trace_on_return,
    "PY_YIELD": native.trace_on_return,
    "PY_UNWIND": native.trace_on_unwind,
}
_C_EVENTS: "dict[str, Any]" = {
    "CALL": native.trace_on_call,
    "C_RETURN": native.trace_on_c_return,
    "C_RAISE": native.trace_on_c_return,
}

_tool = monitoring.Tool("tracing")


def start(settings: "dict[str, Any]") -> None:
    full = settings["full"]
    if monitoring.API:
        native.trace_sentinels(monitoring.API.DISABLE, monitoring.API.MISSING)
        _tool.listen({**_PYTHON_EVENTS, **_C_EVENTS} if full else _PYTHON_EVENTS)
    elif getattr(sys.modules.get("threading"), "_profile_hook", None):
        raise _profiler_in_use()
    failure = native.trace_begin(
        _rules(settings["filters"]),
        full,
        settings["cpu_time"],
        settings["adaptive"] and not full and not settings["no_inlining"],
        settings["concrete_classes"],
        settings["from_main"],
        _star_call_opcode(),
        min(settings["adaptive_min_calls"], _MAX_NUMBER),
        min(settings["adaptive_max_average_ns"], _MAX_NUMBER),
    )
    if failure == b"taken":
        raise _profiler_in_use()
    if failure:
        raise Refusal("The process has no memory to spare for tracing.", "Use sampling.")


def stop() -> None:
    native.trace_end()
    # Or code that does not run meanwhile stays disabled for the id's next holder.
    if _tool.release() and native.trace_disabled_some():
        monitoring.API.restart_events()


def undrop() -> None:
    native.trace_forget_verdicts()
    if native.trace_disabled_some():
        monitoring.API.restart_events()


def _profiler_in_use() -> Refusal:
    return Refusal(
        "The process has a profile function of its own, and before Python 3.12 there is only one.",
        "Stop its profiler, or use sampling.",
    )


def _rules(filters: "list[tuple[bool, str]]") -> bytes:
    rules = (("+" if include else "-") + pattern for include, pattern in filters)
    return "\0".join(rules).encode("utf-8", "surrogatepass")


def _star_call_opcode() -> int:
    """The opcodes differ by version. Here the call is the last instruction but the return."""
    opcodes = (lambda call, arguments: call(*arguments)).__code__.co_code[::2]
    return opcodes[:-1].rstrip(b"\0")[-1]
