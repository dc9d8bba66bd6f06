import math
from typing import get_args

import pytest

from wellworn.errors import RoutineError
from wellworn.messages.model import Tool
from wellworn.routines.checker import check_routine
from wellworn.routines.model import CallRoutine, CallTool, Decision, Input, InputOrigin, Routine, Say
from wellworn.routines.reader import read_routine

HOLD = {
    "type": "object",
    "properties": {
        "isbn": {"type": "string", "pattern": "^[0-9]+$"},
        "copies": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "format": {"enum": ["print", "audio"]},
        "branches": {"type": "array", "items": {"$ref": "#/$defs/branch"}},
    },
    "required": ["isbn"],
    "$defs": {"branch": {"type": "object", "required": ["name"], "properties": {"rank": {"type": "integer"}}}},
}
TOOLS = {
    "place_hold": Tool("place_hold", parameters=HOLD),
    "ping": Tool("ping"),
    "odd": Tool("odd", parameters={"properties": 5, "required": True, "type": "nonsense"}),
}
ROUTINES = {
    "greet": Routine("greet", (CallTool("ping"),), inputs={"name": Input()}),
    "back": Routine("back", (CallRoutine("r"),)),
}


def problems(text):
    steps = "" if "steps:" in text.replace(" steps:", "") else "\nsteps: [ping]"
    try:
        read_routine(f"routine: r\n{text}{steps}", "r.yaml", tools=TOOLS, routines=ROUTINES)
    except RoutineError as error:
        return [str(problem) for problem in error.problems]
    return []


def test_a_problem_says_where_what_and_what_to_do():
    assert problems("steps:\n  - ping: {output: book}\n  - place_hold:\n      copies: 1\n      isbn: ${bok.isbn}") == [
        'r.yaml:6: step 2 reads ${bok.isbn}, but nothing sets "bok" before it. Did you mean "book"?'
    ]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("", "the routine has no steps."),
        ("place_hodl", 'step 1 calls "place_hodl", but there is no such tool. Did you mean "place_hold"?'),
        ("handover", 'Did you mean "hand_over"?'),
        ("two words", "cannot be the name of a tool"),
        ("place_hold: {isnb: '1'}", 'gives "isnb", but "place_hold" has no such argument. Did you mean "isbn"?'),
        ("place_hold: {isbn: '1', ouput: x}", 'Did you mean "output"?'),
        ("place_hold", 'does not give the argument "isbn", which "place_hold" needs.'),
        ("place_hold: {isbn: 1}", "gives \"isbn\" a wrong value: 1 is not of type 'string'."),
        ("place_hold: {isbn: '1', format: vinyl}", "'vinyl' is not one of"),
        ("place_hold: {isbn: '${inputs.n}'}", 'gives "isbn" an integer, but it must be a string.'),
        ("place_hold: {isbn: '1', copies: '${1} more'}", "a string, but it must be an integer or null."),
        ("place_hold: {isbn: '1', branches: [{rank: '${1}'}]}", "\"branches.0\" a wrong value: 'name' is a required"),
        ("call: {tool: ping, timeout: 0}", "needs a timeout of more than 0 seconds."),
        ("call: {tool: ping, retries: -1}", "cannot have fewer than 0 retries."),
        ("call: {routine: gret}", 'there is no such routine. Did you mean "greet"?'),
        ("call: {routine: greet}", 'does not give the input "name"'),
        ("call: {routine: greet, inputs: {name: 5}}", 'gives "name" an integer, but it must be a string.'),
        ("call: {routine: r}", "calls r → r, but a routine cannot call itself."),
        ("call: {routine: back}", "calls r → back → r, but a routine cannot call itself."),
        ("say: ''", "has no text."),
        ("say: '${n}'", 'Did you mean "inputs.n"?'),
        ("say: '${inputs.nn}'", 'there is no input "nn".'),
        ("say: '${1 +}'", "has ${1 +}: it is not valid CEL"),
        ("say: '${1'", 'the closing "}" is missing'),
        ("say: '${monee(1)}'", 'there is no function "monee". Did you mean "money"?'),
        ("verify: ''", "has no condition."),
        ("verify: inputs.n == open", 'reads "inputs.n == open", but nothing sets "open"'),
        ("verify: \"'${inputs.n}' == 'a'\"", "remove the quotes"),
        ("hand_over: '${why}'", 'nothing sets "why"'),
        ("set_var: {}", "sets nothing."),
        ("set_var: {list: 1}", 'cannot set "list": that word is reserved.'),
        ("set_var: {inputs: 1}", 'cannot set "inputs"'),
        ("ping: {output: a-b}", 'cannot set "a-b": a name is'),
        ("ask_model: {question: a, var: b, schema: {type: text}}", "has a schema that is no JSON Schema"),
        ("ask_model: {question: a, var: b, schema: {$schema: []}}", "has a schema that is no JSON Schema"),
        ("for_each: {var: a, in: loans, steps: ping}", 'needs a list after "in"'),
        ("for_each: {var: a, in: []}", "has no steps."),
        ("for_each: {var: a, in: [], steps: ping, output: b}", 'needs "collect" and "output" together.'),
        ("for_each: {var: a, in: [], steps: ping}, say: '${a}'", '"a" is set only inside the loop of step 1.'),
        ("for_each: {var: a, in: [], steps: {set_var: {b: '${b}'}}}", "step 1.steps.1 reads ${b}, but nothing sets"),
        (
            "decision: {condition: true, if_false: {set_var: {a: 1}}}, say: '${a}'",
            '"a" is set only on the "if_false" branch of step 1.',
        ),
        ("call: {tool: ping, output: a, on_error: []}, say: '${a}'", '"a" is set only when step 1 succeeds.'),
        ("call: {tool: ping, output: a, on_error: {say: '${a}'}}", 'nothing sets "a"'),
        ("call: {tool: ping, on_error: []}, say: '${error}'", 'is set only inside "on_error" of step 1.'),
    ],
)
def test_a_faulty_step_is_refused(steps, message):
    (problem,) = problems(f"inputs: {{n: integer}}\nsteps: [{steps}]")
    assert problem.startswith("r.yaml:3: ") or not steps
    assert message in problem


@pytest.mark.parametrize(
    "steps",
    [
        "place_hold: {isbn: 'x${1}', copies: '${inputs.n}', format: '${1}', branches: ['${1}']}",
        "place_hold: {isbn: '1', branches: [{name: a, rank: '${1}'}]}",
        "ping: {anything: 1}, odd: {a: 1}",
        "decision: {condition: true, if_true: {set_var: {a: 1}}, if_false: {set_var: {a: 2}}}, say: '${a}'",
        "decision: {condition: true, if_true: {set_var: {a: 1}}, if_false: hand_over}, say: '${a}'",
        "call: {tool: ping, output: a, on_error: {hand_over: '${error}'}}, say: '${a}'",
        "call: {tool: ping, output: a, on_error: {set_var: {a: null}}}, say: '${a}'",
        "for_each: {var: a, in: [1], collect: '${a}', output: b}, say: '${b.map(c, c)}'",
        "call: {routine: greet, inputs: {name: 'No. ${inputs.n}'}}",
    ],
)
def test_a_sound_step_is_accepted(steps):
    assert problems(f"inputs: {{n: integer}}\nsteps: [{steps}]") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("outputs: {a: '${b}'}", '"outputs" reads ${b}, but nothing sets "b"'),
        ("tools: [ping, pong]", '"tools" lists "pong", but there is no such tool.'),
        ("steps: [ping]\ntools: []", 'calls "ping", which "tools" does not list.'),
        ("steps: [call: {routine: greet, inputs: {name: a}}]\ntools: []", 'calls "ping" through "greet"'),
        ("inputs: {a-b: string}", 'the input "a-b" needs a name of'),
        ("inputs: {a: {default: 1}}", "is a string, but its default is an integer."),
        ("inputs: {a: {from: user, choices: [1]}}", 'is a string, but the choice "1" gives an integer.'),
        ("inputs: {a: {from: user, choices: ['']}}", "has an empty choice."),
        ("inputs: {a: {from: user}}", 'has "from: user", which needs "pattern" or "choices".'),
        ("inputs: {a: {from: read_back}}", 'needs "pattern" or "choices" or "among".'),
        ("inputs: {a: {from: results}}", 'has "from: results", which needs "tool".'),
        ("inputs: {a: {from: result, tool: pnig}}", 'comes from "pnig", but there is no such tool.'),
        ("inputs: {a: {from: result, tool: ping, path: a..b}}", "has a path with an empty key."),
        ("inputs: {a: {from: result, tool: ping, by: name}}", 'has "by", which needs "path".'),
        ("inputs: {a: {among: x}}", 'has "among", which goes only with "from: read_back".'),
        ("inputs: {a: {from: read_back, pattern: x, by: id}}", 'has "by", which needs "among".'),
        ("inputs: {a: {from: read_back, among: '${inputs.b}'}, b: list}", 'the input "b" does not stand above it.'),
        ("inputs: {a: {from: user, pattern: '[a'}}", "has a pattern that is no regular expression"),
        ("inputs: {a: {from: user, pattern: '((a{999}){999}){999}'}}", "has a pattern that is too large"),
        ("inputs: {a: {from: request}}", 'needs a slot {a} in "when.requests".'),
        ("inputs: {a: string}\nwhen: {}", 'needs "from" or "default"'),
        ("when: {requests: 'renew {lone}'}\ninputs: {loan: {from: request}}", 'no such input. Did you mean "loan"?'),
        ("when: {requests: '{a}'}\ninputs: {a: {default: x}}", 'so that input needs "from: request".'),
        ("when: {requests: '{a} {a}'}\ninputs: {a: {from: request}}", "twice in one request."),
        ("when: {requests: [x, '{a}']}\ninputs: {a: {from: request}}", "has a request without the slot {a}"),
        ("when: {follows: [ping failed, concent]}", 'Did you mean "consent"?'),
        ("when: {after: [[ping, pong]]}", '"when" names "pong", but there is no such tool.'),
        ("when: {read_back: renew}", 'needs "follows: consent".'),
        ("when: {mentions: ['']}", "has an empty entry."),
        ("when: {condition: inputs.a}", 'there is no input "a".'),
    ],
)
def test_a_faulty_heading_is_refused(text, message):
    (problem,) = problems(text)
    assert problem.startswith("r.yaml:2: ")
    assert message in problem


@pytest.mark.parametrize("source", get_args(InputOrigin))
def test_every_source_says_what_it_needs(source):
    (problem,) = problems(f"inputs: {{a: {{from: {source}}}}}")
    assert f'has "from: {source}", which needs' in problem


def test_calls_are_not_checked_against_what_was_not_given():
    assert len(read_routine("routine: r\nsteps: [unheard_of: {a: 1}, call: {routine: other}]").steps) == 2


@pytest.mark.parametrize("name", ["", "../up", "a b", "1a", "a\n", "é", "a" * 101])
def test_a_name_must_be_safe_for_a_file_and_a_header(name):
    (problem,) = check_routine(Routine(name, (Say("Hello"),)))
    assert "cannot be called" in problem.message


@pytest.mark.parametrize("value", [math.nan, (1,), {1: 2}, "\ud800", 10**400])
def test_a_value_that_yaml_cannot_spell_is_refused(value):
    (problem,) = check_routine(Routine("r", (CallTool("ping", {"a": value}),)))
    assert problem.message.startswith("step 1 holds ")


def test_a_required_input_has_no_default():
    (problem,) = check_routine(Routine("r", (Say("Hello"),), inputs={"a": Input(default="x")}))
    assert "cannot be required" in problem.message


def test_nesting_is_limited():
    step, value = Say("Hello"), 1
    for _ in range(30):
        step, value = Decision("true", (step,)), [value]
    assert "nested more than 12 deep" in check_routine(Routine("r", (step,)))[0].message
    assert "nested more than 24 deep" in check_routine(Routine("r", (), outputs={"a": value}))[0].message


def test_a_chain_of_calls_is_limited_as_the_interpreter_limits_it():
    chain = {f"r{n}": Routine(f"r{n}", (CallRoutine(f"r{n + 1}"),)) for n in range(9)}
    chain["r9"] = Routine("r9", (Say("Here"),))
    assert check_routine(chain["r1"], routines=chain) == []
    assert "the limit is 8 deep" in check_routine(chain["r0"], routines=chain)[0].message
