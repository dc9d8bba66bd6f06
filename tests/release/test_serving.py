"""A server on the release's home knows its tokens, and serves the turns that the release served."""

import pytest

from tests.release.home import ask, bearer, served, stored_lines

TURNS = stored_lines("turns.jsonl.gz")


def replay(server, turn):
    # On a busy machine a decision can miss its deadline, and the call is then forwarded.
    for _ in range(3):
        response = ask(server, turn["agent"], turn["request"])
        if served(response) or not turn["served"]:
            break
    return response


@pytest.mark.parametrize("agent", sorted({turn["agent"] for turn in TURNS}))
def test_each_turn_is_served_or_forwarded_as_it_was(server, agent):
    changed = []
    for line, turn in enumerate(TURNS, 1):
        if turn["agent"] == agent and (now := served(response := replay(server, turn))) != turn["served"]:
            changed.append(
                f"Line {line} of turns.jsonl.gz, after {turn['request']['messages'][-1]}\n"
                f"  was {turn['served']}\n  is  {now or response.headers['X-Wellworn']}"
            )
    assert not changed, "\n".join(changed)


@pytest.mark.parametrize(
    ("token", "workspace", "role"),
    [("ana", "default", "admin"), ("helpdesk", "default", "agent"), ("tenant", "other", "agent")],
)
def test_a_token_keeps_its_workspace_and_role(server, token, workspace, role):
    status = server.get("/wellworn/status", headers=bearer(token)).json()
    assert (status["workspace"], status["role"]) == (workspace, role)


def test_a_revoked_token_or_none_is_refused(server):
    assert server.get("/wellworn/status", headers=bearer("former")).status_code == 401
    assert server.get("/wellworn/status").status_code == 401
