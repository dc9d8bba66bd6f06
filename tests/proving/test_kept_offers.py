"""A replay that takes offers from an earlier one decides as if it had worked them out."""

from dataclasses import replace

import pytest

from tests.deciding.desk import OFFER
from wellworn.deciding import decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Conversation, User
from wellworn.proving.kept_offers import KeepingDecider
from wellworn.routines.guards import REPLY, Guard, Guarded
from wellworn.routines.reader import read_routine

GUARD = Guard(0, {"said: hello": 2.5})  # 0.73 for "Hello", and 0.5 for anything else


def greeting(text="Welcome.", guard=GUARD, threshold=0.6):
    routine = read_routine(f"routine: greet\nwhen: {{follows: [user], guarded: true}}\nsteps:\n  - say: {text}")
    return Guarded(routine, {REPLY: replace(guard, threshold=threshold)})


@pytest.fixture
def reply():
    kept = {}

    def replied(guarded, message="Hello"):
        verdict = KeepingDecider([guarded], Effects(), kept).decide(Conversation((User(message),), OFFER))
        return verdict.text if isinstance(verdict, Served) else None

    return replied


def test_a_turn_is_worked_out_again_only_when_its_threshold_passes_its_chance(reply, monkeypatch):
    attempts, attempt = [], decider.attempt
    monkeypatch.setattr(decider, "attempt", lambda *given: attempts.append(1) or attempt(*given))
    rounds = [(reply(greeting(threshold=one)), len(attempts)) for one in (0.5, 0.7, 0.8, 0.9, 0.6)]
    assert rounds == [("Welcome.", 1), ("Welcome.", 1), (None, 2), (None, 2), ("Welcome.", 3)]


def test_nothing_is_taken_over_for_other_messages_steps_or_weights(reply):
    assert reply(greeting()) == "Welcome."
    assert reply(greeting(), "Hi") is None
    assert reply(greeting("Come in.")) == "Come in."
    assert reply(greeting("Come in.", Guard(0, {}))) is None
