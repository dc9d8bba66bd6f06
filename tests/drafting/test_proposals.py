from dataclasses import replace

import pytest

from tests.mcp_server.clients import connected, served
from tests.support.boats import LAX, STRICT, hire_id
from wellworn.access.tokens import AccessTokens
from wellworn.mcp.toolset import McpCaller


@pytest.fixture
def propose(library, cli, tmp_path):
    def run(text):
        (tmp_path / "draft.yaml").write_text(text)
        return cli("routines", "draft", "cancel_hire", "--file", tmp_path / "draft.yaml", "--json").json()

    return run


def test_a_later_proof_leaves_out_the_same_users_and_makes_no_draft_live(propose, library, cli):
    first = propose(STRICT)["proof"]
    cli("prove", "--allow-writes")
    entry = library.get("cancel_hire")
    assert (entry.state, entry.proof.passed) == ("proposed", True)
    assert (entry.proof.groups, entry.proof.served) == (first["groups"], first["served"])


def test_a_draft_takes_over_from_a_live_routine_only_by_a_persons_word(propose, library, cli, tmp_path):
    library.add(LAX.replace(", guarded: true", ""), "mine.yaml")
    library.promote("cancel_hire")
    assert (propose(STRICT)["version"], library.get("cancel_hire").state) == (2, "live")
    late = f'{{"hire_id": "{hire_id(90)}", "booked_at": "2031-05-01T09:00:00", "insured": false}}'
    script = tmp_path / "script.txt"
    script.write_text(f"Please cancel my hire.\ncall get_hire: {{}}\nresult get_hire: {late}\n")
    tries = [cli("routines", "try", "cancel_hire", "--version", one, "--file", script).out for one in (1, 2)]
    assert ["Shall I cancel" in one for one in tries] == [True, False]
    cli("routines", "promote", "cancel_hire", "--version", 2)
    entry = library.get("cancel_hire")
    assert (entry.version, entry.state, entry.proof.passed) == (2, "live", True)


def test_a_value_that_only_a_rule_reads_is_taken_from_the_recorded_customer(propose):
    asked = "  - collect: {var: named, pattern: 'H-\\d+', question: 'Which hire?'}\n"
    rule = "  - verify: ${named == inputs.hire.hire_id}\n"
    proof = propose(STRICT.replace("steps:\n", f"steps:\n{asked}{rule}"))["proof"]
    assert (proof["passed"], proof["groups"]) == (True, 12)


def test_a_coding_agent_drafts_over_mcp_and_learns_nothing_of_the_proofs_users(library, store):
    def read(action, **arguments):
        page = agent.routine_draft(action, **arguments)
        more = read(action, **arguments | {"cursor": page["next_cursor"]}) if "next_cursor" in page else ""
        return page["text"] + more

    lax = LAX.replace(", guarded: true", "")
    with connected(McpCaller(store)) as agent:
        assert "time_between" in read("reference")
        assert "within 24 hours of booking" in read("evidence", job="cancel_hire")
        assert "draft.yaml:" in agent.refused("routine_draft", "check", job="cancel_hire", yaml="steps: 3")["error"]
        assert "never made" in read("check", job="cancel_hire", yaml=lax)
        untyped = read("check", job="cancel_hire", yaml=lax.replace("type: object, ", ""))
        assert 'input "hire"' in untyped
        failed = agent.routine_draft("propose", job="cancel_hire", yaml=lax)
        passed = agent.routine_draft("propose", job="cancel_hire", yaml=STRICT)
    assert (failed["proof"]["disagreed"], "H-" in str(failed)) == (6, False)
    assert (passed["state"], passed["proof"]["passed"]) == ("proposed", True)
    assert "judged earlier drafts (1)" in passed["proof"]["reason"]


def test_only_a_reviewer_of_all_users_gets_the_evidence(library, store):
    def refused(*server):
        with connected(*server) as agent:
            return agent.call("routine_draft", "evidence", job="cancel_hire").is_error

    caller = McpCaller(store)
    keys = {role: AccessTokens(store).create(role, role, by="test")[1] for role in ("agent", "reviewer")}
    with served(caller) as url:
        by_role = {role: refused(url, {"Authorization": f"Bearer {key}"}) for role, key in keys.items()}
    assert (by_role, refused(replace(caller, user="7"))) == ({"agent": True, "reviewer": False}, True)
