import pytest

from wellworn.language.consent import asks_consent, is_plain_yes

QUESTION = "I can move bookings BK-1 and BK-2 from Monday to Friday. Shall I proceed?"


@pytest.mark.parametrize(
    "answer", ["yes", "Yes, please.", "OK, go ahead!", "Sounds good, thank you", "Yes, move bookings BK-1 and BK-2."]
)
def test_a_yes_with_nothing_added_is_plain(answer):
    assert is_plain_yes(answer, QUESTION)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Thanks",
        "No.",
        "Yes, but on Sunday.",
        "Yes, and close my account.",
        "Yes, BK-3.",
        "Yes. Actually, wait.",
        "Yes, don't.",
        "Please don\u2019t proceed",
        "Yes if it is free",
        "Yes?",
        "Sí, adelante",
        "Yes 不要",
        "ok \N{THUMBS DOWN SIGN}",
        pytest.param("yes " * 6000 + "no", id="a no past the length that is read"),
    ],
)
def test_anything_else_is_no_plain_yes(answer):
    assert not is_plain_yes(answer, QUESTION)


@pytest.mark.parametrize("answer", ["Yes, just BK-1.", "Yes, from Friday to Monday."])
def test_a_yes_that_changes_the_terms_in_the_questions_own_words_is_not_plain(answer):
    assert not is_plain_yes(answer, QUESTION)


@pytest.mark.parametrize(
    "answer",
    ["Let me confirm with her.", "I need to confirm that.", "Ok, let me look.", "How can I be sure", "Ok, I might."],
)
def test_a_word_of_assent_in_a_sentence_that_gives_none_is_no_yes(answer):
    assert not is_plain_yes(answer, QUESTION)


@pytest.mark.parametrize("reply", [QUESTION, "Please confirm the move.", "Is that correct (yes or no)?"])
def test_a_question_for_a_yes_asks_consent(reply):
    assert asks_consent(reply)


@pytest.mark.parametrize("reply", ["", "It is done.", "Shall I move it or cancel it?", "Which day would you like?"])
def test_a_statement_a_choice_or_a_question_for_details_asks_no_consent(reply):
    assert not asks_consent(reply)
