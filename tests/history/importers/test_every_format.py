import copy
import gzip
import json
import random

import pytest

from tests.support.export_formats import EXPORTS
from tests.support.exports import TOOL, VISIT, story
from tests.support.library import history_file, lines, record
from wellworn.history.history import History

every_format = pytest.mark.parametrize("name", EXPORTS)
IN_ORDER = ("chat messages", "Responses items", "LangChain serialised", "Claude Code", "Codex")


def visit(name):
    return VISIT[1:] if name == "Claude Code" else VISIT  # which does not log its prompt


@every_format
def test_a_visit_is_one_conversation_with_all_that_the_format_tells(read, name):
    known, values = EXPORTS[name]
    [found], problems = read(values)
    assert (story(found), problems) == (visit(name), [])
    assert found.model == ("m1" if "m" in known else None)
    assert found.tools == ([TOOL] if "t" in known else None)
    assert found.group == ("ana" if "u" in known else None)


@every_format
def test_the_way_a_file_was_saved_changes_nothing(read, name):
    values = EXPORTS[name][1]
    text = lines(*values)
    for content in (
        text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        gzip.compress(text.encode()),
        json.dumps(values),
        json.dumps(values, indent=2, sort_keys=True),
        "\n".join(json.dumps(value, indent=1) for value in values),
    ):
        assert read(content) == read(values)


@pytest.mark.parametrize("name", [name for name in EXPORTS if name not in IN_ORDER])
def test_the_order_of_values_and_the_files_that_hold_them_change_nothing(read, name):
    values = EXPORTS[name][1]
    assert read(*([value] for value in reversed(values))) == read(values)


@every_format
def test_a_broken_line_is_reported_and_the_rest_is_kept(read, name):
    first, *rest = EXPORTS[name][1]
    [found], [problem] = read(lines(first) + '{"cut": "sho\n' + lines(*rest))
    assert story(found) == visit(name)
    assert problem.startswith("0.jsonl:2: is not valid JSON")


@every_format
def test_importing_twice_adds_nothing_and_nor_does_the_export(store, tmp_path, name):
    history, path = History(store), history_file(tmp_path, *EXPORTS[name][1])
    first = history.import_files([path])
    assert (first.conversations, first.tool_calls, first.skipped) == (1, 1, 0)
    exported = tmp_path / "exported.jsonl"
    exported.write_text("".join(history.export()))
    for again in (path.rename(tmp_path / "renamed.jsonl"), exported):
        assert history.import_files([again]).conversations == 0


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@every_format
@pytest.mark.slow
def test_a_value_of_the_wrong_type_never_costs_another_file(read, name):
    chance = random.Random(name)
    for _ in range(15):
        values = json.loads(json.dumps(EXPORTS[name][1]))
        parent, key = chance.choice(list(places(values)))
        parent[key] = copy.deepcopy(chance.choice([None, 7, True, "", "x", "[{", [], [[]], [7], [{}], {}, {"a": []}]))
        assert "c1" in [found.id for found in read(values, [record(1)])[0]]


def test_one_file_may_mix_formats(stories):
    assert stories([record(1), *EXPORTS["OTLP"][1], *EXPORTS["ShareGPT"][1]])[1:] == [VISIT, VISIT]


def test_an_unknown_format_is_named_as_such_with_what_is_supported(read):
    records, [problem] = read([{"title": "Emma"}, {"title": "Persuasion"}])
    assert not records
    assert problem.startswith('0.jsonl:1: has no "messages", and is of no other known format')
    assert all(name in problem for name in ("Gemini", "OpenInference", "LangSmith", "Pydantic AI", "Codex"))
