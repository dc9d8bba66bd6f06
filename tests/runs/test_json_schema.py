import copy
import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from wellworn.errors import RoutineError
from wellworn.routines import reader
from wellworn.routines.file_schema import routine_schema
from wellworn.routines.step_reader import KEYWORDS
from wellworn.routines.yaml_nodes import YamlDocument

ROOT = Path(__file__).parents[2]
VALIDATOR = Draft7Validator(routine_schema())
WORDS = ("examples", "requests", "mentions", "follows", "read_back", "not_read_back", "read_back_only", "before")
EVERYTHING = {
    "routine": "job",
    "description": "a",
    "when": {"after": ["a", ["b"]], "condition": "true", "guarded": True} | {key: ["a"] for key in WORDS},
    "tools": {"a": "read"},
    "inputs": {
        "a": "string",
        "b": {"type": "list", "description": "a", "default": 1, "from": "user", "tool": "a", "path": "a"},
        "c": {"pattern": "a", "choices": ["a"], "among": "a", "by": ["a"]},
    },
    "steps": [
        "a",
        {"a": {"b": 1, "output": "a"}},
        {"call": {"tool": "a", "arguments": {}, "output": "a", "timeout": 1.5, "retries": 1, "on_error": []}},
        {"call": {"routine": "a", "inputs": {}, "output": "a"}},
        {"decision": {"condition": "a", "if_true": ["a"], "if_false": ["a"]}},
        {"for_each": {"var": "a", "in": [], "steps": ["a"], "collect": 1, "output": "a"}},
        {"set_var": {"a": 1}},
        {"say": {"text": "a"}},
        {"confirm": {"text": "a"}},
        {"verify": {"condition": "a", "message": "a"}},
        {"ask_user": {"question": "a", "var": "a"}},
        {"ask_model": {"question": "a", "schema": {}, "var": "a"}},
        {"hand_over": {"reason": "a"}},
        {
            "choose": {"var": "a", "among": ["a"], "question": "a", "label": "a"}
            | {"several": True, "default": "a", "after": ["a"]}
        },
        {"collect": {"var": "a", "pattern": "a", "question": "a", "default": 1, "after": ["a"]}},
    ],
    "outputs": {"a": 1},
}


def changed(value):
    """The value with one key dropped or added, or one part of another shape."""
    yield from (None, "a", "say", 2, True, ["a"], [["a"]], {}, {"odd": "a"})
    if isinstance(value, dict):
        yield value | {"odd": 1}
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: new} for new in changed(inner))
    elif isinstance(value, list):
        yield from ([new] for inner in value for new in changed(inner))


def reader_takes(value):
    try:
        reader.read_routine(json.dumps(value))
    except RoutineError:
        return False
    return True


def test_the_command_prints_a_valid_schema(cli):
    Draft7Validator.check_schema(printed := cli("routines", "schema").json())
    assert printed == routine_schema()


def test_the_schema_and_the_reader_agree_on_every_key_and_shape(monkeypatch):
    monkeypatch.setattr(reader, "check_routine", lambda *arguments, **options: [])  # meaning is not the schema's job
    assert {name for step in EVERYTHING["steps"][2:] for name in step} == {*KEYWORDS, "choose", "collect"}
    assert set(EVERYTHING["when"]) == set(reader._WHEN_KEYS.split())
    assert {*EVERYTHING["inputs"]["b"], *EVERYTHING["inputs"]["c"]} == set(reader._INPUT_KEYS.split())
    assert reader_takes(EVERYTHING)
    least = {"routine": "job", "steps": []}
    cases = [*changed(least), *(least | {key: new} for key, part in EVERYTHING.items() for new in changed(part))]
    verdicts = [(reader_takes(case), VALIDATOR.is_valid(copy.deepcopy(case)), case) for case in [EVERYTHING, *cases]]
    named = [one for one in verdicts if not isinstance(one[2], dict) or one[2].get("routine") != 2]  # the checker's
    assert [(taken, case) for taken, valid, case in named if taken != valid] == []
    assert min(sum(one[0] is verdict for one in verdicts) for verdict in (True, False)) > 200


def texts():
    for page in sorted((ROOT / "docs").glob("r*.md")):
        yield from re.findall(r"```yaml\n(routine:.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    yield (ROOT / "examples" / "site_report" / "site_report.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize("text", list(texts()), ids=lambda text: text.split()[1])
def test_the_routines_of_the_manual_fit(text):
    assert list(VALIDATOR.iter_errors(YamlDocument("").parse(text).to_json())) == []
