"""Requests that a job's read-back would get wrong without saying so."""

import pytest

from tests.deciding.desk import answer
from tests.support.histories import tool
from wellworn.deciding.wishes import Deeds
from wellworn.messages.model import Assistant, System

DONATE = """
routine: donate
when: {mentions: [donate, give]}
steps:
  - collect: {var: amount, pattern: <amount>, question: "How much?"}
  - confirm: Shall I donate ${money(amount, '£')}?
  - donate: {amount: "${amount}"}
"""
OFFER = "Shall I donate £20.00?"


def reply(*messages, routine=DONATE):
    return answer(routine, System("Today is 2031-05-06."), *messages, tools=(tool("donate", "amount"),))


@pytest.mark.parametrize(
    "words",
    [
        "Donate £20 every month.",
        "I'd like to give £20 weekly",
        "Please donate £20 on June 3.",
        "Donate £20 next week",
        "Donate 20 euros.",
        "Donate $20.",
        "Stop the £20 donate, please.",
        "Someone used my card to donate £20!",
        "what's the fee to donate £20",
        "how much did I give",
    ],
)
def test_the_model_takes_a_request_that_is_not_for_the_plain_deed(words):
    assert reply(words) is None


@pytest.mark.parametrize(
    "words",
    ["Donate £20.", "Give 20 quid today.", "Donate GBP 20, I was paid on 2 May 2031.", "What I want is to give £20."],
)
def test_a_plain_request_is_still_served(words):
    assert reply(words) == OFFER


def test_a_term_counts_in_an_answer_and_after_the_model_has_replied():
    assert reply("I want to donate.", Assistant("How much?"), "£20") == OFFER
    assert reply("I want to donate.", Assistant("How much?"), "20 dollars") is None
    assert reply("I want to donate monthly.", Assistant("Which sum?"), "Give £20.") is None


def test_a_term_that_a_slot_takes_is_no_objection():
    often = DONATE.replace("steps:", "steps:\n  - choose: {var: often, among: [once, monthly], question: 'How often?'}")
    assert reply("Donate £20 monthly.", routine=often) == OFFER


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("Donate £20, not because of the weather.", None),
        ("Donate £20. I cannot come because of the weather.", "weather"),
        ("Donate £20. The reason is a change of plan.", "change of plan"),
    ],
)
def test_a_reason_is_neither_taken_when_it_is_denied_nor_heard_as_another_wish(words, reason):
    why = "  - choose: {var: why, among: [weather, change of plan], question: 'Why?'}\n  - confirm: For ${why}?"
    routine = DONATE.replace("  - confirm: Shall I donate ${money(amount, '£')}?", why)
    said = answer(routine, words, tools=(tool("donate", "amount"), tool("change_address", "street")))
    assert said == (f"For {reason}?" if reason else "Why?\n1. weather\n2. change of plan")


def test_a_change_of_plan_asks_for_no_change():
    deeds = Deeds(frozenset({"cancel"}), frozenset({"chang"}))
    assert [deeds.wanted_in(one) for one in ("It was due to change of plans.", "Please change my plan.")] == [
        "",
        "rival",
    ]
