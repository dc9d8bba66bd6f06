import pytest

from wellworn.access.tokens import AccessTokens
from wellworn.errors import AccessError
from wellworn.store.tables import tokens


def test_a_token_is_printed_once_and_stored_nowhere(cli, store, home):
    code, out, _ = cli("tokens", "create", "ana", "--role", "reviewer", "--workspace", "north")
    secret = out.strip()
    assert (code, secret.startswith("wwt_"), len(secret)) == (0, True, 52)
    with store.read() as connection:
        assert secret[4:] not in repr(connection.execute(tokens.select()).all())
    assert not [file for file in home.rglob("*") if file.is_file() and secret[4:].encode() in file.read_bytes()]
    (listed,) = cli("tokens", "list", "--json").json()
    assert [listed[key] for key in ("name", "role", "workspace", "state")] == ["ana", "reviewer", "north", "active"]
    assert secret not in str(listed) + cli("tokens", "list").out


def test_the_default_is_an_agents_token_for_the_workspace_of_the_environment(cli, monkeypatch):
    monkeypatch.setenv("WELLWORN_WORKSPACE", "south")
    made = cli("tokens", "create", "desk", "--json").json()
    assert (made["role"], made["workspace"], made["expires"]) == ("agent", "south", None)


def test_a_name_revokes_only_if_it_has_one_meaning(cli):
    first, _ = (cli("tokens", "create", "desk", "--json").json()["id"] for _ in range(2))
    code, _, err = cli("tokens", "revoke", "desk")
    assert (code, first in err) == (1, True)
    assert cli("tokens", "revoke", first, "--json").json()["state"] == "revoked"
    assert cli("tokens", "revoke", "desk").code == 0
    assert cli("tokens", "revoke", "desk").code == 1


def test_one_workspace_cannot_revoke_anothers_token(store):
    token, _ = AccessTokens(store.of("north")).create("desk", "agent")
    with pytest.raises(AccessError, match="no active token"):
        AccessTokens(store).revoke(token.id)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ((" ",), 1, "needs a name"),
        (("a\x1b[2Jb",), 1, "printable"),
        (("a", "--role", "root"), 2, "root"),
        (("a", "--days", "0"), 1, "above 0"),
        (("a", "--days", "nan"), 1, "above 0"),
        (("a", "--workspace", "../up"), 1, "small letters"),
    ],
)
def test_a_bad_token_is_refused_with_its_cause(cli, arguments, code, words):
    outcome = cli("tokens", "create", *arguments)
    assert (outcome.code, words in outcome.err, cli("tokens", "list", "--json").json()) == (code, True, [])


def test_listing_makes_no_home(cli, home):
    assert ("tokens create" in cli("tokens", "list").out, home.exists()) == (True, False)
