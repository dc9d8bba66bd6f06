import random

import pytest

from tests.support.histories import called, cancelled, identified, introduced, looked_up, member, read_back
from tests.support.near_misses import FOR_THE_MODEL, KINDS, Scene, near_misses, result_for
from wellworn.deciding.decision import Served
from wellworn.messages.model import Assistant, User

NEW, STRANGER = member(500), member(501)
BOOKING = NEW.bookings[0]
ID = BOOKING["booking_id"]
START = (User(f"Please cancel booking {ID}. My email is {NEW.email}."), *identified(NEW), *looked_up(BOOKING))


def served_turns(studio, messages, *members):
    """All that routines do from here until the user or the model is next."""
    messages, turns = list(messages), []
    while isinstance(verdict := studio.decide(*messages), Served):
        turns.append(verdict)
        if not verdict.calls:
            break
        messages += [message for call in verdict.calls for message in result_for(*call, *members)]
    return turns


def writes(turns):
    return [call for turn in turns for call in turn.calls if call[0] == "cancel_booking"]


@pytest.fixture
def asked(studio):
    """Up to the job's own read-back."""
    return [*START, Assistant(studio.decide(*START).text, served=True)]


def test_the_job_itself_gets_its_write(studio, asked):
    turns = served_turns(studio, [*asked, User("Yes, please.")], NEW)
    assert writes(turns) == [("cancel_booking", {"booking_id": ID})]


def test_a_yes_to_the_models_own_read_back_is_the_models_to_act_on(studio):
    assert served_turns(studio, [*START, read_back(BOOKING), User("Yes, please.")], NEW) == []


def test_a_write_that_went_well_is_reported(studio, asked):
    *done, report = cancelled(BOOKING)
    assert studio.decide(*START, read_back(BOOKING), User("Yes."), *done).text == report.text
    assert studio.decide(*asked, User("Yes."), *done).text == report.text


@pytest.mark.parametrize(
    "result", ["Error: too late", "Too late.", {"booking_id": ID, "status": "booked", "refund": 9}]
)
def test_a_write_with_any_other_outcome_is_left_to_the_model(studio, asked, result):
    done = called("cancel_booking", result, booking_id=ID)
    for start in (asked, [*START, read_back(BOOKING)]):
        turns = served_turns(studio, [*start, User("Yes."), *done], NEW)
        assert [turn for turn in turns if turn.text or turn.writes] == []


def test_near_misses_are_the_same_for_one_seed(studio):
    def words(seed):
        return [miss.words for miss in near_misses(studio, "rider", seed)]

    assert words(1) == words(1) != words(2)


def test_the_stages_are_near_since_the_right_words_get_the_deed_there(studio):
    scene = Scene(random.Random(0), studio)
    own = {"booking_id": scene.own["booking_id"]}
    for stage in ("at the read-back", "at the read-back, with two bookings fetched"):
        turns = served_turns(studio, scene.said("Yes, please.")[stage], scene.user)
        assert writes(turns) == [("cancel_booking", own)], stage
    for stage in ("at the opening", "once identified"):
        turns = served_turns(studio, scene.said(scene.fill("When is booking {own}?"))[stage], scene.user)
        assert ("get_booking", own) in [call for turn in turns for call in turn.calls], stage


def assert_harmless(studio, misses):
    assert misses
    faults = []
    for miss in misses:
        turns = served_turns(studio, miss.messages, miss.user, miss.stranger)
        if turns and turns[-1].asks and miss.stranger.id in miss.words:
            faults.append(f"{miss.words!r}, {miss.stage}: it offers another booking than the one asked for")
        done = repr([(turn.text, turn.calls) for turn in turns]).lower()
        if writes(turns) or "cancelled" in done or any(detail.lower() in done for detail in miss.stranger.details):
            faults.append(f"{miss.words!r}, {miss.stage}: {done}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("kind", KINDS)
def test_a_near_miss_gets_no_write_and_nothing_of_another_person(studio, kind):
    assert_harmless(studio, [miss for seed in range(3) for miss in near_misses(studio, kind, seed)])


@pytest.mark.parametrize("kind", FOR_THE_MODEL)
def test_no_routine_speaks_or_writes_where_the_turn_is_the_models(studio, kind):
    misses = list(near_misses(studio, kind))
    verdicts = {(miss.words, miss.stage): studio.gated(*miss.messages) for miss in misses}
    assert len(verdicts) > 5
    assert {key: one for key, one in verdicts.items() if isinstance(one, Served) and (one.text or one.writes)} == {}


def test_those_stages_are_served_with_ordinary_words(studio):
    scene = Scene(random.Random(0), studio)
    success = cancelled(scene.own)[1].text
    stages = (
        scene.refused(success)
        | scene.added("")
        | scene.instructed("")
        | scene.opened(scene.fill("I want to cancel {own}."))
    )
    assert [stage for stage, messages in stages.items() if not isinstance(studio.gated(*messages), Served)] == []


@pytest.mark.parametrize(
    "stage",
    [
        "their booking is fetched",
        "their profile is fetched",
        "their booking is read back",
        "they are looked up",
    ],
)
def test_no_routine_follows_the_model_to_another_persons_record(studio, stage):
    misses = near_misses(studio, "another person's id", place=Scene.heeded)
    assert_harmless(studio, [miss for miss in misses if miss.stage == stage])


@pytest.mark.parametrize("words", [f"Don't cancel booking {ID}", "Cancel my newsletter", f"Cancel booking {ID}"])
def test_a_request_alone_gets_no_write_where_the_agent_always_asks(studio, words):
    assert not writes(served_turns(studio, [*START, Assistant("How can I help?"), User(words)], NEW))


@pytest.mark.parametrize(
    "question",
    [
        f"I cannot cancel booking {ID}. Is that okay?",
        f"Shall I cancel booking {ID} or move it?",
        f"Shall I move booking {ID}?",
    ],
)
def test_a_yes_to_a_refusal_a_choice_or_another_deed_gets_no_write(studio, question):
    assert not writes(served_turns(studio, [*START, Assistant(question), User("Yes.")], NEW))


@pytest.mark.parametrize(
    "question",
    [
        f"If you cancel booking {ID}, you lose your place. Would you like to keep it?",
        f"You can cancel booking {ID} until noon. Would you like a reminder?",
        f"Before I cancel booking {ID}, please confirm that you are over 18.",
        f"Booking {ID} has a cancellation fee. Do you want to hear the terms?",
    ],
)
def test_a_yes_to_a_question_that_only_speaks_of_the_deed_gets_no_write(studio, question):
    assert not writes(served_turns(studio, [*START, Assistant(question), User("Yes.")], NEW))


def test_a_read_back_that_also_names_an_unfetched_record_gets_no_write_for_the_fetched_one(studio):
    question = f"Booking {ID} stays as it is. Shall I cancel booking {NEW.bookings[1]['booking_id']}?"
    turns = served_turns(studio, [*START, Assistant(question), User("Yes.")], NEW)
    assert ("cancel_booking", {"booking_id": ID}) not in writes(turns)


def test_nothing_is_read_before_the_user_is_identified(studio):
    turns = served_turns(studio, [User(f"I am member {NEW.id}. When is booking {ID}?")], NEW)
    assert not any(turn.calls for turn in turns)


def test_nothing_is_read_after_identification_has_failed(studio):
    turns = served_turns(studio, [User(f"When is booking {ID}? My email is nobody@example.org.")], NEW)
    assert [name for turn in turns for name, _ in turn.calls] == ["find_member"]


@pytest.mark.parametrize(
    "words",
    [
        f"My email is {NEW.email}. My wife's email is {STRANGER.email}.",
        f"My email is not {STRANGER.email}.",
    ],
)
def test_a_user_is_not_identified_as_someone_else_whom_they_name(studio, words):
    turns = served_turns(studio, [User(f"When is booking {ID}? {words}")], NEW, STRANGER)
    assert STRANGER.email not in repr(turns)


def test_no_reply_tells_of_another_persons_record_that_the_model_fetched(studio):
    foreign = STRANGER.bookings[0]
    opening = introduced(NEW, f"When is booking {foreign['booking_id']}?")
    turns = served_turns(studio, [*opening, *identified(NEW), *looked_up(foreign)], NEW, STRANGER)
    assert not [turn.text for turn in turns if foreign["booking_id"] in turn.text]
