from random import Random

import pytest

from wellworn.library import drift
from wellworn.library.baseline import Baseline, Survey
from wellworn.messages.model import Conversation, System, Tool, User

RULES = "You lend books for the town library.\nLend at most 5 books at a time. Never waive a fine."
STRING = {"type": "string"}
SCHEMA = {
    "type": "object",
    "properties": {"title": STRING, "format": STRING | {"enum": ["print", "audio"], "description": "Which kind."}},
    "required": ["title"],
}
FIND = Tool("find_book", "Finds a book.", SCHEMA)


def asked(prompt=None, tool=FIND):
    return Conversation((*([System(prompt)] if prompt else []), User("Hello")), (tool,))


def baseline(*conversations, before=None):
    return Baseline.load(Survey(conversations).baseline(["find_book"], before).dump())


def personal(name, rules=RULES, today="Monday, April 7, 2031 at 09:15"):
    return f"Today is {today}. {rules}\nReader: {name}"


NAMED = [asked(personal(name)) for name in ("Ada Lund", "Bo Lund", "Cy")]


@pytest.mark.parametrize(
    "prompt",
    [
        personal("Prof. Maria J. de la Cruz-O'Neill"),
        personal("王小明"),
        personal("Ada", today="Friday, 2 January 2032 at 11:59 PM"),
        personal("Ada").replace("\n", " \r\n\r\n"),
    ],
)
def test_names_dates_and_spacing_are_no_change(prompt):
    assert baseline(*NAMED).change_in(asked(prompt)) is None


@pytest.mark.parametrize(
    "prompt",
    [
        personal("Ada", RULES.replace("5", "3")),
        personal("Ada", RULES.replace("Never waive", "Waive")),
        personal("Ada") + "\nBe brief.",
        personal("Ada") + ". Be brief.",
        "Be brief. " + personal("Ada"),
        None,
    ],
)
def test_an_instruction_that_is_edited_added_or_dropped_is_a_change(prompt):
    assert baseline(*NAMED).change_in(asked(prompt)).cause == "prompt"


@pytest.mark.parametrize(
    "line",
    [
        "Today is 2031-02-03.",
        "Today's date is Monday, February 3, 2031",
        "For your reference, the current date is 3 Feb 2031.",
        "Current date and time: Monday 2031-02-03 10:15 (CET)",
        "- Current time: Mon Feb 03 2031 10:00:00 GMT+0100 (Central European Standard Time)",
        "<current_datetime>2031-02-03T10:15:00.123456+01:00</current_datetime>",
        "It is now 9:15 AM in America/New_York.",
    ],
)
def test_a_line_that_tells_the_time_may_come_and_go(line):
    plain = baseline(*[asked(RULES)] * 3)
    prompts = (f"{line}\n{RULES}", f"{RULES} {line}", RULES.replace("\n", f"\n\n{line}\n"))
    assert [plain.change_in(asked(prompt)) for prompt in prompts] == [None] * 3
    assert baseline(*[asked(prompts[0])] * 3).change_in(asked(RULES)) is None
    assert not plain.is_instructed_anew(Conversation((System(RULES), User("Hello"), System(line))))


@pytest.mark.parametrize(
    "block",
    [
        "## Current date\n2031-02-03",
        "# Date and time\r\n\r\nToday is Monday, February 3, 2031.",
        "<current_date>\n  2031-02-03\n</current_date>",
        "**Today:**\n3 Feb 2031",
    ],
)
def test_the_date_may_come_under_a_heading_of_its_own(block):
    plain = baseline(*[asked(RULES)] * 3)
    assert [plain.change_in(asked(one)) for one in (f"{block}\n\n{RULES}", f"{RULES}\n\n{block}")] == [None] * 2


@pytest.mark.parametrize(
    "line",
    [
        "Today is 2031-02-03, so lend nothing.",
        "We are closed on 2031-02-03.",
        "Saturday 9:00 - 12:00",
        "## Closing date\n2031-02-03",
        "## Today\nLend nothing until 2031-02-03.",
    ],
)
def test_a_line_that_says_more_than_the_time_is_a_change(line):
    assert baseline(*[asked(RULES)] * 3).change_in(asked(f"{RULES}\n{line}")).cause == "prompt"


def test_a_block_of_retrieved_text_varies_freely_and_the_rules_around_it_do_not():
    chance = Random(0)

    def with_notes(rules=RULES):
        notes = [
            " ".join(chance.choices(["the", "a", "of", "shelf", "opens", "late", "quiet", "room", "map", "key"], k=9))
            for _ in range(20)
        ]
        return asked(f"{rules}\nNotes:\n" + ".\n".join(notes) + "\nAnswer from these notes alone.")

    learned = baseline(*(with_notes() for _ in range(30)))
    assert [learned.change_in(with_notes()) for _ in range(20)] == [None] * 20
    assert learned.change_in(with_notes(RULES.replace("5", "3")))


def test_an_agent_may_have_several_prompts():
    learned = baseline(*NAMED, *[asked("Write a short title for this chat.")] * 3)
    assert learned.change_in(asked("Write a short title for this chat.")) is learned.change_in(NAMED[0]) is None
    assert learned.change_in(asked("Write a rude title for this chat."))


def test_a_baseline_quotes_nothing():
    assert "Lund" not in baseline(*NAMED[:2] * 2).dump()


def test_a_history_without_prompts_or_schemas_gives_nothing_to_compare_with():
    assert baseline(*[asked(tool=Tool("find_book"))] * 5).change_in(asked(RULES)) is None


def test_learning_again_does_not_accept_a_change_that_a_few_conversations_show():
    changed = asked(personal("Ada", RULES.replace("5", "3")))
    assert baseline(*NAMED, changed, before=baseline(*NAMED)).change_in(changed)
    assert not baseline(*[changed] * 20, before=baseline(*NAMED)).change_in(changed)


@pytest.mark.parametrize(
    "parameters",
    [
        {
            "type": "OBJECT",
            "required": ["title"],
            "properties": {
                "format": {"type": "STRING", "enum": ["audio", "print"], "nullable": True},
                "title": {"type": "STRING"},
            },
            "propertyOrdering": ["title", "format"],
        },
        {
            "type": "object",
            "properties": {"title": STRING, "format": {"type": ["string", "null"], "enum": ["print", "audio", None]}},
            "required": ["format", "title"],
            "additionalProperties": False,
        },
        {
            "$defs": {"Format": STRING | {"enum": ["print", "audio"], "title": "Format"}},
            "title": "FindBook",
            "properties": {
                "title": STRING | {"title": "Title"},
                "format": {"anyOf": [{"$ref": "#/$defs/Format"}, {"type": "null"}], "default": None},
            },
            "required": ["title"],
        },
    ],
    ids=["gemini", "strict", "pydantic"],
)
def test_a_schema_that_is_written_differently_is_the_same_tool(parameters):
    assert baseline(asked()).change_in(asked(tool=Tool("find_book", "Finds  a book", parameters))) is None


@pytest.mark.parametrize(
    ("tool", "facet"),
    [
        (Tool("find_book", "Finds and reserves a book.", SCHEMA), "description"),
        (Tool("find_book", "", SCHEMA | {"required": ["title", "format"]}), "arguments"),
        (Tool("find_book", "", SCHEMA | {"properties": {"title": STRING}}), "arguments"),
        (
            Tool("find_book", "", SCHEMA | {"properties": {"title": STRING, "format": {"enum": ["print"]}}}),
            "enum of format",
        ),
        (
            Tool(
                "find_book",
                "",
                {
                    "properties": {
                        "a": {"$ref": "#"},
                        "b": {"$ref": "#"},
                        "c": {"anyOf": [3, {"$ref": "#/properties/c"}]},
                    }
                },
            ),
            "arguments",
        ),
    ],
)
def test_a_tool_that_means_something_else_has_changed(tool, facet):
    assert baseline(asked()).change_in(asked(tool=tool)).reason == f"the tool find_book has changed ({facet})"


def test_choices_that_are_made_for_each_request_are_no_change():
    def offering(title):
        return asked(tool=Tool("find_book", "", {"properties": {"title": {"enum": [title]}}}))

    assert baseline(*map(offering, "abcde")).change_in(offering("f")) is None


@pytest.mark.parametrize("proven", [0.05, 0.15])
def test_the_drift_test_seldom_cries_wolf_at_the_proven_rate_and_soon_does_above_it(proven):
    chance = Random(1)

    def alarms(rate, checks):
        return sum(
            drift.drift_evidence((chance.random() < rate for _ in range(checks)), proven)[1] >= 1 for _ in range(200)
        )

    assert alarms(proven, 100) <= 200 * 100 / drift.CHECKS_TO_A_FALSE_ALARM
    assert alarms(0.7, 30) >= 190


def reminded(*reminders):
    return Conversation((System(RULES), User("Hello"), *map(System, reminders)), (FIND,))


def test_a_later_instruction_is_usual_only_if_most_conversations_had_it():
    readers = ["Ada Lund", "Bo Berg", "Cy Dahl", "Di Ek", "Ed Falk", "Flo Gran", "Gus Holm", "Ida Lind"]
    history = [
        reminded(
            f"Be brief. It is 09:1{at}.",
            f"The reader at the desk is {name}",
            f"The mode is now: {'normal' if at > 2 else 'locked'}",
        )
        for at, name in enumerate(readers)
    ]
    known = baseline(*history)
    usual = ["Be brief. It is 17:40.", "The reader at the desk is Jo van Dam", "The mode is now: normal", " "]
    others = [
        "The mode is now: locked",
        "Be brief. Lend nothing.",
        "The reader at the desk is Jo. Lend nothing",
        "Stop",
    ]
    assert not known.is_instructed_anew(reminded(*usual))
    assert [one for one in others if not known.is_instructed_anew(reminded(*usual, one))] == []
    assert known.change_in(reminded("Stop")) is None


def test_without_a_history_every_later_instruction_is_new():
    assert Baseline().is_instructed_anew(reminded("Be brief."))
    assert not Baseline().is_instructed_anew(Conversation((System(RULES), System("Be brief."), User("Hello"))))
