"""The frozen and stalls views fold libraries' frames, say so, and can show them all."""

import json

import pytest

from tests.ynpd.analysis.flights import at, flight, recorded
from tests.ynpd.recordings import Run
from ynp.v1.common_pb2 import FRAME_KIND_PYTHON
from ynp.v1.episode_pb2 import EPISODE_KIND_FROZEN, EPISODE_KIND_STALL, Episode
from ynp.v1.process_pb2 import StackFrame
from ynpd.cli.folding import folded_lines, folds
from ynpd.profile.snapshot import write_snapshot

REQUEST = "db.recv db.read db.send db.run db.cursor db.query app.view web.call wsgi.serve wsgi.main"


def stack(text):
    """Innermost first. Only `app` is the user's."""
    names = (word.split(".") for word in text.split())
    return [
        StackFrame(
            function=name,
            module=module,
            file=f"/srv/{'' if module == 'app' else 'site-packages/'}{module}.py",
            kind=FRAME_KIND_PYTHON,
        )
        for module, name in names
    ]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (
            REQUEST,
            "recv read send [2 library frames: db] query view [3 library frames: web, wsgi]",
        ),
        ("app.a app.b app.c web.x app.d", "a b c x d"),
        ("db.a db.b db.c db.d db.e db.f app.launcher", "a b c d e f launcher"),
        ("", "(in no Python code)"),
    ],
)
def test_what_is_folded(frames, expected, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    lines = (line.strip().partition(" (/")[0] for line in folded_lines(stack(frames)))
    assert " ".join(lines) == expected
    assert folds(stack(frames)) == ("[" in expected)


@pytest.fixture(params=[("frozen", EPISODE_KIND_FROZEN), ("stalls", EPISODE_KIND_STALL)])
def report(request, ynp, tmp_path):
    view, kind = request.param
    episode = Episode(kind=kind, pid=7, tid=1, start=at(100)["time"], frames=stack(REQUEST))
    with (tmp_path / "a.ynp").open("wb") as file:
        write_snapshot(flight(recorded([Run(("a",), count=5)]), episodes=(episode,)), file)
    return lambda *flags: ynp("report", "a.ynp", "--view", view, *flags)


def test_the_text_says_what_it_leaves_out(report):
    folded, whole, filtered = report(), report("--no-filters"), report("--exclude", "db")
    assert "[3 library frames: web, wsgi]" in folded and "--no-filters" in folded
    assert whole.count(" (/srv/") == len(REQUEST.split()) and "--no-filters" not in whole
    assert "query* (" in filtered and "recv" not in filtered and "serve (" in filtered
    assert "--no-filters" in filtered


def test_json_is_filtered_only_by_rules_on_the_command_line(report, ynp):
    def frames(*flags):
        return json.loads(report("--json", *flags))["rows"][0]["frames"]

    ynp("filters", "on", "@site-packages")
    assert "query* (" in report()
    assert len(frames()) == len(REQUEST.split()) and not ynp.err
    assert [each["function"] for each in frames("--include", "app")] == ["query", "view", "main"]
