"""Rows that are parsed from columns equal rows that are assigned."""

import numpy as np
import pytest

from ynp.v1.view_pb2 import GetTreeResponse, TreeRow
from ynpd.analysis.wire import extend_rows


@pytest.mark.parametrize("size", [0, 1, 10_000])
def test_rows_equal_assigned_ones(size):
    rng = np.random.default_rng(6)
    names = {0: "", 3: "é" * 100, 7: "f"}
    chosen = rng.choice(list(names), size).astype(np.int32)
    columns = {
        "parent": rng.integers(-(2**31), 2**31, size, np.int32) >> rng.integers(0, 32, size),
        "total_ns": rng.integers(0, 2**63, size) >> rng.integers(0, 64, size),
        "self_ns": np.zeros(size, np.int64),
        "calls": rng.integers(0, 2, size),
    }
    found, expected = GetTreeResponse(total_rows=5), GetTreeResponse(total_rows=5)
    extend_rows(found, {key: TreeRow(name=name) for key, name in names.items()}, chosen, columns)
    for index, key in enumerate(chosen.tolist()):
        expected.rows.add(name=names[key], **{name: int(c[index]) for name, c in columns.items()})
    assert found.SerializeToString() == expected.SerializeToString()
