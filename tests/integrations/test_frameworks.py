"""Each set-up of the manual's table, with its real package. `benchmarks/frameworks.py` also learns in each."""

import os
from dataclasses import replace
from functools import partial

import pytest

from tests.support.framework_agents import vercel_agent
from tests.support.framework_set_ups import SET_UPS, SetUp, day_at_the_desk, in_the_demos_terms
from wellworn.demo.business import ToolLibrary
from wellworn.demo.customers import SimulatedMember, customers
from wellworn.demo.dialogue import converse
from wellworn.history.history import History
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Result

pytestmark = pytest.mark.slow

ROUTINE = """\
routine: first_loan
when:
  requests: ["what is due for {email}"]
inputs:
  email: {from: request}
steps:
  - SPACEfind_member: {email: "${inputs.email}", output: member}
  - SPACElist_loans: {member_id: "${member.member_id}", output: loans}
  - SPACEget_loan: {loan_id: "${loans.loan_ids[0]}", output: loan}
  - say: ${member.first_name}, it is due on ${loan.due}.
"""
COVERED_ELSEWHERE = {"bedrock-anthropic", "bedrock-converse", "foundry", "own-parameter", "date-line", "vllm", "ollama"}
"""These need no framework, and quicker tests hold what is particular to each."""
KNOWN = customers(3)
MEMBER = next(one.member for one in customers(20) if len(one.member.loans) == 1)
NEWCOMER = SimulatedMember(MEMBER, "list", opening=f"What is due for {MEMBER.email}?")


def scripted(people):
    business = ToolLibrary(customer.member for customer in people)
    return [converse(customer, business).messages for customer in people]


def without_ids(messages):
    return [
        replace(one, calls=tuple(replace(call, id="") for call in one.calls))
        if isinstance(one, Assistant)
        else replace(one, call_id="")
        if isinstance(one, Result)
        else one
        for one in messages
    ]


def recorded(store, set_up):
    found = History(store).conversations()
    return [without_ids(in_the_demos_terms(set_up, message) for message in one.messages) for _, one in found]


def require_node():
    if "WELLWORN_TEST_AI_SDK" not in os.environ:
        assert os.environ.get("CI") != "true", "Vercel's AI SDK is not installed."
        pytest.skip("source .ci/setup/node.sh")


@pytest.mark.parametrize("name", [name for name in SET_UPS if name not in COVERED_ELSEWHERE])
def test_a_set_up_is_recorded_as_the_raw_sdk_is_and_then_served(name, home, store):
    set_up = SET_UPS[name]
    if set_up.needs_node:
        require_node()
    (home / "wellworn.toml").write_text(f"spot_check_share = 0\n{set_up.settings}")
    day_at_the_desk(set_up, home, KNOWN)
    assert recorded(store, set_up) == list(map(without_ids, scripted(KNOWN)))

    Library(store).add(ROUTINE.replace("SPACE", set_up.namespace), "first_loan.yaml")
    Library(store).promote("first_loan")
    taken = day_at_the_desk(set_up, home, [NEWCOMER], set_up.later_prompt).turns
    # The model says goodbye, and it also words an answer that must come with a judgement.
    assert [turn.calls for turn in taken] == [()] * (1 + bool(set_up.structured))


def test_vercels_default_on_openai_is_recorded_whole_and_told_its_further_line(home, store, caplog):
    require_node()
    set_up = SetUp(partial(vercel_agent, provider="openai"))
    day_at_the_desk(set_up, home, KNOWN)
    assert recorded(store, set_up) == list(map(without_ids, scripted(KNOWN)))
    assert ["`store: false`" in each.message for each in caplog.records] == [True]
