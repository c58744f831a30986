"""Fuzzes the snapshot reader. What it accepts, every view and export must take."""

from contextlib import suppress
from pathlib import Path

from google.protobuf.json_format import MessageToJson

from tests.fuzz import damage
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.allocations import allocations
from ynpd.analysis.callers import callers
from ynpd.analysis.episodes import episodes
from ynpd.analysis.exceptions import exceptions
from ynpd.analysis.excerpt import excerpt
from ynpd.analysis.grid import grid
from ynpd.analysis.lines import lines
from ynpd.analysis.probes import probes
from ynpd.analysis.select import select
from ynpd.analysis.telemetry import telemetry
from ynpd.analysis.threads import threads
from ynpd.analysis.timeline import timeline
from ynpd.analysis.tree import tree
from ynpd.export.registry import FORMATS, export
from ynpd.profile.agent_runs import AGENT_RUNS
from ynpd.profile.errors import BadRequest, BadSnapshot
from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES
from ynpd.profile.snapshot import read_snapshot

_SAMPLES = Path(__file__).parents[1] / "ynpd" / "profile"


def show(profile, data):
    selector = Selector(data=data)
    selection = select(profile, selector)
    views = [tree, grid, lines, lambda chosen: callers(chosen, "")]
    if data == PROBES:
        views = [probes]
    elif data == ALLOC:
        views.append(lambda chosen: allocations(profile, chosen))
    elif data == EXCEPTIONS:
        views.append(exceptions)
    elif data not in AGENT_RUNS:
        views += [lambda chosen: timeline(profile, chosen, 9), lambda c: threads(profile, c)]
    for view in views:
        with suppress(BadRequest):
            MessageToJson(view(selection))
    for name in (*FORMATS, "ynp"):
        with suppress(BadRequest):
            next(export(selection, name, lambda: excerpt(profile, selector, None)), None)


def files(folder):
    samples = [path.read_bytes() for path in sorted(_SAMPLES.glob("*.ynp"))]
    path = folder / "damaged.ynp"

    def case(rng):
        path.write_bytes(damage.archive(rng, rng.choice(samples)))
        try:
            profile = read_snapshot(path)
        except BadSnapshot:
            return "refused"
        for data in profile.data_sets:
            with suppress(BadRequest):
                show(profile, data)
        with suppress(BadRequest):
            MessageToJson(telemetry(profile, Selector(), None))
        with suppress(BadRequest):
            list(map(MessageToJson, episodes(profile, Selector(), None, 0)[1]))
        return "accepted"

    yield case
