"""What triggers can learn about a target."""

import psutil
import pytest

from tests.waiting import until
from tests.ynpd.server.harness import tell
from ynp_attach.errors import NoSuchProcess
from ynp_attach.target import Target
from ynpd.sessions.triggers.lookout import SamplingLookout
from ynpd.sessions.triggers.memory_limit import memory_limit_bytes
from ynpd.sessions.triggers.senses import Senses

HOST = psutil.virtual_memory().total


def lookout(open_target, names):
    return SamplingLookout(open_target, names, share_cpu=True)


@pytest.mark.parametrize(
    ("membership", "limit"),
    [
        ("0::/slice/tight", 1000),
        ("0::/slice/free:of:limits", 5000),
        ("0::/other", HOST),
        ("0::/../slice/tight", HOST),
        ("3:cpu:/slice\n2:blkio,memory:/old\n0::/", 7000),
        ("2:memory:/", HOST),
        ("", HOST),
    ],
)
def test_the_limit_is_the_lowest_that_binds(tmp_path, membership, limit):
    files = {
        "slice/memory.max": 5000,
        "slice/tight/memory.max": 1000,
        "slice/free:of:limits/memory.max": "max",
        "memory/memory.limit_in_bytes": 9223372036854771712,
        "memory/old/memory.limit_in_bytes": 7000,
    }
    for name, value in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert memory_limit_bytes(f"{membership}\n".encode(), tmp_path) == limit


def test_a_later_process_with_the_pid_is_not_read(launch):
    pid = launch("obedient.py").pid
    with Target.open(pid) as target:
        senses = Senses(pid, target.info.birth - 1, lookout)
    senses.watch_for(frozenset(["<module>"]))
    for read in senses.cpu_cores, senses.rss_bytes, senses.functions_seen:
        with pytest.raises(NoSuchProcess):
            read()
    senses.close()


def test_a_name_matches_whole_parts_from_the_end(launch):
    target = launch("obedient.py")
    code = "class Cart:\n def checkout(self): print(flush=True); input()\nCart().checkout()"
    tell(target, f"exec({code!r}, {{'__name__': 'shop.cart', '__file__': '<string>'}})")
    there = {"checkout", "Cart.checkout", "shop.cart.Cart.checkout", "__main__.<module>"}
    absent = {"out", "Cart", "art.checkout", "Checkout", "shop.Cart.checkout"}
    watch = lookout(lambda: Target.open(target.pid), there | absent)
    seen = until(watch.seen)
    watch.close()
    assert seen == there
