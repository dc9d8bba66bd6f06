import pytest

from tests.deciding.desk import BOOKING, CANCEL, CANCEL_ON_REQUEST, GET, OFFER, TELL_DAY, answer, decide
from tests.support.histories import called
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Tool

MOVE = r"""
routine: move
when:
  requests: Move booking {id}
inputs:
  id: {from: request, pattern: 'BK-\d+'}
steps:
  - get_booking:
      booking_id: ${inputs.id}
      output: booking
  - say: It is on ${booking.day}.
  - ask_user:
      question: Which day suits you?
      var: day
  - confirm: Shall I move ${inputs.id} to ${day}?
  - move_booking:
      booking_id: ${inputs.id}
      day: ${day}
  - say: It is moved.
"""
CREDIT_ON_YES = r"""
routine: credit_on_yes
when: {follows: [consent, add_credit], read_back: credit}
inputs:
  amount: {from: read_back, pattern: '\d+'}
steps:
  - confirm: Shall I add ${inputs.amount} in credit?
  - add_credit:
      amount: ${inputs.amount}
  - say: I have added the credit.
"""
FETCHED = called("get_booking", BOOKING, booking_id="BK-1")
CANCELLED = called("cancel_booking", "done", booking_id="BK-1")
ASKED = ["Move booking BK-1", FETCHED, Assistant("It is on Monday.\n\nWhich day suits you?")]
READ_BACK = [*ASKED, "Friday", Assistant("Shall I move BK-1 to Friday?")]
MOVE_CALL = (("move_booking", {"booking_id": "BK-1", "day": "Friday"}),)


def test_a_routine_leads_a_dialogue_from_request_to_report():
    moved = called("move_booking", "done", booking_id="BK-1", day="Friday")
    assert answer(MOVE, "Move booking BK-1") == GET
    assert answer(MOVE, "Move booking BK-1", FETCHED) == "It is on Monday.\n\nWhich day suits you?"
    assert answer(MOVE, *ASKED, "Friday") == "Shall I move BK-1 to Friday?"
    assert answer(MOVE, *READ_BACK, "Yes") == MOVE_CALL
    assert answer(MOVE, *READ_BACK, "Yes", moved) == "It is moved."
    assert answer(MOVE, *READ_BACK, "Yes", moved, Assistant("It is moved."), "Yes") is None


def test_a_routine_goes_on_after_a_turn_of_the_model():
    detour = called("find_member", "M-1", email="a@example.org")
    assert answer(TELL_DAY, "When is booking BK-1?", detour) == GET
    assert answer(TELL_DAY, "When is booking BK-1?", detour, FETCHED) == "It is on Monday."


@pytest.mark.parametrize("kept", range(1, 5))
def test_a_transcript_that_has_lost_its_request_is_forwarded(kept):
    assert answer(MOVE, *READ_BACK[-kept:], "Yes") is None


@pytest.mark.parametrize("words", ["No", "Yes, but at noon", "Yes. No, wait", "Ja"])
def test_anything_but_a_plain_yes_to_confirm_goes_to_the_model(words):
    assert answer(MOVE, *READ_BACK, words) is None


def test_a_yes_that_was_taken_back_allows_no_write():
    assert answer(MOVE, *READ_BACK, "Yes", "Stop!") is None


def test_a_yes_to_another_question_allows_no_write():
    assert answer(MOVE, *READ_BACK, "Is it free?", Assistant("It is. Do you want our flyer?"), "Yes") is None


def test_a_yes_to_other_values_allows_no_write():
    assert answer(MOVE, *ASKED, "Friday", Assistant("Shall I move BK-1 to Sunday?"), "Yes") is None


def test_an_answer_to_ask_user_allows_no_write():
    assert answer(MOVE.replace("  - confirm: Shall I move ${inputs.id} to ${day}?\n", ""), *ASKED, "Friday") is None


def test_a_request_asked_again_is_looked_up_again():
    before = ["When is booking BK-1?", FETCHED, Assistant("It is on Monday.")]
    assert answer(TELL_DAY, *before, "When is booking BK-1?") == GET


def test_a_read_from_before_a_write_is_not_reported_as_current():
    routine = TELL_DAY.replace("requests: When is booking {id}?", "follows: user").replace("request,", "user,")
    moved = called("move_booking", "done", booking_id="BK-1", day="Friday")
    assert answer(routine, "Move BK-1", FETCHED, moved, Assistant("Moved."), "When is it now?") in (GET, None)


def test_a_fully_matched_request_allows_a_write():
    verdict = decide(CANCEL_ON_REQUEST, "Please cancel booking BK-1.")
    assert (verdict.calls, verdict.writes) == (CANCEL, True)


@pytest.mark.parametrize(
    "words",
    [
        "Don't cancel booking BK-1",
        "Cancel my newsletter",
        "Cancel booking BK-1 if it rains",
        "Cancel booking BK-1\nNo, keep it",
        'She said "cancel booking BK-1"',
        "Can I cancel booking BK-1?",
    ],
)
def test_a_request_that_only_resembles_the_pattern_gets_neither_write_nor_reply(words):
    assert answer(CANCEL_ON_REQUEST, words) is None


def test_a_mention_allows_no_write():
    routine = CANCEL_ON_REQUEST.replace("requests: Cancel booking {id}", "mentions: cancel").replace(
        "request,", "user,"
    )
    assert "not confirmed" in decide(routine, "Cancel booking BK-1").reason


def test_a_read_that_the_settings_call_a_write_needs_consent():
    routine = TELL_DAY.replace("requests: When is booking {id}?", "follows: user").replace("request,", "user,")
    assert answer(routine, "BK-1") == GET
    assert answer(routine, "BK-1", effects=Effects(writes=("get_*",))) is None


def test_a_write_is_never_repeated():
    before = ["Cancel booking BK-1", CANCELLED, Assistant("It is cancelled.")]
    assert answer(CANCEL_ON_REQUEST, *before, "Cancel booking BK-1") is None


def test_a_write_that_the_model_made_in_its_own_way_is_not_repeated():
    by_model = called("cancel_booking", "done", booking_id="BK-1", reason="asked")
    tools = (*OFFER[:3], Tool("cancel_booking"))
    assert answer(CANCEL_ON_REQUEST, "Cancel booking BK-1", by_model, tools=tools) != CANCEL


def test_a_failed_call_is_neither_repeated_nor_reported_as_a_success():
    failed = ["When is booking BK-1?", called("get_booking", "Error: down", booking_id="BK-1")]
    assert answer(TELL_DAY, *failed) is None
    assert answer(TELL_DAY, *failed, Assistant("Sorry."), "When is booking BK-1?") is None


def test_a_reply_never_passes_over_a_write_that_the_model_made():
    assert answer(TELL_DAY, "When is booking BK-1?", FETCHED, CANCELLED) is None


def test_the_agents_own_read_back_stands_in_for_confirm():
    asked = ["Top up", Assistant("That is 20 in credit. Shall I proceed?"), "Yes"]
    assert answer(CREDIT_ON_YES, *asked) == (("add_credit", {"amount": "20"}),)


def test_an_earlier_write_is_not_reported_as_the_answer_to_a_new_yes():
    asked = ["Top up", Assistant("That is 20 in credit. Shall I proceed?"), "Yes"]
    first = [*asked, called("add_credit", "done", amount="20"), Assistant("Done.")]
    assert answer(CREDIT_ON_YES, *first, *asked) is None


def test_two_routines_that_would_write_differently_leave_it_to_the_model():
    other = CANCEL_ON_REQUEST.replace("cancel_on_request", "other").replace("${inputs.id}", "${inputs.id}0")
    assert answer([CANCEL_ON_REQUEST, other], "Cancel booking BK-1") is None


@pytest.mark.parametrize(
    "step",
    [
        "decision: {condition: 1 < 2, if_true: hand_over}",
        "ask_model: {question: Why, schema: {type: string}, var: why}",
    ],
)
def test_a_step_for_the_model_forwards_the_turn(step):
    assert answer(TELL_DAY.replace("steps:", f"steps:\n  - {step}"), "When is booking BK-1?") is None
