import pytest

from tests.deciding.desk import answer
from tests.support.histories import called
from wellworn.messages.model import Assistant, System

ID = r"pattern: 'BK-\d+'"
YOGA = called("get_booking", {"id": "BK-1", "activity": "yoga"}, booking_id="BK-1")
JUDO = called("get_booking", {"id": "BK-2", "activity": "judo"}, booking_id="BK-2")
MISSING = called("get_booking", "Error: no booking", booking_id="BK-3")


def found(wanted, *messages, shown="inputs.it"):
    """The value that an input takes, as text."""
    routine = f"""
        routine: show
        when: {{follows: [user, get_booking, get_booking failed]}}
        inputs:
          known: {{type: list, from: results, tool: get_booking, default: []}}
          it: {{{wanted}}}
        steps:
          - say: ${{{shown}}}
    """
    return answer(routine, *messages)


def test_a_value_comes_from_the_users_words_even_in_an_earlier_message():
    assert found(f"from: user, {ID}", "It is BK-12.", Assistant("I see."), "Well?") == "BK-12"


@pytest.mark.parametrize("words", ["BK-1 or BK-2", "no idea", "XBK-1", "BK-1x", "BK-1.5", "BK-1@example.org"])
def test_a_value_needs_exactly_one_whole_match(words):
    assert found(f"from: user, {ID}", words) is None


def test_what_tools_and_the_agent_wrote_is_not_the_users_words():
    assert found(f"from: user, {ID}", "Hello", Assistant("Is it BK-1?"), "Look it up", YOGA) is None


def test_a_list_takes_each_match_once():
    assert found(f"type: list, from: user, {ID}", "BK-2, BK-1 and BK-2") == "BK-2, BK-1"


def test_choices_turn_a_phrase_into_its_value():
    assert found("from: user, choices: {hot yoga: HY, yoga: Y}", "Some Hot Yoga please") == "HY"


def test_a_number_keeps_its_type():
    assert found(r"type: integer, from: user, pattern: '\d+'", "We are 4", shown="inputs.it + 1") == "5"


def test_a_default_stands_in_for_no_match_but_not_for_two():
    assert found(f"from: user, {ID}, default: BK-0", "Hello") == "BK-0"
    assert found(f"from: user, {ID}, default: BK-0", "BK-1 or BK-2") is None


def test_a_value_from_the_prompt_cannot_be_given_by_the_user():
    assert found(f"from: prompt, {ID}", System("The booking is BK-7."), "It is BK-8") == "BK-7"
    assert found(f"from: prompt, {ID}", "It is BK-8") is None


def test_a_value_comes_from_the_reply_that_the_user_answers():
    assert found(f"from: read_back, {ID}", "BK-1", Assistant("Do you mean BK-2?"), "Yes") == "BK-2"


@pytest.mark.parametrize(
    ("question", "value"),
    [("The judo class?", "BK-2"), ("BK-1?", "BK-1"), ("Yoga and judo?", None), ("Not judo?", None), ("BK-9?", None)],
)
def test_a_read_back_must_name_exactly_one_known_record(question, value):
    wanted = "type: object, from: read_back, among: '${inputs.known}', by: [id, activity]"
    assert found(wanted, "Hello", YOGA, JUDO, Assistant(question), "Yes", shown="inputs.it.id") == value


def test_result_is_that_of_the_latest_successful_call():
    assert found("from: result, tool: get_booking, path: activity", "Hello", YOGA, JUDO, MISSING) == "judo"


def test_results_are_those_of_every_successful_call():
    wanted = "type: list, from: results, tool: get_booking, path: activity"
    assert found(wanted, "Hello", YOGA, MISSING, JUDO) == "yoga, judo"


def test_by_keeps_the_records_that_the_user_spoke_of():
    wanted = "type: list, from: results, tool: get_booking, path: id, by: activity"
    assert found(wanted, "About my judo class", YOGA, JUDO) == "BK-2"


def test_arguments_are_those_of_the_latest_successful_call():
    assert found("from: arguments, tool: get_booking, path: booking_id", "Hello", YOGA, MISSING) == "BK-1"


def test_error_is_the_text_of_a_failure_that_has_just_happened():
    assert found("from: error, tool: get_booking", "Hello", MISSING) == "Error: no booking"
    assert found("from: error, tool: get_booking", "Hello", MISSING, YOGA) is None


def test_an_expression_in_a_result_stays_text():
    result = called("get_booking", {"activity": "${1 + 1}"}, booking_id="BK-1")
    assert found("from: result, tool: get_booking, path: activity", "Hello", result) == "${1 + 1}"
