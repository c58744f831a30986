"""What leads a reader from one result to the code at fault."""

import json

import pytest

from tests.ynpd.agent_batches import shop
from tests.ynpd.recordings import Run, profile_of
from ynp.v1.common_pb2 import RECORDING_RECORDER, RECORDING_SAMPLING
from ynp.v1.view_pb2 import Coverage, GetGridResponse, GridRow, Selector
from ynpd.analysis.callers import callers
from ynpd.analysis.lines import lines
from ynpd.analysis.select import select
from ynpd.cli import leads
from ynpd.cli.views.coverage import data_lines
from ynpd.profile.errors import BadRequest
from ynpd.profile.snapshot import write_snapshot


def test_a_subject_selects_its_events(ynp, tmp_path):
    with (tmp_path / "shop.ynp").open("wb") as file:
        write_snapshot(shop().profile(), file)
    reply = json.loads(ynp("report", "shop.ynp", "--subject", "ect\n 1", "--stacks", "--json"))
    assert [(row["subject"], row["frames"][0]["function"]) for row in reply["rows"]] == [
        ("SELECT 1", "ask")
    ] * 2
    assert [(table["probe"], int(table["count"])) for table in reply["tables"]] == [("sql", 2)]
    assert "No events are selected." in ynp("report", "shop.ynp", "--subject", "delete")


@pytest.mark.parametrize("view", [callers, lines])
@pytest.mark.parametrize(
    ("name", "remedy"),
    [("execute", "'Cursor.execute'?"), ("serch", "'search'?"), ("other", "a glob")],
)
def test_a_function_that_is_not_there_gets_the_nearest_suggested(view, name, remedy):
    selection = select(profile_of([Run(("search", "Cursor.execute"))]), Selector())
    with pytest.raises(BadRequest) as refusal:
        view(selection, name)
    assert remedy in refusal.value.remedy


@pytest.mark.parametrize(
    ("name", "file", "lead"),
    [
        ("execute", "/srv/env/lib/python3.11/site-packages/django/db/utils.py", "--exclude"),
        ("<no Python frame>", "", "--view threads"),
        ("search", "/srv/blog.py", None),
    ],
)
def test_hot_spots_that_the_reader_did_not_write_have_a_lead(name, file, lead):
    row = GridRow(name=name, file=file, self_ns=6)
    found = list(leads.hot_spots(GetGridResponse(rows=[row], coverage=Coverage(total_ns=10))))
    assert [lead in line for line in found] == ([True] if lead else [])


def test_the_rate_of_two_recordings_says_whose_it_is():
    coverage = Coverage(data=RECORDING_RECORDER, health={"ticks": 10})
    assert not any("the recorder's" in line for line in data_lines(coverage))
    coverage.other_data.append(RECORDING_SAMPLING)
    assert any("the recorder's" in line for line in data_lines(coverage))
