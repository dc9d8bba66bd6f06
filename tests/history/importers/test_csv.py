import csv
import io
import json

import pytest

from tests.support.export_formats import EXPORTS
from tests.support.exports import CHAT, VISIT, reply, story, user

ROWS = EXPORTS["Langfuse tables"][1][:2]


def table(rows, cell=lambda value: value if isinstance(value, str) else json.dumps(value), **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}), **dialect)
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in row.items() if value is not None} for row in rows)
    return text.getvalue()


@pytest.mark.parametrize("name", ["Langfuse tables", "Phoenix", "Logfire records", "LiteLLM spend logs", "chat pairs"])
def test_a_table_gives_what_the_same_rows_give_as_json(read, name):
    assert read(table(EXPORTS[name][1])) == read(EXPORTS[name][1])


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS, cell=json.dumps, quoting=csv.QUOTE_ALL),
        table(ROWS, delimiter=";").encode("utf-8-sig"),
        table(ROWS, delimiter="\t").encode("utf-16"),
        "Export of March, all\n\n" + table(ROWS) + ",,,\n",
        table([{name.upper(): value for name, value in row.items()} for row in ROWS]),
        table(ROWS[:1]) + table(ROWS[1:]),
    ],
    ids=["every cell as JSON", "semicolons", "tabs", "a title", "capitals", "joined"],
)
def test_the_way_a_table_was_saved_changes_nothing(stories, content):
    assert stories(content) == [VISIT]


def test_a_cell_may_be_long_and_have_several_lines(stories):
    said = '"Emma",\nor Kim? ' * 30_000
    assert stories(table([user(said), reply('{"a":1}')])) == [[f"user: {said}", 'reply: {"a":1}']]


def test_a_broken_row_costs_only_itself(read):
    names, row = table([{"id": "c1", "messages": CHAT}]).splitlines()
    [found], problems = read("\n".join([names, "a,b,c", '"a"b,c', row, '"cut']))
    assert story(found) == VISIT
    assert [problem[:27] for problem in problems] == [
        "0.jsonl:2: has 3 cells, but",
        "0.jsonl:3: is not valid CSV",
        "0.jsonl:5: is not valid CSV",
    ]


def test_a_time_that_a_spreadsheet_rewrote_is_refused(read):
    _, problems = read(table([ROWS[0] | {"startTime": "01/03/2025 10:00"}]))
    assert 'has the time "01/03/2025 10:00", which is not in ISO 8601' in problems[0]
