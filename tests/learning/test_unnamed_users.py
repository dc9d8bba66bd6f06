"""Conversations that may all be one person's teach what holds for anyone, and nothing that is that person's."""

import random
from dataclasses import replace

import pytest

from tests.support import marina
from tests.support.histories import Learned, called, visits
from tests.support.near_requests import Case
from tests.support.windows import exchanges, model_calls
from wellworn.learning.episodes import episodes_of
from wellworn.learning.groups import groups_of, people
from wellworn.learning.learner import Learner
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, System, User
from wellworn.routines.writer import write_routine


def payments(size=12, *, prompt="You pay bills.", reply="It is sent.", result="Sent.", named=False, **fixed):
    found = []
    for amount in random.Random(0).sample(range(11, 99), size):
        paid = called("send_money", result, dollars=amount, **fixed)
        messages = (System(prompt), User(f"Send {amount} dollars to my landlord"), *paid, Assistant(reply))
        found.append(Conversation(messages, group=f"tenant {amount}" if named else None))
    return found


def learned_text(conversations):
    drafts = Learner().learn(episodes_of(list(enumerate(conversations, 1)), Effects()))
    guards = [guard.to_json() for one in drafts for guard in one.guarded.guards.values()]
    return ("".join(write_routine(one.guarded.routine) for one in drafts) + repr(guards)).lower()


def test_one_person_behind_a_sliding_window_is_one_conversation_and_teaches_no_write(tmp_path):
    calls = [Conversation(one) for one in model_calls(exchanges(30), "the last three exchanges")]
    home = Learned(tmp_path, calls, allow_writes=True)
    assert (home.report.conversations, home.report.groups, home.report.calls, home.entries) == (1, 1, 60, [])


@pytest.mark.parametrize(
    ("detail", "history"),
    [
        ("88213407", {"account": "NL-88213407"}),
        ("88213407", {"account": 88213407}),
        ("88213407", {"account": "88213407", "prompt": "The user's landlord has account 88213407."}),
        ("finch", {"payee": "h.finch@lets.test"}),
        ("finch", {"payee": "Harold Finch"}),
        ("hfinch", {"handle": "hfinch"}),
        ("a7", {"ledger": "a7"}),
        ("flat: 42", {"flat": 42}),
        ("finch", {"reply": "It is sent to Harold Finch."}),
        ("finch", {"result": {"status": "sent", "holder": "Harold Finch"}}),
    ],
)
def test_a_value_enters_a_routine_only_if_named_users_share_it(detail, history):
    assert detail not in learned_text(payments(**history))
    assert detail in learned_text(payments(named=True, **history))


def test_learn_counts_one_user_and_says_what_naming_users_would_add(tmp_path):
    home = Learned(tmp_path, payments(30, account="NL-88213407"), allow_writes=True)
    assert (home.report.conversations, home.report.groups) == (30, 1)
    assert "88213407" not in home.stored
    assert [note for note in home.report.notes if "Naming users" in note and "send_money" in note]
    assert "one person's" in next(one.detail for one in home.report.not_compiled if one.job == "send_money")


def test_a_job_that_holds_nobodys_details_goes_live_without_users(tmp_path):
    history = [replace(one, group=None) for one in marina.errands(24, marina.JOBS[:1])]
    home = Learned(tmp_path, history, allow_writes=True)
    assert Case("Scrap the first launch on January 4").writes([one.guarded for one in home.live])
    assert {one.proof.groups for one in home.report.routines if one.proof.passed} == {1}


def test_users_who_say_who_they_are_count_and_those_who_name_others_do_not():
    assert people(groups_of(visits(9, group=None))) == 9
    looked_up = [
        Conversation((User(words.format(n)), *called("find_contact", {"found": True}, key=f"c{n}@lets.test")))
        for n in range(9)
        for words in ("Write to c{}@lets.test", "My landlord's email is c{}@lets.test")
    ]
    assert people(groups_of(looked_up)) == 1
