"""Holds a sys.monitoring id for one recording, from 3.12."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ynp_attach.agent.resident.refusal import Refusal

if TYPE_CHECKING:
    from typing import Any

_IDS = (4, 3)  # those that Python reserves for no kind of tool

API: Any = getattr(sys, "monitoring", None)


class Tool:
    def __init__(self, recording: str) -> None:
        self._recording = recording
        self._id: int | None = None
        self._events: list[int] = []

    def listen(self, callbacks: dict[str, Any]) -> None:
        """`callbacks` is by the name of the event."""
        holders = [API.get_tool(each) for each in _IDS]
        if None not in holders:
            raise Refusal(
                f"A free sys.monitoring id is needed for {self._recording}, and "
                f"{holders[0]!r:.80} and {holders[1]!r:.80} hold both.",
                "Stop one of them.",
            )
        free = _IDS[holders.index(None)]
        API.use_tool_id(free, f"ynp {self._recording}")
        self._id, self._events = free, [getattr(API.events, name) for name in callbacks]
        for name, callback in callbacks.items():
            API.register_callback(free, getattr(API.events, name), callback)
        API.set_events(free, sum(self._events))

    def release(self) -> bool:
        """Return whether an id was held."""
        held, self._id = self._id, None
        if held is not None:
            API.set_events(held, 0)
            for event in self._events:
                API.register_callback(held, event, None)
            API.free_tool_id(held)
        return held is not None
