"""All that is kept of a session for the next daemon, apart from what it recorded."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from google.protobuf import json_format

from ynp.v1 import common_pb2
from ynpd.sessions.agent.kinds import NAMES, Recording
from ynpd.sessions.agent.wishes import Wish
from ynpd.sessions.sampling_plan import SamplingPlan, SamplingState
from ynpd.sessions.settings import SessionSettings, known_fields

DAEMON_STOPPED = "the daemon stopped"


@dataclass(frozen=True, slots=True)
class Ending:
    time_ns: int
    reason: str
    target_exited: bool = False


@dataclass(frozen=True, slots=True)
class Origin:
    """Which process a session is on, and why. Only `parent_id` can change, and only once."""

    boot: str
    pid: int
    birth: int
    shared: bool = False
    while_watched: bool = False
    parent_id: str = ""
    rule: str = ""
    id: str = field(default_factory=lambda: f"s{secrets.token_hex(4)}")
    start_ns: int = field(default_factory=time.time_ns)
    patience: float = 0.0  # the seconds that `while_watched` allows, or 0 for the default

    @property
    def process(self) -> tuple[str, int, int]:
        return self.boot, self.pid, self.birth


@dataclass(frozen=True, slots=True)
class SessionRecord:
    origin: Origin
    process: common_pb2.Process
    settings: SessionSettings
    sampling: SamplingState = field(default_factory=SamplingState)
    ending: Ending | None = None
    saved: tuple[int, ...] = ()  # the extent of the data when a snapshot last held all of it
    telemetry: bool = True  # whether it runs, and with it the recorder
    wishes: Mapping[Recording, Wish] = field(default_factory=dict)  # for the agent
    failures: Mapping[Recording, str] = field(default_factory=dict)  # why the agent's stopped

    def to_json(self) -> dict[str, Any]:
        return {
            "origin": asdict(self.origin),
            "process": json_format.MessageToDict(self.process, preserving_proto_field_name=True),
            "settings": self.settings.to_json(),
            "sampling": asdict(self.sampling),
            "ending": self.ending and asdict(self.ending),
            "saved": self.saved,
            "telemetry": self.telemetry,
            "agent": {NAMES[each]: wish.to_json() for each, wish in self.wishes.items()},
            "agent_failures": {NAMES[each]: text for each, text in self.failures.items()},
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Fields that a later release has added are skipped."""
        sampling = stored["sampling"]
        plans = {name: _build(SamplingPlan, sampling[name]) for name in ("plan", "chosen")}
        process, agent = common_pb2.Process(), stored.get("agent", {})
        failures = stored.get("agent_failures", {})
        return cls(
            origin=_build(Origin, stored["origin"]),
            process=json_format.ParseDict(stored["process"], process, ignore_unknown_fields=True),
            settings=SessionSettings.from_json(stored["settings"]),
            sampling=_build(SamplingState, sampling | plans),
            ending=stored["ending"] and _build(Ending, stored["ending"]),
            saved=tuple(stored["saved"]),
            telemetry=stored.get("telemetry", True),
            wishes={each: Wish.from_json(agent[n]) for each, n in NAMES.items() if n in agent},
            failures={each: failures[n] for each, n in NAMES.items() if n in failures},
        )


def _build(kind: Any, stored: Mapping[str, Any]) -> Any:
    return kind(**known_fields(kind, stored))
