import pytest

from tests.deciding.desk import BOOKING, CANCEL_ON_REQUEST, GET, TELL_DAY, answer, decide
from tests.support.histories import called, tool
from wellworn.messages.model import System, Tool, User

REQUEST = "When is booking BK-1?"
FETCHED = called("get_booking", BOOKING, booking_id="BK-1")
FETCH_ALL = r"""
routine: fetch_all
when: {follows: [user, get_booking]}
inputs:
  ids: {type: list, from: user, pattern: 'BK-\d+'}
steps:
  - for_each:
      var: id
      in: ${inputs.ids}
      steps:
        - get_booking:
            booking_id: ${id}
"""


def test_no_reply_is_served_where_a_call_is_required():
    assert answer(TELL_DAY, REQUEST, text=False) == GET
    assert answer(TELL_DAY, REQUEST, FETCHED, text=False) is None


@pytest.mark.parametrize("allowed", [(), ("get_member",)])
def test_no_call_is_served_that_the_request_rules_out(allowed):
    assert "not on offer" in decide(TELL_DAY, REQUEST, allowed=frozenset(allowed)).reason


def test_a_tool_that_is_not_on_offer_is_not_called():
    assert "not on offer" in decide(TELL_DAY, REQUEST, tools=()).reason


def test_calls_go_out_together_unless_the_request_forbids_it():
    assert len(answer(FETCH_ALL, "BK-1, BK-2, BK-3")) == 3
    assert answer(FETCH_ALL, "BK-1, BK-2, BK-3", parallel=False) == GET


@pytest.mark.parametrize(
    "schema",
    [
        tool("", "booking_id", "site").parameters,
        tool("", "reference").parameters | {"required": []},
        {"properties": {"booking_id": {"type": "integer"}}},
        {"properties": {"booking_id": {"$ref": "#/nowhere"}}},
        {"type": 7},
    ],
)
def test_a_call_that_does_not_fit_the_tools_schema_is_forwarded(schema):
    assert "schema" in decide(TELL_DAY, REQUEST, tools=(Tool("get_booking", parameters=schema),)).reason


@pytest.mark.parametrize(("turns", "served", "goes_on"), [(3, True, True), (20, True, False), (20, False, True)])
def test_the_turns_served_in_a_row_are_capped(turns, served, goes_on):
    request = " ".join(f"BK-{n}" for n in range(22))
    done = [called("get_booking", BOOKING, served=served, booking_id=f"BK-{n}") for n in range(turns)]
    assert (answer(FETCH_ALL, request, *done) is not None) is goes_on


@pytest.mark.parametrize(
    "messages",
    [[], [User(REQUEST, media=True)], [User(REQUEST), FETCHED[0]], [FETCHED[0], User(REQUEST)], FETCHED],
    ids=["empty", "image", "agent spoke last", "call without result", "no request"],
)
def test_a_transcript_that_no_routine_can_read_is_forwarded(messages):
    assert answer(TELL_DAY, messages) is None


def test_a_message_too_long_to_read_in_full_is_forwarded():
    assert answer(TELL_DAY, REQUEST + " " * 30_000 + "Never mind.") is None


def test_instructions_after_the_request_do_not_hide_it():
    assert answer(TELL_DAY, REQUEST, System("Be brief.")) == GET


def test_a_call_past_its_deadline_is_forwarded():
    assert "too long" in decide(TELL_DAY, REQUEST, deadline=0).reason


def test_nothing_is_read_back_for_a_write_that_may_not_be_called():
    routine = CANCEL_ON_REQUEST.replace("steps:\n", "steps:\n  - confirm: Shall I cancel it?\n")
    assert answer(routine, "Cancel booking BK-1") == "Shall I cancel it?"
    assert answer(routine, "Cancel booking BK-1", allowed=frozenset({"get_booking"})) is None
