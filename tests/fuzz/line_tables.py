"""Fuzzes the decoders of line tables."""

from tests.fuzz import damage
from ynp_attach.cpython.layout import LineFormat
from ynp_attach.cpython.lines import LineTable


def tables(_):
    def case(rng):
        table = rng.randbytes(rng.randrange(100)) + rng.randbytes(1) * rng.choice([0, 9, 300])
        format = rng.choice(list(LineFormat))
        lines = LineTable(format, table, damage.number(rng, 1, 4) - rng.choice([0, 2**31]))
        offsets = (-1, 2**31 - 1, *rng.sample(range(2000), 20))
        assert all(0 <= lines.line(offset) < 2**31 for offset in offsets)
        return format.name.lower()

    yield case
