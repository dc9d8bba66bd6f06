import pytest

from tests.support.histories import called
from tests.support.shed import LOANS, REPAIR, Chat
from wellworn.errors import RoutineError
from wellworn.routines.expressions import ExpressionError, evaluate
from wellworn.routines.model import CallTool, Choose, Collect
from wellworn.routines.reader import read_routine
from wellworn.routines.writer import write_routine

CHOOSE = (
    "choose: {var: a, among: [x, y], question: Which, label: 'The ${item}', several: true, default: [x], after: to}"
)
COLLECT = "collect: {var: b, pattern: <date>, question: When, default: 2031-05-06, after: [on, by]}"


def routine(*steps):
    return read_routine("routine: r\nsteps:\n" + "".join(f"  - {step}\n" for step in steps), "r.yaml")


def test_every_key_is_read_and_written():
    read = routine(CHOOSE, COLLECT)
    assert read.steps == (
        Choose("a", ["x", "y"], "Which", "The ${item}", True, ["x"], ("to",)),
        Collect("b", "<date>", "When", "2031-05-06", ("on", "by")),
    )
    assert read_routine(write_routine(read)) == read


@pytest.mark.parametrize("name", ["choose", "collect"])
def test_without_a_var_the_name_is_a_tools(name):
    read = routine(f"{name}: {{pattern: a, question: b}}", f"call: {{tool: {name}, arguments: {{var: a}}}}")
    assert read.steps == (CallTool(name, {"pattern": "a", "question": "b"}), CallTool(name, {"var": "a"}))
    assert read_routine(write_routine(read)) == read


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ("choose: {var: a, question: Which}", "among"),
        ("choose: {var: a, among: text, question: Which}", 'needs a list after "among"'),
        ("choose: {var: a, among: '${loans}', question: Which}", 'nothing sets "loans"'),
        ("choose: {var: a, among: [x], question: 'Which ${item}'}", 'nothing sets "item"'),
        ("choose: {var: a, among: [x], question: Which, lable: b}", 'Did you mean "label"'),
        ("choose: {var: a, among: [x], question: Which, several: 2}", "true or false"),
        ("collect: {var: a, pattern: <colour>, question: Which}", "The kinds are <date>"),
        ("collect: {var: a, pattern: '(', question: Which}", "pattern"),
        ("collect: {var: inputs, pattern: <date>, question: Which}", "inputs"),
    ],
)
def test_a_mistake_is_reported_with_its_line(step, problem):
    with pytest.raises(RoutineError, match=f"r.yaml:3: .*{problem}"):
        routine(step)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("money('1234.5', '$')", "$1,234.50"),
        ("more_or_less(2.5, '$')", "$2.50 more"),
        ("more_or_less(-3)", "3.00 less"),
        ("more_or_less(0)", "none"),
        ("region_code('New York')", "NY"),
        (
            "describe({'name': 'Saw', 'fit': {'teeth': 40, 'use': 'soft_wood'}, 'by': null}, ['name', 'fit', 'by'])",
            "Saw, teeth 40, soft wood",
        ),
    ],
)
def test_a_function_words_a_value(source, value):
    assert evaluate(source, {}) == value


@pytest.mark.parametrize(
    "source", ["money('12 apples')", "money('NaN')", "describe([1], ['a'])", "say_day('soon')", "region_code(1)"]
)
def test_a_function_refuses_what_it_cannot_word(source):
    with pytest.raises(ExpressionError):
        evaluate(source, {})


@pytest.mark.parametrize(
    ("written", "offered"),
    [(LOANS[0] | {"name": "Hammer"}, ["Hammer", "Circular saw", "Sander"]), ({"ok": True}, ["Circular saw", "Sander"])],
)
def test_records_are_as_the_latest_write_left_them_or_left_out(written, offered):
    text = REPAIR.replace(
        "member_id: {from: result, tool: find_member}", "loans: {type: list, from: records, tool: get_loan}"
    )
    text = text.replace('  - list_loans: {member_id: "${inputs.member_id}", output: loans}\n', "")
    chat = Chat(text.replace("${loans.", "${inputs.loans."))
    for loan in (*LOANS[:2], LOANS[2] | {"name": "Sander", "status": "out"}):
        chat.messages += called("get_loan", loan, loan_id=loan["loan_id"])
    chat.messages += called("renew_loan", written, loan_id="L-1041")
    chat.model("That is done.")
    assert [line[3:].partition(" (")[0] for line in chat.say("I need a repair.").splitlines()[1:]] == offered
