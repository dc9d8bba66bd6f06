import pytest

from tests.deciding.desk import BOOKING, GET, TELL_DAY, answer
from tests.support.histories import called
from wellworn.messages.model import Assistant
from wellworn.routines.guards import REPLY, Guard, call_key

FOUND = called("find_member", "M-1", email="a@example.org")
FAILED = called("find_member", "Error: unknown", email="a@example.org")
FETCHED = called("get_booking", BOOKING, booking_id="BK-1")
GUARDED = TELL_DAY.replace("when:", "when:\n  guarded: true")
SURE, DOUBTFUL = Guard(5, {}), Guard(-5, {})


def speaks(when, *messages):
    return answer(f"routine: greet\nwhen: {{{when}}}\nsteps:\n  - say: Welcome.", *messages) == "Welcome."


def test_a_routine_without_when_is_never_served():
    assert answer("routine: greet\nsteps:\n  - say: Welcome.", "Hello") is None


@pytest.mark.parametrize("request_", ["When is booking BK-1?", "Hi, when  is booking BK-1, please?"])
def test_a_request_matches_whatever_its_case_and_courtesies(request_):
    assert answer(TELL_DAY, request_) == GET


@pytest.mark.parametrize(
    "request_", ["When is booking BK-1? And BK-2?", "When is booking soon?", "Say when is booking BK-1"]
)
def test_a_request_must_be_accounted_for_in_full(request_):
    assert answer(TELL_DAY, request_) is None


def test_mentions_needs_one_of_its_phrases_not_negated():
    assert speaks("mentions: [sauna, opening hours]", "What are your opening hours?")
    assert not speaks("mentions: sauna", "Where is the pool?")
    assert not speaks("mentions: sauna", "I don't mean the sauna.")


def test_follows_user_holds_only_right_after_the_user():
    assert speaks("follows: user", "Hello")
    assert not speaks("follows: user", "Hello", FOUND)


def test_follows_tells_a_success_from_a_failure():
    assert speaks("follows: find_member", "Hello", FOUND)
    assert not speaks("follows: find_member", "Hello", FAILED)
    assert speaks("follows: find_member failed", "Hello", FAILED)
    assert not speaks("follows: find_member failed", "Hello", FOUND)


def test_follows_consent_needs_a_question_and_a_plain_yes():
    assert speaks("follows: consent", "Hello", Assistant("Shall I sign you up?"), "Yes")
    assert not speaks("follows: consent", "Hello", Assistant("Shall I sign you up?"), "Yes, next year")
    assert not speaks("follows: consent", "Hello", Assistant("We open at nine."), "Yes")


@pytest.mark.parametrize(
    ("question", "served"),
    [
        ("Shall I renew your pass?", True),
        ("Shall I renew your locker?", False),
        ("Shall I renew and upgrade your pass?", False),
        ("I cannot renew your pass. Is that okay?", False),
    ],
)
def test_the_question_must_hold_all_of_read_back_and_none_of_not_read_back(question, served):
    when = "follows: consent, read_back: [renew, pass], not_read_back: upgrade"
    assert speaks(when, "Hello", Assistant(question), "Yes") is served


def test_after_needs_every_entry_to_have_succeeded():
    assert speaks("after: [find_member, get_booking]", "Hello", FOUND, FETCHED)
    assert not speaks("after: [find_member, get_booking]", "Hello", FAILED, FETCHED)


def test_a_list_in_after_is_met_by_any_of_its_tools():
    assert speaks("after: [[find_member, get_booking]]", "Hello", FETCHED)
    assert not speaks("after: [[find_member, get_booking]]", "Hello")


def test_before_holds_until_the_tool_succeeds():
    assert speaks("before: find_member", "Hello", FAILED)
    assert not speaks("before: find_member", "Hello", FOUND)


def test_a_condition_over_the_inputs_must_hold():
    routine = TELL_DAY.replace("when:", "when:\n  condition: inputs.id != 'BK-2'")
    assert answer(routine, "When is booking BK-1?") == GET
    assert answer(routine, "When is booking BK-2?") is None


def test_examples_authorise_nothing():
    routine = TELL_DAY.replace("when:", "when:\n  examples: What day is BK-1?")
    assert answer(routine, "What day is BK-1?") is None


@pytest.mark.parametrize("guards", [{}, {REPLY: SURE}, {call_key("get_booking"): DOUBTFUL}])
def test_a_guarded_call_is_withheld_without_the_consent_of_its_own_guard(guards):
    assert answer(GUARDED, "When is booking BK-1?", guards=guards) is None


def test_a_guarded_routine_needs_a_guard_for_each_turn():
    guards = {call_key("get_booking"): SURE}
    assert answer(GUARDED, "When is booking BK-1?", guards=guards) == GET
    assert answer(GUARDED, "When is booking BK-1?", FETCHED, guards=guards) is None
    assert answer(GUARDED, "When is booking BK-1?", FETCHED, guards=guards | {REPLY: SURE}) == "It is on Monday."
