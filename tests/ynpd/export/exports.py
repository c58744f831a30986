"""Profiles to export, and the files that the formats make of them."""

from tests.ynpd.recordings import MS, Run, profile_of
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_GIL, CLOCK_WALL
from ynp.v1.view_pb2 import Selector
from ynp_attach.records import ThreadState
from ynpd.analysis.excerpt import excerpt
from ynpd.analysis.select import select
from ynpd.export import registry

CLOCKS = [CLOCK_WALL, CLOCK_CPU, CLOCK_GIL]
SHOP = profile_of(
    [
        Run(("<module>", "Shop.<locals>.café", "счёт", "счёт"), count=3, cpu_ns=28 * MS),
        Run(("<module>", "𠀀"), first=3, count=2, cpu_ns=17 * MS + 1),
        Run(("<module>", "𠀀", "late"), first=4, count=0, cpu_ns=5),
        Run(("run", "wait"), count=5, tid=2, state=ThreadState.LOCK, gil=False),
    ]
)
DEEP = profile_of([Run(("main", *["again"] * 10_000))])


def exported(profile, name, **selector):
    return b"".join(pieces_of(profile, name, **selector))


def pieces_of(profile, name, **selector):
    asked = Selector(**selector)
    return registry.export(select(profile, asked), name, lambda: excerpt(profile, asked, None))
