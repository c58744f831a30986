"""The token files."""

import stat

import pytest

from ynpd.server.roles import Role
from ynpd.server.tokens import Tokens
from ynpd.sessions.errors import Refusal

MINE = "a-token-of-my-own-choice"


def test_they_are_made_private_and_kept(tmp_path):
    Tokens.kept_in(tmp_path)
    made = {path.name: path.read_text().strip() for path in tmp_path.iterdir()}
    assert set(made) == {"operator.token", "viewer.token"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}
    assert Tokens.kept_in(tmp_path).bearer(f"Bearer {made['viewer.token']}").role is Role.VIEWER

    (tmp_path / "viewer.token").unlink()
    tokens = Tokens.kept_in(tmp_path)
    assert tokens.bearer(f"Bearer {made['operator.token']}").role is Role.OPERATOR
    with pytest.raises(Refusal, match="does not know this token"):
        tokens.bearer(f"Bearer {made['viewer.token']}")


def test_an_edited_file_works_and_becomes_private(tmp_path):
    path = tmp_path / "operator.token"
    path.write_bytes(f"\ufeff\r\n {MINE} \r\n\r\n".encode())
    path.chmod(0o644)
    assert Tokens.kept_in(tmp_path).bearer(f"Bearer {MINE}").role is Role.OPERATOR
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("content", ["", "\n", "short", f"{MINE}\n{MINE}", f"{MINE}é"])
def test_a_bad_file_is_named_but_not_quoted(tmp_path, content):
    (tmp_path / "viewer.token").write_text(content)
    with pytest.raises(Refusal, match=r"viewer\.token must hold one word") as caught:
        Tokens.kept_in(tmp_path)
    assert MINE not in str(caught.value)
    assert (tmp_path / "viewer.token").read_text() == content


def test_the_viewer_may_not_have_the_operators_token(tmp_path):
    for name in "operator.token", "viewer.token":
        (tmp_path / name).write_text(MINE)
    with pytest.raises(Refusal, match="holds the operator's token"):
        Tokens.kept_in(tmp_path)
