"""Which snapshots retention deletes, and which it never does."""

import logging
import os
import shutil
import time

import pytest

from tests.waiting import until
from ynpd.sessions import durable
from ynpd.sessions.retention import Retention


class Shelf:
    def __init__(self, state):
        self.folder, self.ledger = state / "snapshots", state / "ledger"
        self.retention = None

    def start(self, keep_size=None, keep_age=None):
        if self.retention:
            self.retention.close()
        self.retention = Retention(self.folder, keep_size, keep_age)
        self.retention.start(self.ledger)

    def save(self, name, size=100, age=0, begun_ns=None):
        path = durable.create_file(self.folder, name, "", lambda file: file.write(bytes(size)))
        os.utime(path, (time.time() - age,) * 2)
        self.retention.saved(path, begun_ns or time.time_ns())
        return path

    def names(self):
        return "".join(sorted(path.name for path in self.folder.iterdir()))


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    yield shelf
    shelf.retention.close()


def test_the_oldest_go_but_never_the_one_just_saved(shelf, caplog):
    caplog.set_level(logging.INFO)
    shelf.start(keep_size=300)
    for name in "dcba":
        shelf.save(name)
    assert shelf.names() == "abc"
    assert f"deleted the snapshot '{shelf.folder}/d': the snapshots passed keep_size" in caplog.text
    shelf.save("e", size=999)
    shelf.start(keep_size=300)
    assert shelf.names() == "e"


def test_saves_that_overlap_spare_each_other(shelf):
    shelf.start(keep_size=1)
    shelf.save("a")
    begun_ns = time.time_ns()
    shelf.save("b")
    shelf.save("c", begun_ns=begun_ns)
    assert shelf.names() == "bc"


def test_files_that_users_copied_renamed_or_changed_are_theirs(shelf):
    shelf.start(keep_size=400)
    a, b, c, d = map(shelf.save, "abcd")
    shutil.copy2(d, shelf.folder / "x")
    a.rename(shelf.folder / "y")
    shutil.copy2(b, shelf.folder / "copy").replace(b)
    c.write_text("changed")
    shelf.save("e", size=300)
    assert shelf.names() == "bcdexy"
    shelf.start(keep_size=1)
    assert shelf.names() == "bcexy"


def test_another_daemon_in_the_same_folder_keeps_its_own(shelf, tmp_path):
    other = Shelf(tmp_path)
    other.ledger = tmp_path / "other"
    other.start()
    other.save("a")
    shelf.start(keep_size=1)
    shelf.save("b"), shelf.save("c")
    assert shelf.names() == "ac"


def test_age_applies_while_nothing_is_saved_and_to_earlier_runs(shelf):
    shelf.start()
    shelf.save("a", age=7200), shelf.save("b", age=3599.7), shelf.save("c")
    with shelf.ledger.open("a") as ledger:
        ledger.write('["cut sh')
    shelf.start(keep_age=3600)
    until(lambda: shelf.names() == "c")


def test_the_ledger_forgets_what_is_gone(shelf):
    shelf.start()
    for _ in range(150):
        shelf.save("a").rename(shelf.folder / "b")
        shelf.retention.saved(shelf.folder / "b", 0)
    assert len(shelf.ledger.read_text().splitlines()) < 110


def test_taken_names_get_the_next_number(shelf):
    shelf.start()
    assert [shelf.save("a").name for _ in range(12)] == ["a", *(f"a-{n}" for n in range(2, 13))]
