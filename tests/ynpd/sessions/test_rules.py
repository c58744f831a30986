"""What each kind of rule matches."""

from dataclasses import replace

import pytest

from ynp_attach.process.info import ProcessInfo
from ynpd.sessions.rules import first_match
from ynpd.sessions.settings import Rule

SHOP = ProcessInfo(
    pid=7,
    command=("/srv/bin/python3", "/srv/shop.py", "--port", "80"),
    user="www",
    uid=33,
    unit="shop@blue.service",
    app_name="shop",
    start_time_ns=0,
    birth=0,
)


@pytest.mark.parametrize(
    ("kind", "matching", "others"),
    [
        ("user", ["www", "33"], ["ww", "w*", "root"]),
        ("unit", ["shop@*.service", "shop@blue", "*"], ["shop", "shop@*.scope"]),
        ("command", ["*shop.py *", "python3 */shop.py*", "/srv/*", "shop"], ["shop.py", "*81"]),
    ],
)
def test_patterns(kind, matching, others):
    for pattern in matching:
        rules = [Rule(kind, other) for other in (*others, pattern)]
        assert first_match(rules, SHOP) == Rule(kind, pattern)


def test_a_process_with_no_unit_or_command():
    bare = replace(SHOP, unit="", command=())
    assert (
        first_match([Rule("unit", "*"), Rule("command", "python*"), Rule("all")], bare).kind
        == "all"
    )
