import io
import json

import pytest

from tests.support.databases import every_row
from tests.support.histories import called
from tests.support.shed import BOOKED, LOANS, PROMPT, RENEW, REPAIR, WHEN, WHICH, WRITES, repair_of
from wellworn.history.history import History
from wellworn.history.records import record_of
from wellworn.library.library import Library
from wellworn.messages.model import Assistant, Conversation, System, Tool, User

RECORDED = Conversation(
    (
        System(PROMPT),
        User("I need a repair. I am ann@example.org"),
        *called("find_member", "M-17", email="ann@example.org"),
        *called("list_loans", LOANS, member_id="M-17"),
        Assistant("Of what?"),
    ),
    tuple(map(Tool, ("find_member", "list_loans", *WRITES))),
)
OPENING = [
    "I need a repair.",
    "model: Who are you?",
    "ann@example.org",
    'call find_member: {"email": "ann@example.org"}',
]
SCRIPT = "\n".join([*OPENING, "the saw", "", "customer: tomorrow", "yes", "result book_repair: done"])


@pytest.fixture
def library(store):
    History(store).add([RECORDED])
    library = Library(store)
    for text in (REPAIR, RENEW):
        library.add(text, "routine.yaml")
    return library


@pytest.fixture
def file(tmp_path):
    def write(text, name="script.txt", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


def events(outcome, *kinds):
    (played,) = outcome.json()
    return [event for event in played["events"] if event["kind"] in kinds]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_script_plays_against_proposed_routines_and_changes_nothing(cli, library, store, file, encoding):
    before = every_row(store)
    outcome = cli("routines", "try", "--file", file(SCRIPT, encoding=encoding), "--json")
    assert [one["text"] for one in events(outcome, "served")] == ["", WHICH, WHEN, repair_of(1, 7), "", BOOKED]
    assert [one["source"] for one in events(outcome, "result")] == ["history", "history", "given"]
    assert every_row(store) == before


def test_a_forwarded_turn_has_its_reason_and_on_request_every_routines(cli, library, file):
    script = file("I need a repair.")
    short = [
        "customer  I need a repair.",
        "forwarded book_repair: it waits for find_member",
        "model     (The model replies.)",
    ]
    assert cli("routines", "try", "--file", script).out.splitlines() == short
    assert [line.strip() for line in cli("routines", "try", "--file", script, "--why").out.splitlines()[2:4]] == [
        "- book_repair (proposed): it waits for find_member",
        "- renew_loan (proposed): no message has the words that it starts on",
    ]


def test_a_suspended_routine_plays_only_when_it_is_named(cli, library, file):
    library.suspend("book_repair")
    script = file("\n".join(OPENING))
    forwarded = events(cli("routines", "try", "--file", script, "--json"), "forwarded")
    assert forwarded[-1]["reason"] == "book_repair: it is suspended"
    assert events(cli("routines", "try", "book_repair", "--file", script, "--json"), "served")[-1]["text"] == WHICH


def test_a_yaml_file_needs_no_store_and_a_missing_result_stops_it(cli, home, file, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join([*OPENING, "result find_member: M-17"])))
    code, out, _ = cli("routines", "try", file(REPAIR, "repair.yaml"))
    assert (code, home.exists()) == (0, False)
    assert out.splitlines()[-1].endswith("add the line: result list_loans: …")


def test_a_recording_is_followed_turn_by_turn(cli, library, file):
    outcome = cli("routines", "try", "--file", file(json.dumps(record_of(RECORDED).to_json()), "log"), "--json")
    turns = events(outcome, "served", "forwarded", "model")
    assert [one["kind"] for one in turns] == ["forwarded", "model", "served", "model", "served", "model"]
    assert [one["text"] for one in turns[-2:]] == [WHICH, "Of what?"]


def test_at_the_keyboard_the_person_is_customer_model_and_tool(cli, library, monkeypatch):
    typed = ["Renew the drill", "call find_member: nonsense", OPENING[-1], "yes", "done"]
    keyboard = io.StringIO("\n".join(typed) + "\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    code, out, err = cli("routines", "try")
    assert (code, 'writes renew_loan {"loan_id": "L-1041"}' in out, "It is renewed." in out) == (0, True, True)
    assert ("must be a JSON object" in err, err.count("result of")) == (True, 1)


def test_a_tool_that_is_never_served_is_the_reason(cli, library, home, file):
    home.mkdir(exist_ok=True)
    (home / "wellworn.toml").write_text('[tools]\nnever_served = ["list_*"]')
    assert "book_repair: list_loans is never served" in cli("routines", "try", "--file", file("\n".join(OPENING))).out


@pytest.mark.parametrize(
    ("text", "encoding", "problem"),
    [
        ("\n", "utf-8", "script.txt: has no message"),
        ("model: Hello", "utf-8", "script.txt:1: comes before the customer"),
        ("Hi\ncall me: Ann", "utf-8", "script.txt:2: the arguments of me"),
        ("Hi\nCafé au lait", "latin-1", "script.txt:2: is not UTF-8"),
        ('{"no": "history"}', "utf-8", "No conversation was found"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_line(cli, library, file, text, encoding, problem):
    code, _, err = cli("routines", "try", "--file", file(text, encoding=encoding))
    assert (code, problem in err) == (1, True)


def test_what_a_terminal_would_act_on_is_spelled_out(cli, library, file):
    assert "\\x1b[2J" in cli("routines", "try", "--file", file("Hi \x1b[2J")).out


def test_without_routines_it_says_what_to_do(cli, file):
    code, _, err = cli("routines", "try", "--file", file("Hi"))
    assert (code, "Name a YAML file" in err) == (1, True)
