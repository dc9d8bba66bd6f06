import pytest

from wellworn.language.words import name_words, text_of
from wellworn.messages.results import call_identity, follow, returned


@pytest.mark.parametrize(
    "text",
    [
        "Error: the room is full",
        "ValueError: bad day",
        "Booking not found",
        '"Error: quoted"',
        '{"error": "full"}',
        '{"errors": [{"code": 7}]}',
        '{"ok": false}',
        '{"success": false}',
        '{"status": "ERROR"}',
    ],
)
def test_a_result_worded_as_a_failure_has_failed(text):
    assert returned(text).failed


@pytest.mark.parametrize(
    "text",
    [
        '{"status": "failed", "reason": "too late"}',
        '{"statusCode": 500, "message": "Internal Server Error"}',
        '{"detail": "Not found"}',
        "Unable to cancel this booking.",
        "Cannot cancel a class that has begun.",
        "503 Service Unavailable",
    ],
)
def test_the_usual_failures_of_web_services_have_failed(text):
    assert returned(text).failed


@pytest.mark.parametrize("text", ["", "M-17", "[]", '{"error": null, "errors": []}', '{"note": "error in the flyer"}'])
def test_other_results_have_not_failed(text):
    assert not returned(text).failed


@pytest.mark.parametrize("text", ["0042", '{"a":', pytest.param("[" * 100_000, id="deep")])
def test_what_is_no_json_structure_stays_text(text):
    assert returned(text).value == text


def test_calls_that_mean_the_same_have_one_identity():
    assert call_identity("f", {"a": [2.0], "b": 1}) == call_identity("f", {"b": 1, "a": [2]})


@pytest.mark.parametrize("other", ["1", True, [1]])
def test_arguments_of_another_type_make_another_call(other):
    assert call_identity("f", {"a": 1}) != call_identity("f", {"a": other})


def test_a_path_goes_through_lists_and_maps_and_skips_dead_ends():
    rooms = {"east": {"mats": [1, 2]}, "west": {"mats": [3]}, "roof": None}
    assert follow(rooms, "*.mats.*") == [1, 2, 3]


def test_identifiers_of_any_style_give_the_same_words():
    assert name_words("getHTTPStatus") == name_words("get-http.status") == ["get", "http", "status"]


def test_a_phrase_in_a_negated_clause_is_held_but_not_affirmed():
    text = text_of("I won't cancel it, but I am moving it.")
    assert text.holds(text_of("cancel"))
    assert not text.affirms(text_of("cancel"))
    assert text.affirms(text_of("move"))
