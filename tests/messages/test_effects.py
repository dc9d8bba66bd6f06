import pytest

from wellworn.messages.effects import Effects
from wellworn.messages.model import Tool

SHELL = Effects(reads_when={"shell": {"command": ("ls *", "pwd")}})


@pytest.mark.parametrize(
    "name", ["get_booking", "listRooms", "calendar.search", "FetchInvoice", "find_by_name_and_day"]
)
def test_a_tool_named_by_a_verb_that_reads_is_a_read(name):
    assert Effects().of(Tool(name)) == "read"


@pytest.mark.parametrize(
    "name",
    ["frobnicate", "", "予約", "get_or_create_room", "find_and_book", "check_in", "book_view", "search_replace"],
)
def test_any_other_tool_is_a_write(name):
    assert Effects().of(Tool(name)) == "write"


@pytest.mark.parametrize(
    "name", ["reset_count", "increment_view_count", "archive_list", "unsubscribe_list", "void_check"]
)
def test_a_noun_that_looks_like_a_reading_verb_makes_no_read(name):
    assert Effects().of(Tool(name)) == "write"


def test_the_tools_own_word_outranks_its_name_and_the_routine():
    assert Effects().of(Tool("get_token", read_only=False), declared="read") == "write"
    assert Effects().of(Tool("weather", read_only=True)) == "read"


def test_a_routines_word_outranks_the_name():
    assert Effects().of(Tool("weather"), declared="read") == "read"
    assert Effects().of(Tool("get_token"), declared="write") == "write"


def test_settings_outrank_the_tools_own_word():
    assert Effects(writes=("get_*",)).of(Tool("get_room", read_only=True)) == "write"
    assert Effects(reads=("weather",)).of(Tool("weather", read_only=False)) == "read"


def test_a_tool_listed_both_ways_is_a_write():
    assert Effects(reads=("*",), writes=("get_token",)).of(Tool("get_token")) == "write"


@pytest.mark.parametrize("command", ["ls docs", "pwd"])
def test_a_call_that_fits_its_argument_pattern_is_a_read(command):
    assert SHELL.of(Tool("shell"), {"command": command}) == "read"


@pytest.mark.parametrize("command", ["touch a", "ls a; touch b", "ls a > b", "ls $(touch b)", "ls a\ntouch b", 7, None])
def test_a_call_that_goes_beyond_its_argument_pattern_is_a_write(command):
    assert SHELL.of(Tool("shell"), {"command": command}) == "write"
