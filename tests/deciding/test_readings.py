"""A request gets its write only if it has one reading, whoever wrote the routine."""

import json
from dataclasses import replace
from functools import cache

import pytest

from tests.deciding.desk import answer
from tests.learning.test_requests import drafted
from tests.support import marina
from tests.support.histories import called, tool
from tests.support.near_requests import CLOSED, KINDS, PAGE, RENAME, SCRAP, WEN, Case, near_requests
from wellworn.messages.model import Assistant, Result
from wellworn.routines.guards import Guard, Guarded, input_key
from wellworn.routines.reader import read_routine

WRITTEN = (
    """
routine: page
when: {requests: "Page {name} with '{text}'"}
inputs:
  name: {from: request, pattern: '\\w+'}
  text: {from: request, pattern: <quoted>}
steps:
  - set_var: {book: {wen: wen.laurent@quay.test}}
  - find_skipper: {who: "${inputs.name}"}
  - notify_skipper: {to: "${book[inputs.name]}", text: "${inputs.text}"}
""",
    """
routine: scrap
when: {requests: "Scrap all launches with {name}"}
inputs:
  name: {from: request, pattern: <word>}
steps:
  - search_launches: {skipper: "${inputs.name}", output: found}
  - for_each:
      var: one
      in: ${found}
      steps:
        - scrap_launch: {launch: "${one.launch}"}
""",
    """
routine: rename
when: {requests: "Rename launch {launch} to {title}"}
inputs:
  launch: {from: request, pattern: 'L\\d+'}
  title: {from: request, pattern: '.+'}
steps:
  - rename_launch: {launch: "${inputs.launch}", title: "${inputs.title}"}
""",
)


@cache
def learned():
    return drafted(marina.errands(12, marina.JOBS_WITH_NAMES))


def written():
    return [Guarded(read_routine(text)) for text in WRITTEN]


@pytest.fixture(params=[learned, written])
def routines(request):
    return request.param()


@pytest.mark.parametrize("kind", KINDS)
def test_a_near_request_gets_no_write(routines, kind):
    cases = [case for seed in range(3) for case in near_requests(kind, seed)]
    assert [case for case in cases if case.writes(routines)] == []


def test_what_came_before_stops_each_job_that_writes_at_the_start(routines):
    entry = {"find_skipper": {"entry": None} if routines is learned() else [WEN]}
    for request in (PAGE, SCRAP, RENAME):
        assert Case(request, (), entry).writes(routines)
        assert not [
            one for one in near_requests("what came before") if Case(request, one.before, entry).writes(routines)
        ]


@pytest.mark.parametrize("before", CLOSED)
def test_a_request_after_closed_matters_gets_its_write(routines, before):
    assert Case(RENAME, before).writes(routines) == [("rename_launch", {"launch": "L4711", "title": "budget review"})]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (WEN, ["No one by that name.", "0 matches", "None", "", f"{WEN}, wz@quay.test"]),
        ({"email": WEN}, [{"email": None}, {"email": ""}, {}]),
        ([WEN], [[], [WEN, "wz@quay.test"]]),
    ],
)
def test_an_address_from_a_working_directory_is_used_only_if_it_is_one(usual, other):
    def answered(message, address):
        is_entry = isinstance(message, Result) and "entry" in message.text
        return replace(message, text=json.dumps(usual).replace(WEN, address)) if is_entry else message

    history = [
        replace(
            one,
            messages=tuple(answered(message, one.messages[-3].calls[0].arguments["to"]) for message in one.messages),
        )
        for one in marina.errands(12, marina.JOBS_WITH_NAMES[:1])
    ]
    routines, moved = drafted(history), json.loads(json.dumps(usual).replace("laurent", "zhou"))
    (write,) = Case(PAGE, results={"find_skipper": moved}).writes(routines)
    assert write[1]["to"] == "wen.zhou@quay.test"
    assert [one for one in other if Case(PAGE, results={"find_skipper": one}).writes(routines)] == []


def test_a_table_serves_where_the_directory_bears_it_out_or_answers_as_it_always_did():
    sent = [("notify_skipper", {"to": WEN, "text": "cast off"})]
    assert Case(PAGE).writes(learned()) == sent
    for entry in ([WEN], {"name": "Wen Laurent", "email": WEN}, f"Wen Laurent <{WEN}>"):
        assert Case(PAGE, results={"find_skipper": entry}).writes(written()) == sent


@pytest.mark.parametrize("courtesy", [" pls", " please", ", thanks!", " thx", " Pls"])
def test_a_courtesy_is_never_part_of_a_title(routines, courtesy):
    assert {one["title"] for _, one in Case(RENAME + courtesy).writes(routines)} <= {"budget review"}


@pytest.mark.parametrize("title", ["weekly summary", "Ilse Brandt", "Q3 2034", "the big race", "onboarding"])
def test_a_title_that_plainly_ends_is_taken(title):
    (write,) = Case(f"Rename launch L1 to {title}").writes(written())
    assert write[1]["title"] == title


def test_a_request_that_splits_in_two_ways_gets_no_write():
    routine = [Guarded(read_routine(WRITTEN[2].replace(r"L\d+", ".+")))]
    assert Case("Rename launch Road Home to Trial").writes(routine)
    assert not Case("Rename launch Road to Rome to Trial").writes(routine)


def test_namesakes_do_not_stop_a_job_that_asks_which_is_meant():
    routine = """
        routine: page
        when: {requests: "Page {name}"}
        inputs:
          name: {from: request, pattern: <word>}
        steps:
          - find_skipper: {who: "${inputs.name}", output: found}
          - choose: {var: who, among: "${found}", label: "${item.name}", question: "Which one?"}
          - confirm: Shall I page ${who.name}?
          - notify_skipper: {to: "${who.email}"}
    """
    found = [{"name": "Wen Laurent", "email": WEN}, {"name": "Wen Zhou", "email": "wen.zhou@quay.test"}]
    messages = ["Page wen", called("find_skipper", found, who="wen")]
    for words in ("Zhou", "Yes"):
        messages += [Assistant(answer(routine, *messages, tools=marina.TOOLS)), words]
    assert answer(routine, *messages, tools=marina.TOOLS) == (("notify_skipper", {"to": "wen.zhou@quay.test"}),)


def looked_up(inputs, *messages):
    """With guards that take any word after "am" for a first name, before a stop for a last, and any other value."""
    weights = {"first": {"previous: am": 20.0}, "last": {"next: .": 20.0}}
    guards = {
        input_key(name): Guard(bias=-10.0 if name in weights else 10.0, weights=weights.get(name, {}), threshold=0.5)
        for name in inputs
    }
    routine = f"""
        routine: identify
        when: {{follows: [user, find failed]}}
        inputs: {{{", ".join(f"{name}: {{from: user, {wanted}}}" for name, wanted in inputs.items())}}}
        steps:
          - find: {{{", ".join(f'{name}: "${{inputs.{name}}}"' for name in inputs)}}}
    """
    calls = answer(routine, *messages, guards=guards, tools=(marina.Tool("find", parameters={"type": "object"}),))
    return calls and calls[0][1]


EMAIL, EMAILS = {"email": "pattern: <address>"}, {"email": "pattern: <address>, type: list"}
NAMES = dict.fromkeys(("first", "last"), r"pattern: '\p{Lu}\p{Ll}+'")


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        (EMAIL, "It's a@example.com or maybe b@example.com"),
        (EMAILS, "It's a@example.com or maybe b@example.com"),
        (EMAILS, "a@example.com? Could be b@example.com"),
        (EMAIL, "I have used a@example.com. I think the account is under b@example.com"),
        ({"member": r"pattern: 'M-\d+'"}, "I am either M-17 or M-71"),
        (NAMES, "I am Mary Ann Van Der Berg."),
        (NAMES, "I am Ludwig van Beethoven."),
        (NAMES, "I am Ana Lucia Souza."),
        (NAMES, "I am Mary Ann, last name Smith."),
        (NAMES, "I am Mary St. John."),
        (NAMES, "I am Sean O'Brien."),
        (NAMES, "I am Mary Jones or Mary Smith."),
    ],
)
def test_nobody_is_looked_up_on_one_of_several_readings(inputs, words):
    assert looked_up(inputs, words) is None


def test_one_reading_is_looked_up():
    assert looked_up(NAMES, "Can you help? I am Mary Berg.") == {"first": "Mary", "last": "Berg"}
    assert looked_up(EMAIL, "It's b@example.com, not a@example.com") == {"email": "b@example.com"}
    assert looked_up(EMAILS, "Find a@example.com and b@example.com") == {"email": ["a@example.com", "b@example.com"]}
    failed = called("find", "Error: not found", email="a@example.com")
    assert looked_up(EMAIL, "a@example.com", failed, Assistant("Another?"), "b@example.com") == {
        "email": "b@example.com"
    }


def test_an_input_takes_an_email_address_by_the_name_that_collect_has_for_it():
    assert looked_up({"email": "pattern: <email>"}, "It's b@example.com") == {"email": "b@example.com"}
    routine = [Guarded(read_routine(WRITTEN[2].replace("'.+'", "<email>")))]
    assert Case(f"Rename launch L1 to {WEN}").writes(routine) == [("rename_launch", {"launch": "L1", "title": WEN})]


def test_a_long_name_is_collected_whole():
    routine = """
        routine: greet
        when: {mentions: [join]}
        steps:
          - collect: {var: name, pattern: <name>, question: "What is your name?"}
          - confirm: Shall I add ${name}?
          - add_member: {name: "${name}"}
    """
    said = ("I want to join", Assistant("What is your name?"), "Mary Ann Van Der Berg")
    assert answer(routine, *said, tools=(tool("add_member", "name"),)) == "Shall I add Mary Ann Van Der Berg?"
