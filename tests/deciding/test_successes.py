"""A routine speaks of a write only if its result is known to be a success."""

import pytest

from tests.deciding.desk import CANCEL_ON_REQUEST, answer, decide
from tests.support.histories import called
from tests.support.near_misses import REFUSALS
from wellworn.messages.model import Call
from wellworn.messages.success import read_success

ASKED = "Cancel booking BK-1"


def after(result, routine=CANCEL_ON_REQUEST, *more):
    return answer(routine, ASKED, called("cancel_booking", result, booking_id="BK-1"), *more)


def checking(*steps):
    routine = CANCEL_ON_REQUEST.replace("  - say: It is cancelled.\n", "      output: done\n")
    return routine + "".join(f"  - {step}\n" for step in steps)


@pytest.mark.parametrize("result", REFUSALS)
def test_a_routine_without_a_check_is_silent_on_all_but_a_plain_success(result):
    assert after(result.replace("{own}", "BK-1")) is None


@pytest.mark.parametrize(
    "result",
    [
        "ok",
        "Done.",
        "True",
        "SUCCESS",
        "200 OK",
        "cancelled",
        "Canceled BK-1",
        "Booking BK-1 has been cancelled. The refund of $12 will arrive within 5 days.",
        "Successfully cancelled the reservation",
        "The operation completed successfully.",
        "1 row affected",
        {"ok": True},
        {"status": "CANCELLED", "refund": 0},
        {"success": True, "message": "See you another time"},
        {"booking_id": "BK-1", "cancelled": True, "error": None},
        {"cancelled": "BK-1"},
        {"code": 0, "msg": "success"},
        "Cancellation confirmed.",
        "Booking BK-1 is now cancelled and the coach has been notified.",
        {"result": "Booking cancelled"},
        {"data": {"booking": {"id": "BK-1", "state": "cancelled"}}},
        {"content": [{"type": "text", "text": "Cancelled."}], "isError": False},
        {"statusCode": 204},
        "{'status': 'cancelled'}",
    ],
)
def test_a_plain_success_needs_no_check(result):
    assert after(result) == "It is cancelled."


@pytest.mark.parametrize(
    ("name", "result", "done"),
    [
        ("create_ticket", "T-20931", True),
        ("create_ticket", {"id": 7, "title": "Leak", "archived": False, "closed_at": None}, True),
        ("create_ticket", "Ticket #12 created", True),
        ("send_letter", "Letter sent to ada@example.org", True),
        ("turn_off_lights", "Lights turned off", True),
        ("reject_claim", "Claim rejected.", True),
        ("create_ticket", "ERR_42", False),
        ("create_ticket", "RATE_LIMIT_429", False),
        ("create_ticket", "Cancelled.", False),
        ("create_ticket", {"id": 7, "status": "draft"}, False),
        ("create_ticket", {"id": 7, "why": "It is too late"}, False),
        ("change_address", {"id": 7, "status": "delivered"}, False),
        ("change_address", {"acknowledged": True, "matchedCount": 1, "upsertedCount": 0}, True),
        ("change_address", {"acknowledged": True, "matchedCount": 0, "modifiedCount": 0}, False),
        ("change_address", {"success": True, "changes": 0}, False),
        ("send_letter", "Sent for approval", False),
        ("send_letter", "Saved as a draft", False),
        ("send_letter", {"request_id": "r-1"}, False),
    ],
)
def test_what_is_plain_depends_on_the_tools_deed(name, result, done):
    assert read_success(result, Call("a", name, {"title": "Leak"})).done is done


@pytest.mark.parametrize(
    ("check", "result"),
    [
        ('verify: ${done == "Gone for good"}', "Gone for good"),
        ('verify: ${done.state == "wound_up"}', {"state": "wound_up"}),
        ("verify: ${done.credit > 0}", {"credit": 4}),
    ],
)
def test_the_routines_own_check_vouches_for_any_wording(check, result):
    assert after(result, checking(check, "say: It is cancelled.")) == "It is cancelled."
    assert after(result) is None


@pytest.mark.parametrize(
    ("step", "result"),
    [
        ('verify: ${done != "too late"}', "The tool call was denied."),
        ('verify: ${done.booking_id == "BK-1"}', {"booking_id": "BK-1", "status": "rejected"}),
        ("say: It went ${done}.", "no"),
        ("say: You get ${done.refund} back.", {"refund": 3, "approved": False}),
    ],
)
def test_a_step_that_does_not_tell_this_outcome_from_any_other_is_no_check(step, result):
    assert after(result, checking(step, "say: It is cancelled.")) is None


def test_a_branch_for_a_known_outcome_is_served_and_its_else_is_no_proof():
    branch = """decision: {condition: '${done == "late"}', if_true: [say: Too late.], if_false: [say: Cancelled.]}"""
    assert [after(one, checking(branch)) for one in ("late", "ok", "no")] == ["Too late.", "Cancelled.", None]


def test_reading_the_record_again_is_a_check_if_its_state_is_looked_at():
    reread = "get_booking: {booking_id: BK-1, output: now}"
    cancelled = called("get_booking", {"status": "cancelled", "day": "Monday"}, booking_id="BK-1")
    checked = checking(reread, 'verify: ${now.status == "cancelled"}', "say: It is cancelled.")
    assert after("", checked, cancelled) == "It is cancelled."
    assert after("no", checking(reread, "say: ${now.day} is cancelled."), cancelled) is None


def test_a_failure_that_is_ignored_is_not_reported_as_done():
    head = CANCEL_ON_REQUEST.partition("steps:")[0] + "steps:\n  - call:\n      tool: cancel_booking\n"
    routine = head + "      arguments: {booking_id: BK-1}\n      on_error: %s\n"
    assert after("Error: locked", routine % "[]" + "  - say: It is cancelled.\n") is None
    assert after("Error: locked", routine % "[say: That did not work.]") == "That did not work."


@pytest.mark.parametrize("result", ["Booking BK-2 cancelled", {"booking_id": "BK-2", "status": "cancelled"}])
def test_a_success_with_another_record_is_none(result):
    assert after(result) is None


def test_no_second_write_follows_one_that_may_not_have_happened():
    routine = checking('add_credit: {amount: "5"}')
    assert after("ok", routine) == (("add_credit", {"amount": "5"}),)
    assert after("User rejected the tool call", routine) is None


def test_a_refused_write_does_not_count_for_a_routine_that_waits_for_it():
    routine = "routine: close\nwhen: {follows: user, after: [cancel_booking]}\nsteps: [say: Glad that it is cancelled.]"
    assert after("ok", routine, "Thanks") == "Glad that it is cancelled."
    assert after("The tool call was denied.", routine, "Thanks") is None


def test_the_reason_names_the_tool_and_quotes_nothing():
    refused = called("cancel_booking", "no", booking_id="BK-1")
    verdict = decide(CANCEL_ON_REQUEST, ASKED, refused)
    assert verdict.reason == "cancel_on_request: nothing shows that cancel_booking succeeded"
