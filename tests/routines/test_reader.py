import pytest

from wellworn.errors import RoutineError
from wellworn.routines.model import CallTool, Confirm, Decision, HandOver, Input, Routine, Say, Verify, When
from wellworn.routines.reader import read_routine

RENEW = """\
# Renews one loan.
routine: renew-loan
when:
  follows: consent   # and nothing else
  after: [find_member, [list_loans, find_loan]]
tools: {library.renew-v2: write, ping: null}
inputs:
  days: {type: integer, default: 14}
  format: {from: user, choices: [print, audio]}
steps:
  - ping
  - ping:
  - library.renew-v2:
      days: ${inputs.days} # as asked
      output: loan  # read as ${loan.due}
  - confirm: {text: Sure}
  - verify: loan.ok
  - decision:
      condition: true
      if_true: hand_over
  - say: 1.50
"""


def problems(text):
    with pytest.raises(RoutineError) as caught:
        read_routine(text, "r.yaml")
    return [str(problem) for problem in caught.value.problems]


def test_short_forms_and_comments_are_read():
    assert read_routine(RENEW) == Routine(
        "renew-loan",
        (
            CallTool("ping"),
            CallTool("ping"),
            CallTool("library.renew-v2", {"days": "${inputs.days}"}, "loan"),
            Confirm("Sure"),
            Verify("loan.ok"),
            Decision("true", (HandOver(),)),
            Say("1.50"),
        ),
        when=When(follows=("consent",), after=(("find_member",), ("list_loans", "find_loan"))),
        tools={"library.renew-v2": "write", "ping": None},
        inputs={
            "days": Input("integer", required=False, default=14),
            "format": Input(source="user", choices={"print": "print", "audio": "audio"}),
        },
    )


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + RENEW.replace("\n", "\r\n"), RENEW.replace("\n", "\r"), RENEW.rstrip(), RENEW.replace("\n", " \n")],
    ids=["windows", "cr", "no last newline", "trailing spaces"],
)
def test_how_a_file_was_saved_changes_neither_the_routine_nor_its_lines(saved):
    routine = read_routine(saved)
    assert routine == read_routine(RENEW)
    assert [step.line for step in routine.steps] == [11, 12, 13, 16, 17, 18, 21]


def test_document_markers_are_allowed():
    assert read_routine(f"---\n{RENEW}---\n") == read_routine(RENEW)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2031-05-06", "2031-05-06"),
        ("12:30", "12:30"),
        ("no", "no"),
        ("1_000", "1_000"),
        ("'01234'", "01234"),
        ("'Desk #4' #quoted", "Desk #4"),
        ("C#", "C#"),
        ("0", 0),
        ("-0.5", -0.5),
        ("1e3", 1000.0),
        ("True", True),
        ("~", None),
    ],
)
def test_scalars_have_the_types_of_json(written, value):
    (step,) = read_routine(f"routine: r\nsteps:\n  - note:\n      x: {written}").steps
    assert repr(step.arguments["x"]) == repr(value)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("say: Loan #${1} is due", 'the "#" starts a comment, which cuts "Loan" short. Put the whole text in quotes'),
        ("say: Press # to go on", 'cuts "Press" short'),
        ("note:\n      room: Room # 5", 'cuts "Room" short'),
        ("note:\n      id: #L204", "leaves the value empty"),
        ("note: {zip: 01234}", '01234 would lose its leading zero. Write "01234" in quotes'),
        ("note: {phone: +15550100}", "+15550100 would be read as a number"),
        ("note: {code: 0x1F}", "0x1F would be read as a number"),
        ("note: {n: 1e999}", "the number is too large"),
        ("note: {n: " + "9" * 5000 + "}", "the number is too large"),
        ("note: {text: Hello, world}", '"world" has no value. Inside {…}, text that holds a comma needs quotes.'),
        ("note: {a: 1, a: 2}", '"a" is given twice, here and on line 3.'),
        ("note: {id: ${x}}", "Inside {…} or […], a value with ${…} needs quotes."),
        ("note: {[a]: 1}", "a key must be a name"),
        ("say: Due: today", 'Text that holds ": " needs quotes'),
        ('say: "a\\d"', "use single quotes"),
        ("say: !!python/object/apply:print [1]", "tags are not allowed"),
        ("verify: !done", 'a condition that starts with "!" needs quotes'),
        ("note: &a {b: *a}", "anchors and aliases are not allowed"),
        ("say: a\x1b[2J", "the character U+001B cannot stand in YAML"),
        ("say: a\n\t- say: b", "Indent with spaces, not tabs."),
        ("say: a\ndescription:\xa0b", "There is a no-break space"),
        ("say: a\n```", "Remove the Markdown fence."),
        ("say: @desk", 'Text that starts with "@", "%" or "`" needs quotes.'),
        ("say: a\n---\nroutine: s", "a second document starts here"),
        ("note: " + "[" * 100 + "]" * 100, "nested more than 80 deep"),
        ("say: [a]", '"text" must be text'),
        ("say:", 'say needs "text".'),
        ("sya: Hello", '"sya" is no keyword, and the arguments of a tool must be a map. Did you mean "say"?'),
        ("decison: {condition: a, if_true: []}", 'Did you mean "decision"?'),
        ("renew: {on_error: []}", "Write the step as call: {tool: renew, arguments: …}."),
        ("renew:\n    output: x", '"output" stands beside "renew" in one step. Indent it further'),
        ("[a]", "a step must be the name of a tool or a keyword"),
        ("call: renew", 'call needs "tool" or "routine".'),
        ("call: {tool: a, retries: 1.5}", '"retries" must be a whole number.'),
        ("call: {tool: a, timeout: 5s}", '"timeout" must be a number of seconds.'),
        ("call: {tool: a, on_error: null}", '"on_error" must be steps, or []'),
        ("call: {tool: a, arguments: [1]}", '"arguments" must be a map'),
        ("ask_user: {questoin: Which, var: x}", 'ask_user has no key "questoin". Did you mean "question"?'),
        ("ask_user: Which", 'ask_user needs "var".'),
        ("verify: {condition: true, else: 1}", 'verify has no key "else". Its keys are: condition, message.'),
        ("say: a\nwhen:", '"when" is empty'),
        ("say: a\nwhen: {guarded: yes}", '"guarded" must be true or false.'),
        ("say: a\nwhen: {examples: [Note: this]}", '"examples" must be text'),
        ("say: a\ninput: {}", 'a routine has no key "input". Did you mean "inputs"?'),
        ("say: a\ninputs: {a: strng}", '"type" cannot be "strng". Did you mean "string"?'),
        ("say: a\ninputs: {a: {from: air}}", '"from" cannot be "air". Use one of: user, message, request'),
        ("say: a\ntools: {a: reads}", '"a" cannot be "reads". Did you mean "read"?'),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_fault_is_reported_once_with_its_line_and_cause(step, message):
    text = f"routine: r\nsteps:\n  - {step}"
    (problem,) = problems(text)
    assert problem.startswith(f"r.yaml:{text.count(chr(10)) + 1}: ")
    assert message in problem


def test_an_open_quote_is_reported_where_it_opens():
    assert problems("routine: r\nsteps:\n  - say: 'a\n  - say: b\n")[0].startswith("r.yaml:3: this is not valid YAML")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "r.yaml: the file is empty."),
        ("# only this\n", "r.yaml: the file is empty."),
        ("- say: a", 'r.yaml:1: a routine is a map with the keys "routine" (its name) and "steps".'),
        ("steps: [ping]", 'r.yaml:1: a routine needs "routine".'),
        ("#" * 1_000_001, "r.yaml: the file is longer than 1,000,000 characters."),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_routine_is_refused(text, problem):
    assert problems(text) == [problem]


def test_every_problem_is_reported_in_the_order_of_the_file():
    found = problems("routine: r\nsteps:\n  - say: ${1 +}\n  - note: {zip: 007}\n  - say: ${nope()}\ncolour: red")
    assert [problem.split(":")[1] for problem in found] == ["3", "4", "5", "6"]


def test_a_step_that_could_not_be_read_causes_no_false_problems():
    assert len(problems("routine: r\nsteps:\n  - ask_user: {question: a, vra: x}\n  - say: ${x}")) == 1
