import json
import re

import pytest

from tests.support.boats import LAX, STRICT
from tests.support.provider import Provider

UNGUARDED = LAX.replace(", guarded: true", "")


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def draft(library, cli, provider):
    """Drafts with a model that gives these answers."""

    def run(*answers, options=()):
        left = iter(answers)
        provider.reply = lambda _: {"role": "assistant", "content": f"Here it is.\n\n```yaml{next(left)}```\nEnjoy!"}
        model = ("--model", "strong", "--base-url", provider.url)
        return cli("routines", "draft", "cancel_hire", "--json", *model, *options)

    return run


def last_words(provider):
    return [json.loads(one.body)["messages"][-1]["content"] for one in provider.received]


def test_a_model_mends_its_draft_from_the_checks_and_the_counter_examples(draft, provider):
    result = draft(LAX.replace("inputs.hire.hire_id}?", "hier.hire_id}?"), UNGUARDED, STRICT, STRICT).json()
    first, after_a_slip, after_no_rule = last_words(provider)[:3]
    assert "within 24 hours of booking" in first
    assert re.search(r'draft.yaml:7: .* nothing sets "hier"', after_a_slip)
    assert "offers a write that the agent never made" in after_no_rule
    assert "time_between" in result["text"]
    proof = result["proof"]
    assert (result["state"], result["origin"]) == ("proposed", "drafted")
    assert (proof["passed"], proof["groups"], proof["disagreed"]) == (True, 12, 0)


def test_no_user_whom_the_model_saw_takes_part_in_the_proof(draft, provider):
    proof = draft(UNGUARDED, UNGUARDED).json()["proof"]
    seen = set(re.findall(r"H-\d+", " ".join(last_words(provider))))
    faulted = {re.search(r"H-\d+", one["routine_did"])[0] for one in proof["disagreements"]}
    assert (proof["passed"], proof["groups"], len(faulted)) == (False, 18, 6)
    assert 0 < len(seen) <= 9
    assert seen.isdisjoint(faulted)
    assert "Users shown to the drafter (9) are left out" in proof["reason"]


def test_answers_that_never_pass_store_nothing(draft, library):
    code, _, err = draft("\nI would rather not.\n", "\nroutine: cancel_hire\n", options=("--rounds", 2))
    assert (code, library.list()) == (1, [])
    assert "steps" in err


def test_a_round_that_fails_does_not_lose_the_draft_before_it(draft, provider):
    def only_once(handler):
        if len(provider.received) == 1:
            return handler.complete()
        return handler.send_error(503)

    provider.script = only_once
    outcome = draft(UNGUARDED)
    assert (outcome.json()["rounds"], "an earlier draft is taken" in outcome.err) == (1, True)


def test_the_helpers_key_goes_only_to_the_helpers_server(draft, cli, provider, home, monkeypatch):
    monkeypatch.setenv("SMALL_KEY", "k-1")
    setting = f'[helper]\nmodel = "small"\nbase_url = "{provider.url}"\napi_key_env = "SMALL_KEY"'
    (home / "wellworn.toml").write_text(setting)
    draft("\nno\n", "\nno\n", options=("--rounds", 1))
    cli("routines", "draft", "cancel_hire", "--model", "strong", "--rounds", 1)
    sent = [(json.loads(one.body)["model"], one.headers["authorization"]) for one in provider.received]
    assert sent == [("strong", None), ("strong", "Bearer k-1")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cancel_hire"], "Name the model that drafts"),
        (["cancel_hier", "--evidence"], 'Did you mean "cancel_hire"?'),
        (["cancel_hire", "--file", "missing.yaml"], "cannot be read"),
        (["cancel_hire", "--evidence", "--model", "strong"], "give one of"),
    ],
)
def test_a_command_that_cannot_work_says_why(library, cli, arguments, message):
    code, _, err = cli("routines", "draft", *arguments)
    assert code
    assert message in err
