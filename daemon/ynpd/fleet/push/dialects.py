"""What differs between Pyroscope and an OTLP collector: requests, labels and replies."""

import gzip
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Protocol
from urllib.parse import urlencode

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import (
    ExportProfilesServiceResponse,
)

from ynpd.export import otlp, pprof
from ynpd.profile.selection import Selection

VERSION = version("ynpd")

_MAX_LABEL_LENGTH = 255


@dataclass(frozen=True, slots=True)
class Labels:
    app_name: str
    host: str
    unit: str  # empty if there is none
    more: Mapping[str, str]


class Dialect(Protocol):
    name: str
    path: str
    headers: Mapping[str, str]
    doubtful: tuple[int, ...]  # statuses that may or may not be the push's own fault

    def encode(self, selection: Selection, labels: Labels) -> bytes:
        """The profile, which is then compressed with `packed`."""

    def query(self, selection: Selection, labels: Labels, part: int) -> str: ...

    def objection(self, reply: bytes) -> str:
        """Why the server dropped the profile though its status was 200, if it did."""


def packed(profile: bytes) -> bytes:
    return gzip.compress(profile, compresslevel=6, mtime=0)


class Pyroscope:
    name = "pyroscope"
    path = "/ingest"
    headers: Mapping[str, str] = {"Content-Type": "application/octet-stream"}
    doubtful: tuple[int, ...] = (408, 500)

    def encode(self, selection: Selection, labels: Labels) -> bytes:
        return b"".join(pprof.uncompressed(selection))

    def query(self, selection: Selection, labels: Labels, part: int) -> str:
        service = re.sub(r"[^\w./-]", "_", labels.app_name, flags=re.ASCII) or "_"
        tags = {
            "host": labels.host,
            "unit": labels.unit,
            "app_name": labels.app_name if service != labels.app_name else "",
            # The parts have one time, and a series of their own keeps them from passing for copies.
            "part": str(part) if part > 1 else "",
            **labels.more,
        }
        # The syntax has no way to quote.
        listed = ",".join(
            f"{name}={re.sub('[,{}]', '_', value[:_MAX_LABEL_LENGTH])}"
            for name, value in tags.items()
            if value
        )
        coverage = selection.coverage
        return urlencode(
            {
                "name": f"{service[:_MAX_LABEL_LENGTH]}{{{listed}}}",
                "from": coverage.start_time.seconds,
                "until": coverage.end_time.seconds + 1,
                "format": "pprof",
                "spyName": "ynpd",
            }
        )

    def objection(self, reply: bytes) -> str:
        return ""


class Otlp:
    name = "otlp"
    path = "/v1development/profiles"
    headers: Mapping[str, str] = {
        "Content-Type": "application/x-protobuf",
        "Content-Encoding": "gzip",
        "OTLP-Profiles-Development-Version": "1",
    }
    doubtful: tuple[int, ...] = ()

    def encode(self, selection: Selection, labels: Labels) -> bytes:
        attributes = {
            "service.name": labels.app_name,
            "host.name": labels.host,
            "systemd.unit": labels.unit,
            **labels.more,
        }
        return otlp.request(selection, {k: v for k, v in attributes.items() if v}, VERSION)

    def query(self, selection: Selection, labels: Labels, part: int) -> str:
        return ""

    def objection(self, reply: bytes) -> str:
        try:
            outcome = ExportProfilesServiceResponse.FromString(reply).partial_success
        except DecodeError:
            return "the reply is not OTLP"
        return (outcome.error_message or "no reason given") if outcome.rejected_profiles else ""
