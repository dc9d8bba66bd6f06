import os
import subprocess
import sys
from dataclasses import replace

import pytest

import wellworn
from tests.support.histories import (
    ASK_FOR_EMAIL,
    Learned,
    called,
    identified,
    introduced,
    looked_up,
    member,
    visit,
    visits,
    write_history,
)
from wellworn.messages.model import Assistant, Conversation, User

NEW = member(500)
BOOKING = NEW.bookings[1]
REQUEST = User(f"When is booking {BOOKING['booking_id']}? I am {NEW.name} from {NEW.street}. My email is {NEW.email}.")


def cancellations(size, **fields):
    return [replace(visit(2 * number), **fields) for number in range(size)]


def test_a_new_user_is_asked_what_the_agent_asks(studio):
    assert studio.decide(User(f"When is booking {BOOKING['booking_id']}?")).text == ASK_FOR_EMAIL


def test_arguments_are_bound_to_a_new_users_words_and_results(studio):
    assert studio.decide(REQUEST).calls == (("find_member", {"email": NEW.email}),)
    assert studio.decide(REQUEST, *identified(NEW)[:2]).calls == (("get_member", {"member_id": NEW.id}),)
    assert studio.decide(REQUEST, *identified(NEW)).calls == (("get_booking", {"booking_id": BOOKING["booking_id"]}),)


def test_a_reply_states_the_new_users_own_data(studio):
    booking = BOOKING | {"activity": "${1 + 1}", "day": "Sunday"}
    opening = introduced(NEW, f"When is booking {booking['booking_id']}?")
    reply = studio.decide(*opening, *identified(NEW), *looked_up(booking)).text
    assert reply == f"Booking {booking['booking_id']} is for ${{1 + 1}} on Sunday."


@pytest.mark.parametrize("cents", [".00", ""])
def test_an_amount_in_a_reply_is_bound_to_the_result(home, cents):
    def enquiry(n):
        fetched = called("get_balance", {"balance": 20 + n})
        messages = (User("My balance, please."), *fetched, Assistant(f"Your balance is ${20 + n}{cents}."))
        return Conversation(messages, group=str(n))

    assert "Your balance is $" in "".join(entry.text for entry in Learned(home, map(enquiry, range(8))).entries)


def test_each_routine_has_a_description_and_example_requests(studio):
    assert len(studio.entries) >= 5
    assert all(entry.routine.description and entry.routine.when.examples for entry in studio.entries)


def test_no_users_details_are_in_a_routine_or_a_guard(studio):
    stored = studio.stored
    assert "find_member" in stored
    words = [detail.lower() for number in range(26) for detail in member(number).details]
    assert [word for word in words if word.removesuffix("s") in stored] == []


def test_the_details_of_a_frequent_user_stay_out_when_groups_are_inferred(home):
    regular = member(0)
    days = [visit(2 * number + 1, who=replace(regular, bookings=member(number).bookings)) for number in range(12)]
    learned = Learned(home, [replace(day, group=None) for day in days])
    assert [detail for detail in regular.details if detail.lower() in learned.stored] == []
    assert learned.report.groups == 1


def test_conversations_that_share_an_id_are_one_group(home):
    history = [replace(visit(number, who=member(number % 2)), group=None) for number in range(8)]
    assert Learned(home, history).report.groups == 2


def test_a_user_who_is_named_in_only_some_conversations_is_one_group(home):
    history = [replace(visit(number, who=member(0)), group="ada" if number % 2 else None) for number in range(4)]
    assert Learned(home, history).report.groups == 1


@pytest.mark.slow
def test_learning_again_changes_no_routine(home):
    first = Learned(home, visits(8))
    with wellworn.Wellworn(home) as opened:
        assert opened.learn() == first.report
        assert opened.routines.list() == first.entries != []


@pytest.mark.slow
def test_another_process_learns_the_same_routines_and_guards(studio, home):
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    command = [sys.executable, "-m", "wellworn", "learn", "--allow-writes", str(studio.file)]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
    with wellworn.Wellworn(home) as opened:
        theirs = [(entry.text, entry.guards, entry.proof) for entry in opened.routines.list()]
    assert theirs == [(entry.text, entry.guards, entry.proof) for entry in studio.entries]


def test_a_proven_write_goes_live_when_writes_are_allowed(studio):
    assert [entry.state for entry in studio.writers] == ["live"]


def test_a_read_back_names_the_record_and_holds_no_field_of_another_users(studio):
    (job,) = studio.writers
    assert [word for word in ("yoga", "boxing", "fencing", "rowing", "judo") if word in job.text] == []
    request = User(f"Please cancel booking {BOOKING['booking_id']}. My email is {NEW.email}.")
    assert BOOKING["booking_id"] in studio.decide(request, *identified(NEW), *looked_up(BOOKING)).text


def test_a_proven_write_stays_proposed_by_default(home):
    learned = Learned(home, cancellations(13))
    assert [(entry.state, entry.proof.passed) for entry in learned.writers] == [("proposed", True)]
    assert any("--allow-writes" in note for note in learned.report.notes)


@pytest.mark.slow
def test_a_write_by_a_tool_that_sometimes_reads_stays_proposed_too(home):
    home.mkdir()
    (home / "wellworn.toml").write_text('[tools.reads_when]\ncancel_booking = { booking_id = ["DRY-*"] }\n')
    assert [entry.state for entry in Learned(home, cancellations(13)).writers] == ["proposed"]


@pytest.mark.parametrize(("success", "state"), [(False, "proposed"), (True, "live")])
@pytest.mark.slow
def test_only_conversations_that_did_not_fail_teach_writes(home, success, state):
    (job,) = Learned(home, cancellations(13, success=success), allow_writes=True).writers
    assert (job.state, "too few of its conversations went well" in job.proof.reason) == (state, not success)


def test_served_turns_are_no_evidence(home):
    def served(conversation):
        turns = (replace(one, served=True) if isinstance(one, Assistant) else one for one in conversation.messages)
        return replace(conversation, messages=tuple(turns))

    learned = Learned(home, map(served, visits(12)))
    assert (learned.entries, learned.report.served) == ([], 0)


def test_each_agent_learns_from_its_own_history(home, tmp_path):
    with wellworn.Wellworn(home, agent="desk") as desk, wellworn.Wellworn(home) as other:
        assert desk.learn(write_history(tmp_path / "desk.jsonl", visits(2))).conversations == 2
        with pytest.raises(wellworn.WellwornError, match="no history"):
            other.learn()


def test_a_reply_that_is_little_more_than_a_value_is_learned(home):
    def enquiry(n):
        depot = f"{'BCDFGHJKLM'[n % 10]}{'aeiou'[n // 10]}rton"
        calls = called("get_parcel", {"depot": depot}, parcel=f"P{100 + n}")
        return Conversation((User(f"Where is P{100 + n}?"), *calls, Assistant(f"It is in {depot}.")), group=str(n))

    Learned(home, [enquiry(n) for n in range(30)])
    with wellworn.Wellworn(home) as opened:
        entry = opened.routines.get("report_get_parcel")
    assert (entry.state, "say: It is in ${inputs.result.depot}." in entry.text) == ("live", True)
