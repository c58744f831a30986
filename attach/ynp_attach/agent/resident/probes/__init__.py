"""Starts and stops the probes. Each is a module here that lists its `WATCHES`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from ynp_attach.agent.resident import native
from ynp_attach.agent.resident.probes import patches, rules
from ynp_attach.agent.resident.refusal import Refusal

if TYPE_CHECKING:
    from typing import Any

_KIND = 3  # YNP_PROBES


def start(settings: dict[str, Any]) -> None:
    epoch = native.probe_epoch()
    wanted: dict[str, list[tuple[str, rules.Rule]]] = {}
    for number, probe in enumerate(settings["names"]):
        for watch in _watches(probe):
            rule = watch.rule(epoch, number, probe)
            wanted.setdefault(watch.module, []).append((watch.name, rule))

    def install(module: str) -> None:
        for name, rule in wanted[module]:
            patches.apply(sys.modules.get(module), name, rule)

    native.switch(_KIND, True)
    patches.begin(epoch)
    # First, so that no module slips in between.
    imports = rules.Watch("", "", role=rules.IMPORT, helper=dict.fromkeys(wanted, install))
    importlib = sys.modules.get("_frozen_importlib")
    patches.apply(importlib, "_find_and_load_unlocked", imports.rule(epoch, 0, ""))
    for module in wanted:
        install(module)


def stop() -> None:
    native.switch(_KIND, False)
    patches.undo()
    native.probe_epoch()


def _watches(probe: str) -> list[rules.Watch]:
    try:
        module = __import__(f"{__name__}.{probe}", None, None, ["WATCHES"], 0)
        return list(module.WATCHES)
    except (KeyError, AttributeError):
        raise Refusal(f"There is no probe {probe!r}.", "`ynpd --help` lists them.") from None
