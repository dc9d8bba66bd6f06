import json
import re
from pathlib import Path
from typing import get_args

import pytest

from wellworn.errors import RoutineError
from wellworn.routines.expressions import evaluate
from wellworn.routines.functions import FUNCTIONS
from wellworn.routines.model import InputOrigin
from wellworn.routines.reader import read_routine
from wellworn.routines.step_reader import KEYWORDS
from wellworn.routines.templates import render_text
from wellworn.routines.writer import write_routine

PAGE = (Path(__file__).parents[2] / "docs" / "routines.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```yaml\n(routine:.*?)```", PAGE, re.DOTALL)


def table(heading):
    """The rows of the table whose header starts so, without backticks around a cell."""
    rows = re.search(rf"^\| {re.escape(heading)}.*\n\|---.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)[1]
    return [[cell.strip().strip("`") for cell in row.split("|")[1:-1]] for row in rows.splitlines()]


def test_every_example_is_a_valid_routine():
    names = [read_routine(example).name for example in EXAMPLES]
    assert len(names) == PAGE.count("```yaml\nroutine:") > 0


def test_the_first_example_is_laid_out_as_the_writer_does_it():
    assert write_routine(read_routine(EXAMPLES[0])) == EXAMPLES[0]


def test_the_problem_shown_is_the_one_reported():
    with pytest.raises(RoutineError) as caught:
        read_routine(EXAMPLES[0].replace("loan.holds", "lone.holds"), "renew_loan.yaml")
    assert f"    {caught.value}\n" in PAGE


@pytest.mark.parametrize("row", table("Expression | Value") + table("Example | Value"), ids=lambda row: row[0])
def test_an_expression_has_the_value_shown(row):
    assert evaluate(row[0], {}) == json.loads(row[1])


@pytest.mark.parametrize(("source", "text"), table("Value | Text"))
def test_a_value_has_the_text_shown(source, text):
    assert render_text(f"${{{source}}}", {}) == text


@pytest.mark.parametrize("row", table("Refused | Why"), ids=lambda row: row[0])
def test_a_trap_is_refused_and_its_cure_accepted(row):
    head = "routine: r\ninputs: {id: string}\nsteps:\n  - "
    assert len(read_routine(head + row[2]).steps) == 1
    with pytest.raises(RoutineError, match="quotes"):
        read_routine(head + row[0])


def test_every_step_source_and_function_is_listed():
    assert {row[0] for row in table("Step | Keys")} == {"<tool>", "choose", "collect", *KEYWORDS}
    assert {row[0] for row in table("`from` | Needs")} == set(get_args(InputOrigin))
    assert {row[0].partition("(")[0] for row in table("Example | Value")} == set(FUNCTIONS)
