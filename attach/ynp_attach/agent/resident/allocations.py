"""Starts and stops the recording of allocations."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ynp_attach.agent.resident import native
from ynp_attach.agent.resident.refusal import Refusal

if TYPE_CHECKING:
    from typing import Any

_KIND = 1  # YNP_ALLOCATIONS
_NUMPY_CORES = ("numpy._core._multiarray_umath", "numpy.core._multiarray_umath")
_LARGEST = 2**63 - 1


def start(settings: dict[str, Any]) -> None:
    limit = -1 if settings["size_limit"] is None else min(settings["size_limit"], _LARGEST)
    native.alloc_plan(min(settings["each"], _LARGEST), limit, settings["count_only"])
    if not native.alloc_hook():
        raise Refusal(
            "tracemalloc or another tool has hooked Python's allocators, and would remove our "
            "hooks unnoticed when it stops.",
            "Stop it in the process, or start recording allocations before it starts.",
        )
    for name in _NUMPY_CORES:
        if api := getattr(sys.modules.get(name), "__dict__", {}).get("_ARRAY_API"):
            native.alloc_hook_numpy(api)
    native.switch(_KIND, True)


def stop() -> None:
    native.switch(_KIND, False)
    native.alloc_finish()
    native.alloc_unhook()
