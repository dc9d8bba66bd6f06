import json

import pytest

from tests.support.histories import Learned, called, lines_of, visits
from wellworn.messages.model import Assistant, Call, Conversation, Result, System, User


def lookup(n, *, name="get_parcel", key="code", field="place", value=None, ask="Where is parcel", say="It is in"):
    code, place = f"P{4100 + 13 * n}", f"Depot{n}x"
    result = {field: place, "parts": [f"Q{n}77"]} if value is None else value
    call = Call(f"call_{n}", name, {key: code})
    text = result if isinstance(result, str) else json.dumps(result)
    return [User(f"{ask} {code}?"), Assistant(calls=(call,)), Result(call.id, text), Assistant(f"{say} {place}.")]


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def confirmed_write(n, name, key="code"):
    question = Assistant(f"Shall I cancel parcel P{4100 + 13 * n}?")
    return [*lookup(n)[:3], question, User("Yes"), *called(name, "done", **{key: f"P{4100 + 13 * n}"})]


ODD = {
    "no tools": lambda n: [User(f"Hello {n}"), Assistant("Good day to you.")],
    "no user": lambda n: [System(f"Job {n}"), *lookup(n)[1:]],
    "no agent": lambda n: [User(f"Anyone? {n}")],
    "empty texts": lambda n: [User(""), Assistant(""), User(" "), *called("get_parcel", ""), Assistant("...")],
    "call without result": lambda n: [*lookup(n)[:2], User("Well?"), Assistant("One moment.")],
    "result without call": lambda n: [User("Hi"), Result("lost", "{}"), Assistant("Hello.")],
    "one id for two calls": lambda n: [*lookup(n), *lookup(n, name="get_route")],
    "malformed arguments": lambda n: [
        User("Hi"),
        Assistant(calls=(Call("c", "get_parcel", {}, malformed='{"a":1}{"a":2}'),)),
        Result("c", "Error: bad JSON"),
        Assistant("Sorry about that."),
    ],
    "arguments of every type": lambda n: [
        User("Hi"),
        *called("get_parcel", "[]", a=None, b=[], c={"d": [n]}, e=True, f=1.5, g=[[1]]),
        Assistant("Nothing there."),
    ],
    "huge result": lambda n: lookup(n, value={"rows": list(range(20_000))} if n else "x" * 1_100_000),
    "deep result": lambda n: lookup(n, value="[" * 5000 + "]" * 5000 if n % 2 else nested(400)),
    "deep arguments": lambda n: [User("Hi"), *called("get_parcel", "ok", filter=nested(60 if n else 600))],
    "odd numbers": lambda n: lookup(n, value='{"a": NaN, "b": 1e999, "c": -0.0, "d": ' + "9" * 400 + "}"),
    "lone surrogate": lambda n: lookup(n, value='{"place": "Depot\\ud83d", "\\udc00": "lost"}'),
    "mixed lists": lambda n: lookup(n, value={"a": [{"b": 1}, None, "c", [2]], "d": [None, {"e": {}}]}),
    "Japanese": lambda n: lookup(n, name="get_荷物", key="番号", field="場所", ask="荷物はどこ", say="場所は"),
    "Turkish": lambda n: lookup(n, ask="İstanbul paketi nerede", say="Şu an İzmir"),
    "expressions in text": lambda n: lookup(n, ask="Where is ${inputs.x} $${", say="It is ${1 / 0} in $"),
    "expressions in results": lambda n: lookup(n, value={"${a}": f"Depot{n}x", "state": '${b} "}'}),
    "a tool named like a step": lambda n: confirmed_write(n, "confirm", key="output"),
    "a write named without letters": lambda n: [*confirmed_write(n, "cancel_parcel"), *confirmed_write(n + 9, "取消")],
    "reserved names": lambda n: lookup(n, name="list", key="in", field="size"),
    "punctuation in names": lambda n: lookup(n, name="get: parcel #1", key="a.b c", field='x"y.*'),
    "empty names": lambda n: lookup(n, key="", field=""),
    "long names": lambda n: lookup(n, name="get_" + "very_" * 60, key="k" * 300),
}


@pytest.mark.parametrize("oddity", ODD)
@pytest.mark.slow
def test_an_odd_history_is_learned_from_into_routines_that_load(home, oddity):
    history = [Conversation(tuple(ODD[oddity](n)), id=str(n), group=str(n)) for n in range(5)]
    learned = Learned(home, history, allow_writes=True)
    assert learned.report.conversations >= 4
    assert [entry.problems for entry in learned.entries if entry.problems] == []


def test_a_broken_line_is_reported_with_its_place_and_the_rest_is_learned(cli, tmp_path):
    lines = lines_of(visits(4))
    file = tmp_path / "desk.jsonl"
    file.write_text("\n".join([*lines[:2], '{"messages": 7}', lines[2][:90], *lines[2:]]))
    outcome = cli("learn", file, "--json")
    assert (outcome.code, outcome.json()["conversations"]) == (0, 4)
    assert "desk.jsonl:3" in outcome.err
    assert "desk.jsonl:4" in outcome.err


def test_a_file_without_any_conversation_is_refused(cli, tmp_path):
    file = tmp_path / "notes.jsonl"
    file.write_text("Dear diary\n")
    code, out, err = cli("learn", file)
    assert (code, out) == (1, "")
    assert "nothing was learned" in err
