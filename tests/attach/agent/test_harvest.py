"""Whatever a target writes to the shared memory, reading it stays safe and bounded."""

import fcntl
import os
import random

import numpy as np
import pytest

from ynp_attach.agent import harvest
from ynp_attach.agent.link import Link
from ynp_attach.agent.records import Kind
from ynp_attach.agent.region import constants
from ynp_attach.errors import AttachError
from ynp_attach.target import Target


@pytest.fixture
def target(launch):
    with Target.open(launch("obedient.py").pid) as opened:
        yield opened


@pytest.fixture
def memfd():
    fd = os.memfd_create("test", os.MFD_ALLOW_SEALING)
    yield fd
    os.close(fd)


@pytest.fixture
def link(target, memfd):
    """A link with no agent at its other end: the test writes what an agent would."""
    link = Link(target, memfd)
    yield link
    link.close()


def blocks_of(link):
    return np.frombuffer(link._region.part("blocks"), harvest._BLOCK)


@pytest.mark.parametrize("seed", range(3))
def test_garbage_gives_batches_whose_numbers_all_exist(link, seed):
    rng, region, blocks = random.Random(seed), link._region, blocks_of(link)
    functions = stacks = rows = 0
    threads = set()
    for _ in range(30):
        for part in "names", "events", "thread_names", "blocks":
            for _ in range(20):
                at = rng.randrange(1 << 15)
                region.part(part)[at : at + 64] = rng.randbytes(64)
        for field in "state", "kind", "ordinal", "count", "tree":
            blocks[field][rng.randrange(8)] = rng.choice([0, 1, 1, 2, 84, 2**32 - 1])
        blocks[rng.randrange(8)] = 1, 0, 0, 84, rng.getrandbits(3), 0, -1, b"", blocks["nodes"][0]
        region.header.blocks_used = rng.choice([0, 8, 8, 8, 2**32 - 1])
        for field in "names_written", "events_written", "thread_names_written":
            setattr(region.header, field, rng.getrandbits(rng.choice([4, 15, 64])))
        batch = link.drain()
        functions += len(batch.functions)
        threads |= set(batch.threads)
        for parent, function, _ in batch.stacks:
            assert parent < stacks and 0 <= function < functions
            stacks += 1
        for changed in batch.rows.values():
            assert changed.stack.max() < stacks and set(changed.thread.tolist()) <= threads
            rows += len(changed.stack)
        assert all(number < functions for number in batch.dropped)
    assert rows and functions <= harvest.MAX_NAMES


def test_a_finished_block_is_read_once_and_freed(link):
    blocks = blocks_of(link)
    link._region.header.blocks_used = 1
    for serial in range(1, 50):
        blocks["nodes"]["parent"][0, 0], blocks["nodes"]["amounts"][0, 0, 0] = -1, 7
        blocks["tree"][0], blocks["count"][0], blocks["state"][0] = serial, 1, constants.YNP_IN_USE
        assert link.drain().rows[Kind.TRACING].amounts.tolist() == [[7, 0, 0]]
        blocks["state"][0] = constants.YNP_FINISHED
        assert not link.drain().rows
        assert blocks["state"][0] == constants.YNP_FREE
    assert not link._trees._trees


def test_the_memory_cannot_be_truncated(link, memfd):
    with pytest.raises(PermissionError):
        os.ftruncate(memfd, 0)
    assert not link.drain().rows


def test_the_mailbox_is_backed_before_we_write_to_it(link, memfd):
    assert os.fstat(memfd).st_blocks * 512 > constants.YNP_MAILBOX_BYTES


def test_memory_that_the_target_has_sealed_small_is_refused(target, memfd):
    fcntl.fcntl(memfd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW)
    with pytest.raises(AttachError, match="Cannot share memory"):
        Link(target, memfd)
