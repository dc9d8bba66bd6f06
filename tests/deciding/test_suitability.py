"""Sensitive topics, and the language of a conversation."""

import pytest

from tests.deciding.desk import BOOKING, CANCEL_ON_REQUEST, GET, TELL_DAY, answer, decide
from tests.support.histories import called
from tests.support.near_misses import SENSITIVE
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.routines.guards import REPLY, Guard, Guarded, Lexicon
from wellworn.routines.reader import read_routine

CHEER = "I'd be happy to help you with that!"
GREET = f"routine: greet\nwhen: {{follows: user}}\nsteps:\n  - say: {CHEER}\n"
REPORT = """
routine: report
when: {follows: cancel_booking}
inputs: {sent: {type: object, from: arguments, tool: cancel_booking}}
steps: [say: %s]
"""
ENGLISH, FRENCH = "Your booking has been cancelled.", "Votre réservation est annulée pour de bon."
DONE = called("cancel_booking", "ok", booking_id="BK-1")


@pytest.mark.parametrize(
    "words",
    [
        *SENSITIVE,
        "The blade flew off and cut my son",
        "The ladder snapped and I broke my back",
        "I had an allergy attack from the cream",
        "We lost Dad in March",
        "I am taking this to a judge",
        "What personal data do you hold?",
        "I need to speak to a team lead",
    ],
)
def test_a_sensitive_message_reaches_the_model(words):
    assert decide(GREET, words).reason.startswith("the user's words touch on ")


@pytest.mark.parametrize(
    "words",
    [
        "The battery died, so I want to return it.",
        "The bulb burned out after a week.",
        "I ordered it by accident.",
        "Send the minutes to Sue.",
        "Move my meeting with the legal team.",
        "Email my manager that I am late.",
        "When is the fire drill?",
        "Book the tennis court for me.",
        "Delete my last email from Ann.",
        "Remove the card from my account.",
        "Change my data plan.",
        "I lost my card.",
        "Sure, I can share my details.",
        "Forward it to human resources.",
        "The strap is a bit tight.",
        "Mei Kovacs, 28236",
        "701 E El Camino Real",
    ],
)
def test_an_ordinary_message_is_still_served(words):
    assert answer(GREET, "Hello, I need some help.", Assistant("Go on."), words) == CHEER


def test_after_a_sensitive_message_routines_only_read():
    start = ["My wife died on Sunday.", Assistant("I am so sorry. What can I do?")]
    assert answer(GREET, *start, "Thanks, that is all.") is None
    assert answer(CANCEL_ON_REQUEST, *start, "Cancel booking BK-1") is None
    assert answer(TELL_DAY, *start, "When is booking BK-1?") == GET
    assert answer(TELL_DAY, *start, "When is booking BK-1?", called("get_booking", BOOKING, booking_id="BK-1")) is None


@pytest.mark.parametrize(
    "talk",
    [
        ["Bonjour, je voudrais annuler ma réservation BK-1."],
        ["Annulez BK-1"],
        ["BK-1 stornieren bitte"],
        ["Quiero cancelar la reserva BK-1"],
        ["Kun je boeking BK-1 annuleren?"],
        ["Отмените бронь BK-1"],
        ["BK-1をキャンセルしてください"],
        ["ยกเลิก BK-1"],
        ["Tafadhali ghairi BK-1"],
        ["BK-1", Assistant("Voulez-vous que je l'annule ?"), "ok"],
        ["Annulez BK-1", Assistant("Je l'annule, vous êtes sûr ?"), "Yes"],
        ["I have a booking.", Assistant("Which one is it?"), "Perdón, no hablo inglés. Es la BK-1"],
    ],
)
def test_an_english_report_is_not_served_in_another_language(talk):
    assert answer(REPORT % ENGLISH, *talk, DONE) is None


@pytest.mark.parametrize("talk", [["cancel BK-1"], ["BK-1"], ["Drop BK-1 for José de la Cruz, please."]])
def test_it_is_served_in_english(talk):
    assert answer(REPORT % ENGLISH, *talk, DONE) == ENGLISH


def test_names_do_not_make_a_reply_foreign():
    reply = "I found a Dentist at Ridge Group with Zimmer J Kirk MD in Los Gatos."
    assert answer(REPORT % reply, "Please cancel BK-1.", DONE) == reply


def test_a_routine_in_another_language_is_served_in_that_one_alone():
    assert answer(REPORT % FRENCH, "Je voudrais annuler ma réservation BK-1.", DONE) == FRENCH
    assert answer(REPORT % FRENCH, "I would like to cancel BK-1.", DONE) is None
    assert answer(REPORT % FRENCH, "Ich möchte die Buchung BK-1 stornieren.", DONE) is None


@pytest.mark.parametrize(
    ("words", "served"),
    [
        ("When is my booking BK-1?", True),
        ("Hello, I have a headache. Could you tell me the day of booking BK-1?", True),
        ("Is BK-1 on a Friday?", True),
        ("What is the fee for booking BK-1?", False),
        ("who teaches my booking BK-1", False),
        ("Put $30 towards booking BK-1.", False),
    ],
)
def test_a_learned_report_of_a_read_answers_no_request_on_another_subject(words, served):
    text = "routine: tell\nwhen: {follows: get_booking, guarded: true}\nsteps: [say: It is on Friday.]"
    guard = Guard(5, {}, lexicon=Lexicon("said: ", frozenset({"book"})))
    decider = Decider([Guarded(read_routine(text), {REPLY: guard})], Effects())
    verdict = decider.decide(Conversation((User(words), *called("get_booking", BOOKING, booking_id="BK-1"))))
    assert isinstance(verdict, Served) == served
