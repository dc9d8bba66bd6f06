import pytest

from wellworn.routines.edits import insert, replace, set_value, value_of

LOCK = 'version = 3\r\n[a]\r\n  version = "1"  # x\r\n[b]\r\nname: b'


@pytest.mark.parametrize(
    ("place", "old"),
    [
        ({"after": 'version = "'}, "1"),
        ({"after": "name: "}, "b"),
        ({"after": "version = ", "before": " ", "under": "[a]"}, '"1"'),
    ],
)
def test_a_value_is_replaced_and_all_else_stays(place, old):
    assert value_of(LOCK, **place) == old
    head, _, tail = LOCK.rpartition(old)
    assert set_value(LOCK, value="2", **place) == f"{head}2{tail}"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"after": "version"}, "2 lines start with"),
        ({"after": "name: ", "under": "[a]"}, "no line under"),
        ({"after": "name: ", "under": "[c]"}, "no line reads"),
        ({"after": "name: ", "before": ","}, "does not follow"),
        ({"after": "name: ", "value": "a\nb: c"}, "would not stay inside"),
        ({"after": 'version = "', "value": '1"'}, "would not stay inside"),
        ({"after": 'version = "', "value": "1\\"}, "would not stay inside"),
    ],
)
def test_a_place_that_is_not_clear_or_a_value_that_leaves_it_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        set_value(LOCK, **{"value": "2"} | options)


@pytest.mark.parametrize(
    ("text", "place", "expected"),
    [
        ("\ufeff# Log\r\n## 1\r\n", {"under": "# Log"}, "\ufeff# Log\r\na\r\nb\r\n## 1\r\n"),
        ("# Log\n\n## 2\n## 1\n", {"above": "## "}, "# Log\n\na\nb\n## 2\n## 1\n"),
        ("\ufeff## 1\n", {"above": "## "}, "\ufeffa\nb\n## 1\n"),
        ("# Log", {}, "# Log\na\nb\n"),
    ],
)
def test_lines_are_inserted_with_the_files_own_ends(text, place, expected):
    assert insert(text, "a\nb", **place) == expected


def test_a_text_is_replaced_only_where_it_stands_once():
    assert replace(LOCK, "[b]\nname", "[c]\nkey").endswith("\r\n[c]\r\nkey: b")
    with pytest.raises(ValueError, match="more than once"):
        replace(LOCK, "version", "x")
