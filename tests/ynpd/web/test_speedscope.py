"""Speedscope, in the browser that the page's tests share, finds our figures in its format."""

import base64
import re

import pytest

from tests.ynpd.agent_batches import shop
from tests.ynpd.export.exports import SHOP, exported
from tests.ynpd.export.readers import package
from tests.ynpd.recordings import Run, profile_of
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select
from ynpd.profile.model import ALLOC

# Speedscope recurses, and whether 10,000 frames overflow its stack depends on V8's compiler.
DEEP = profile_of([Run(("main", *["again"] * 1000))])


@pytest.fixture
def table_of(unwatched_page, tmp_path):
    app = package("speedscope") / "dist" / "release" / "index.html"

    def read(profile, **selector):
        encoded = base64.b64encode(exported(profile, "speedscope", **selector)).decode()
        (tmp_path / "x.js").write_text(f"speedscope.loadFileFromBase64('x.json', '{encoded}')")
        unwatched_page.goto(f"{app.as_uri()}#localProfilePath={tmp_path / 'x.js'}&view=sandwich")
        unwatched_page.get_by_text("%)").first.wait_for(timeout=60_000)
        return unwatched_page.text_content("body")

    return read


@pytest.mark.parametrize("profile", [SHOP, DEEP], ids=["wall", "deep"])
def test_times(table_of, profile):
    shown = table_of(profile, threads=["t1"])
    for row in grid(select(profile, Selector(threads=["t1"]))).rows:
        if row.self_ns:
            times = (f"{ns / 1e6:.2f}ms \\([^)]*\\)" for ns in (row.total_ns, row.self_ns))
            assert re.search("".join(times) + re.escape(row.name), shown)


def test_bytes(table_of):
    assert re.search(r"878.91 KB \(92%\)churn", table_of(shop().profile(), data=ALLOC))
