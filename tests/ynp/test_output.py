"""Files are written whole or not at all."""

import os

import pytest

import ynp
from ynp.output import Output, writing


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), writing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_checking_creates_nothing(tmp_path):
    with Output(tmp_path / "out"):
        assert not list(tmp_path.iterdir())


def test_a_link_and_the_mode_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with writing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_descriptor_keeps_what_was_written_to_it_before(tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"first ")
        with writing(f"/dev/fd/{log.fileno()}") as file:
            file.write(b"second")
    assert (tmp_path / "log").read_bytes() == b"first second"


def test_a_named_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with writing(path) as file:
            file.write(b"data")
        assert reader.read() == b"data"
    assert path.is_fifo()


@pytest.mark.parametrize("name", ["{}", "{}/new/", "{}/no/out", "{}/" + "x" * 300, "/dev/fd/987"])
def test_unwritable_places_are_refused_at_once(tmp_path, name):
    with pytest.raises(ynp.StorageError, match="Cannot write"):
        Output(name.format(tmp_path))


def test_a_full_disk_is_named():
    with pytest.raises(ynp.StorageError, match="No space left"), writing("/dev/full") as file:
        file.write(b"data")
