import pytest

from wellworn.language.options import is_denied, names_all, names_another, namings

LAMPS = ("Desk lamp, black (A-10041)", "Desk lamp, white (A-10052)", "Floor fan, white (A-20963)")


def wanted(text, labels=LAMPS, *, asked=True):
    return [one.option + 1 for one in namings(labels, text, asked=asked) if not one.denied]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("2", [2]),
        ("two please", [2]),
        ("#3", [3]),
        ("option 1", [1]),
        ("the last one", [3]),
        ("1 and 3", [1, 3]),
        ("the 2nd", [2]),
        ("a-10052", [2]),
        ("the one ending in 0963", [3]),
        ("the fan", [3]),
        ("the white lamp", [2]),
        ("the lamp", [1, 2]),
        ("the flor one", [3]),
        ("the fan, not the black lamp", [3]),
        ("4", []),
        ("0", []),
        ("that one", []),
        ("", []),
    ],
)
def test_an_answer_names_options(text, places):
    assert wanted(text) == places


@pytest.mark.parametrize("text", ["2", "the second one", "First of all, hello"])
def test_a_place_counts_only_where_the_list_was_shown(text):
    assert wanted(text, asked=False) == []


def test_a_number_that_is_in_a_label_is_not_a_place():
    assert wanted("2", ("2 days", "1 day", "5 days")) == [1]


def test_a_number_among_a_labels_details_is_still_a_place():
    assert wanted("2", ("Clamp, size 2", "Vice, size 5")) == [2]


def test_a_no_that_belongs_to_a_label_denies_nothing():
    assert wanted("It is no longer needed", ("no longer needed", "ordered by mistake")) == [1]


@pytest.mark.parametrize(
    ("text", "denied"),
    [("not the fan", True), ("instead of the fan", True), ("No, the fan", False), ("not that, but the fan", False)],
)
def test_a_denial_reaches_to_the_end_of_its_clause(text, denied):
    assert is_denied(text, text.index("fan")) is denied


@pytest.mark.parametrize(
    ("text", "every"), [("all of them", True), ("both", True), ("that's all", False), ("not all", False)]
)
def test_all_means_every_option_only_where_it_asks_for_them(text, every):
    assert names_all(text) is every


@pytest.mark.parametrize(
    ("text", "other"), [("W99999", True), ("W10041", False), ("not W99999", False), ("in 2031", False)]
)
def test_an_id_of_the_same_form_is_another_record(text, other):
    assert names_another(("Lamp (W10041)", "Fan (W20963)"), text) is other


@pytest.mark.parametrize(("text", "other"), [("A-99999", True), ("a-10041", False), ("my zip is 99999", False)])
def test_so_is_one_with_a_hyphen(text, other):
    assert names_another(LAMPS, text) is other
