"""Saving and deleting filter sets leaves the rest of the user's file as it was."""

import pytest

import ynp
from ynp import filter_sets

WRITTEN = """\
# Frameworks
Web = [
    "django",  # the slow one
    "flask",
]

db = ['sqlalchemy']  # ours
all = ["@web", "@stdlib"]
"""


@pytest.fixture
def path(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "ynp").mkdir()
    filter_sets.sets_path().write_text(WRITTEN)
    return filter_sets.sets_path()


@pytest.mark.parametrize("saved", [WRITTEN, "\ufeff" + WRITTEN.replace("\n", "\r\n"), WRITTEN[:-1]])
def test_comments_and_other_sets_stay(path, saved):
    path.write_bytes(saved.encode())
    filter_sets.save("@WEB", ["django", " starlette, anyio ", ""])
    filter_sets.save("a.b", ['x"]\ny = ["z'])
    changed = WRITTEN.replace('"flask",', '"starlette",\n    "anyio",')
    assert path.read_bytes().decode().startswith(changed)
    assert list(filter_sets.read_sets().items())[3:] == [("a.b", ['x"]\ny = ["z'])]


def test_the_first_set_makes_the_file(path):
    path.unlink()
    path.parent.rmdir()
    filter_sets.save("mine", ["a"])
    assert filter_sets.read_sets() == {"mine": ["a"]}


def test_a_deleted_set_is_switched_off(path):
    filter_sets.switch(["db", "web"], on=True)
    filter_sets.delete("DB")
    assert path.read_text() == WRITTEN.replace("db = ['sqlalchemy']  # ours\n", "")
    filter_sets.save("db", ["peewee"])
    assert filter_sets.switched_on() == ["web"]


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: filter_sets.save("stdlib", ["a"]), "built in"),
        (lambda: filter_sets.save("", ["a"]), "no name"),
        (lambda: filter_sets.save("a,b", ["a"]), "no name"),
        (lambda: filter_sets.save("a", ["@nothing"]), "no filter set"),
        (lambda: filter_sets.save("a", ["x" * 2**20]), "larger than"),
        (lambda: filter_sets.save("a", ["x"] * 1001), "more than 1000"),
        (lambda: filter_sets.delete("stdlib"), "built in"),
        (lambda: filter_sets.delete("nothing"), "no filter set"),
        (lambda: filter_sets.delete("web"), "'@all' uses"),
    ],
)
def test_a_refused_change_changes_nothing(path, act, cause):
    with pytest.raises(ynp.InvalidArgument, match=cause):
        act()
    assert path.read_text() == WRITTEN


def test_a_broken_file_is_not_overwritten(path):
    path.write_text("web = [")
    with pytest.raises(ynp.InvalidArgument, match=r"filters\.toml"):
        filter_sets.save("a", ["b"])
    assert path.read_text() == "web = ["
