"""Each guard is shown the stems that it was fitted on."""

import pytest

from tests.deciding.desk import decide
from tests.support.histories import called
from wellworn.deciding.decision import Served
from wellworn.errors import RoutineError
from wellworn.language.words import snowball_stem
from wellworn.learning.episodes import episodes_of
from wellworn.learning.learner import Learner
from wellworn.library.rows import dump_guards, load_guards
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.routines.guards import Guard

SURE = Guard(20, {})
REPLY = "routine: r\nwhen: {follows: [user], guarded: true}\nsteps:\n  - say: It is on the way."
LOOK_UP = r"""
routine: r
when: {follows: [user], guarded: true}
inputs:
  id: {from: user, pattern: 'BK-\d+'}
steps:
  - get_booking: {booking_id: "${inputs.id}"}
"""
JOB = r"""
routine: r
when: {follows: [user], guarded: true}
steps:
  - collect: {var: id, pattern: 'BK-\d+', question: "Which booking?"}
  - confirm: Shall I cancel ${id}?
  - cancel_booking: {booking_id: "${id}"}
"""


@pytest.mark.parametrize(
    ("routine", "key", "kind", "others"),
    [
        (REPLY, "reply", "said", ()),
        (LOOK_UP, "call get_booking", "unmet", ("input id",)),
        (LOOK_UP, "call get_booking", "near", ("input id",)),
        (LOOK_UP, "input id", "clause", ("call get_booking",)),
        (JOB, "start", "said", ("input id",)),
        (JOB, "input id", "clause", ("start",)),
    ],
)
def test_a_guard_that_names_no_stemmer_keeps_its_stems_beside_new_ones(routine, key, kind, others):
    def passes(word, **stemmer):
        guard = Guard.from_json({"bias": -5, "weights": {f"{kind}: {word}": 200}, "threshold": 0.5, **stemmer})
        guards = load_guards(dump_guards(dict.fromkeys(others, SURE) | {key: guard}), "")
        verdict = decide(routine, "Cancel the delivery BK-1", guards=guards)
        return isinstance(verdict, Served) and verdict.text != "Which booking?"

    assert (passes("delivery"), passes("deliveri")) == (True, False)
    assert (passes("delivery", stemmer="snowball 3"), passes("deliveri", stemmer="snowball 3")) == (False, True)


def test_a_guard_with_an_unknown_stemmer_is_not_loaded():
    with pytest.raises(RoutineError, match="Learn again"):
        load_guards(dump_guards({"reply": SURE}).replace("snowball 3", "snowball 9"), "")


def test_the_librarys_stems_are_those_that_stored_guards_hold():
    # The first six came out otherwise in Snowball 2.
    said = "added evening emergency organization university biologist cancellations deliveries exchanged does 12th"
    stems = "add evening emergenc organiz universiti biolog cancel deliveri exchang does 12th"
    assert list(map(snowball_stem, said.split())) == stems.split()


def test_a_new_guard_weighs_a_shared_word_and_no_name_by_its_stem():
    def talk(number):
        name = "Emily" if number % 6 == 0 else f"N{'abcdefghijklmnopqrstuvwxyz'[number]}x"
        if number % 2:
            rest = [User(f"Hello, this is {name}, about a bill."), Assistant(f"It comes to {number} pounds.")]
        else:
            rest = [User(f"Hello, this is {name}, about a delivery."), *called("list_vans", "[]"), Assistant("None.")]
        return number, Conversation(tuple(rest), group=f"u{number}")

    drafts = Learner().learn(episodes_of([talk(number) for number in range(24)], Effects()))
    guards = [guard for one in drafts for guard in one.guarded.guards.values()]
    weighed = {name.partition(": ")[2] for guard in guards for name in guard.weights}
    assert "deliveri" in weighed
    assert weighed.isdisjoint({"delivery", "emily", "emili"})
