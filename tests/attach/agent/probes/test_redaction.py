"""Secrets are taken out of what probes report."""

import pytest

from ynp_attach.agent.redaction import redact

STATEMENTS = {
    "select a1 from t2 where b = 'it''s secret' and c = -1.5e+7": (
        "select a1 from t2 where b = ? and c = -?"
    ),
    r"select E'a\'secret', x'5ec2e7', 0x5EC, TRUE": "select ?, x?, ?, ?",
    r"select 'a\' secret', 1": "select ?",
    "select $$secret$$, $a$ $$secret $a$, $1, :name, %s": "select ?, ?, $1, :name, %s",
    'select "t"."a" FROM "t" where a = "secret"': 'select "t"."a" FROM "t" where a = ?',
    "select -- it's secret\n a /* secret */ , 'secret'": "select a , ?",
    "select /* a /* b */ secret */ 1": "select",
    "select `it's`, 'secret', [it's], 'secret'": "select `it's`, ?, ?",
}


@pytest.mark.parametrize(("statement", "shown"), STATEMENTS.items())
def test_literals_and_comments_go_wherever_a_statement_is_cut(statement, shown):
    assert redact("sql", statement, "") == (shown, "")
    for size in range(len(statement)):
        assert "sec" not in redact("sql", statement[:size], "")[0]


@pytest.mark.parametrize(
    ("probe", "subject", "shown"),
    [
        ("http", "shop:80 /a?key=secret", "shop:80/a"),
        ("http", "proxy:80 http://me:secret@shop/a#secret", "shop/a"),
        ("http", "me:secret@shop:80 /a;session=secret", "shop:80/a"),
        ("requests", "/a/b?secret", "/a/b"),
        ("subprocesses", " psql --password secret", "psql"),
        ("subprocesses", "KEY=secret psql", "<command>"),
        ("subprocesses", "echo<secret", "<command>"),
    ],
)
def test_addresses_and_commands_lose_their_secrets(probe, subject, shown):
    assert redact(probe, subject, "")[0] == shown
