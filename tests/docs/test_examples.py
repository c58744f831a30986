"""Runs the commands and scripts that the manual shows."""

import re
import shlex
import tempfile
from pathlib import Path

import pytest

import ynp
from tests.docs import output
from tests.docs.manual import CODE, DATA, PAGES, ROOT, blocks, read
from tests.docs.reader import Mismatch, Reader, run_ynp
from tests.docs.unrun import UNRUN, is_unrun
from tests.ynpd.server.conftest import running
from ynpd.server.options.parsing import parse_daemon_options

# Samples are a matter of chance. A page whose recordings missed something gets longer ones.
PACES = (0.4, 2, 6)
_RECORD = "ynp record 1234 -d 30s -o "
# What a page takes for granted.
GIVEN = {
    "docs/reference/fleet.md": [_RECORD + "shop.ynp"],
    "docs/reference/page.md": [_RECORD + "before.ynp", "cat before.ynp > after.ynp"],
    "docs/reference/snapshot-format.md": [_RECORD + "slow.ynp"],
}


def runnable(page):
    return [block for block in blocks(page) if not is_unrun(page, block)]


@pytest.fixture(scope="module")
def address():
    brisk = "frozen_after=200ms", "telemetry_period=100ms"
    with tempfile.TemporaryDirectory() as state, running(Path(state), *brisk) as daemon:
        yield f"unix:{daemon.socket}"


def follow(page, address, pace):
    code = "".join(block.text for block in runnable(page))
    # tmp_path may be too long to hold a socket.
    with (
        tempfile.TemporaryDirectory() as home,
        ynp.connect(address) as client,
        Reader(Path(home), address, pace) as reader,
    ):
        reader.callback(lambda: [each.detach(discard=True) for each in client.sessions()])
        reader.start_shop()
        if re.search(r"ynp .* unit:shop", code):
            reader.record_as_the_service()
        for line in GIVEN.get(page, ()):
            reader.type(line)
        for block in runnable(page):
            reader.follow(block)


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(block.language in CODE for block in runnable(page))]
)
def test_a_reader_can_follow_the_page(page, address):
    for pace in PACES:
        try:
            return follow(page, address, pace)
        except Mismatch as mismatch:
            print(f"With recordings of {pace} s: {mismatch}")
    pytest.fail(f"{page} is not true. The captured output says why.")


@pytest.mark.parametrize("page", PAGES)
def test_each_block_is_code_or_data_and_options_are_valid(page, tmp_path):
    assert read(page).count("```") == 2 * len(blocks(page))
    for block in blocks(page):
        assert block.language in CODE + DATA, block.text
        if block.language == "ini":
            (tmp_path / "options").write_text(block.text)
            parse_daemon_options([f"@{tmp_path}/options"])


@pytest.mark.parametrize(("page", "start"), UNRUN)
def test_a_block_that_is_not_run_has_real_flags_targets_and_cover(page, start):
    [block] = [each for each in blocks(page) if each.text.startswith(start)]
    if block.language == "python":
        compile(block.text, page, "exec")
    for command in block.commands:
        words = shlex.split(command.line, comments=True)
        if "ynp" in words:
            status, said = run_ynp([*words[words.index("ynp") + 1 :], "--help"])
            assert status == 0, said
        if "make" in words:
            assert f"\n{words[words.index('make') + 1]}:" in read("Makefile")
        parse_daemon_options(word for word in words if word.startswith("auto_attach="))
    for file, test in re.findall(r"(\S+)::(\w+)", UNRUN[page, start]):
        assert f"def {test}(" in (ROOT / file).read_text()


@pytest.mark.parametrize(
    ("line", "shown", "failure"),
    [
        ("ynp sessions --no-such-flag", [], "exited with 2"),
        ("ynp sessions", ["A line of long ago"], "did not print"),
        ("ynp sessions", ["ynp: An error of long ago"], "exited with 0"),
        ("make install", [], "list .* in unrun.py"),
    ],
)
def test_a_page_that_is_wrong_is_noticed(address, tmp_path, line, shown, failure):
    with Reader(tmp_path, address, PACES[0]) as reader:
        reader.start_shop()
        with pytest.raises(AssertionError, match=failure):
            reader.type(line, shown)


def test_output_may_differ_in_numbers_and_folders_but_not_in_words():
    real = "  12.5 ms   3.0  checkout  /tmp/x1/shop.py:31"
    assert not output.missing(["1.20 s 80.1 checkout /srv/shop.py:30", "... checkout ..."], real)
    assert output.missing(["1.20 s 80.1 search /srv/shop.py:30"], real)
    assert output.missing(["1.20 s checkout /srv/shop.py:30"], real)
