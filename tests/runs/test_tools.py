import asyncio
import contextvars
import threading
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import httpx
import numpy as np
import pytest
from pydantic import BaseModel, Field

import wellworn
from wellworn.errors import RoutineError, RunError
from wellworn.runs.function_tools import failure_of, from_function
from wellworn.runs.toolbox import ToolBox
from wellworn.runs.tools import CallError, NotCalledError, UnknownOutcomeError, UnreachedError


class Book(BaseModel):
    title: str


@wellworn.tool(effect="read")
def find(book: Book, day: date, copy: int = 1, schema: Literal["a", "b"] = "a") -> list:
    """Find a book."""
    return [book.title, day.year, copy, schema]


def call(function, timeout=None, **arguments):
    return from_function(function).call(arguments, timeout)


def test_a_marked_function_is_still_itself_and_its_types_give_the_schema():
    spec = from_function(find).spec
    assert find(Book(title="Emma"), date(2031, 1, 2))[0] == "Emma"
    assert (spec.name, spec.description, spec.read_only) == ("find", "Find a book.", True)
    assert spec.parameters["required"] == ["book", "day"]
    assert spec.parameters["properties"]["schema"]["enum"] == ["a", "b"]


def test_arguments_come_in_the_functions_own_types():
    assert call(find, book={"title": "Emma"}, day="2031-01-02", copy="3") == ["Emma", 2031, 3, "a"]
    with pytest.raises(NotCalledError, match="day: Input should be a valid date"):
        call(find, book={"title": "Emma"}, day="soon")


def test_fields_of_pydantic_give_defaults_and_limits():
    @wellworn.tool
    def take(low: Annotated[int, Field(gt=0)], high: int = Field(5, lt=9), **others):
        return [low, high, others]

    assert call(take, low=1, other=2) == [1, 5, {"other": 2}]
    with pytest.raises(NotCalledError, match="high"):
        call(take, low=1, high=9)


def test_a_result_becomes_json():
    @dataclass
    class Shelf:
        day: date

    value = {"a": Shelf(date(2031, 1, 2)), "b": np.arange(2), "c": np.float64("nan"), "d": Decimal("1.50"), 1: (2,)}
    expected = {"a": {"day": "2031-01-02"}, "b": [0, 1], "c": None, "d": "1.50", "1": [2]}
    assert call(wellworn.tool(lambda: value)) == expected
    assert call(wellworn.tool(lambda: '{"a": 1}')) == {"a": 1}
    assert call(wellworn.tool(parse=False)(lambda: '{"a": 1}')) == '{"a": 1}'


def test_a_tool_cannot_change_what_the_routine_holds(runs, routine):
    spoil = wellworn.tool(name="spoil")(lambda items: items.clear())
    file = routine("set_var: {kept: [1]}", "spoil: {items: '${kept}'}", more="outputs: {kept: '${kept}'}")
    assert runs.start(file, tools=spoil).outputs == {"kept": [1]}


def test_async_tools_share_a_loop_and_work_under_the_callers_own():
    who = contextvars.ContextVar("who")

    @wellworn.tool
    async def where():
        return [id(asyncio.get_running_loop()), who.get()]

    async def from_a_loop():
        return call(where)

    who.set("me")
    assert call(where) == asyncio.run(from_a_loop())


def test_a_timeout_leaves_a_function_behind_and_cancels_a_coroutine():
    release, cancelled = threading.Event(), threading.Event()

    @wellworn.tool
    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    for slow in (wellworn.tool(lambda: release.wait()), hang):
        with pytest.raises(UnknownOutcomeError, match=r"within 0\.2 s"):
            call(slow, timeout=0.2)
    release.set()
    assert cancelled.wait(30)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (ValueError("no"), CallError),
        (SystemExit(3), CallError),
        (TimeoutError(), UnknownOutcomeError),
        (BrokenPipeError(), UnknownOutcomeError),
        (httpx.ReadTimeout(""), UnknownOutcomeError),
        (ExceptionGroup("", [httpx.RemoteProtocolError("")]), UnknownOutcomeError),
        (httpx.ConnectTimeout(""), UnreachedError),
        (ConnectionRefusedError(), UnreachedError),
    ],
    ids=repr,
)
def test_an_exception_says_whether_the_outcome_is_known(error, kind):
    wrapped = RuntimeError("the client failed")
    wrapped.__cause__ = error
    assert type(failure_of(error)) is type(failure_of(wrapped)) is kind


def test_a_lost_call_stays_in_doubt_though_the_tools_own_retry_was_refused():
    refused = httpx.ConnectError("")
    refused.__context__ = httpx.ReadTimeout("")
    assert type(failure_of(refused)) is UnknownOutcomeError


def test_tools_are_gathered_from_objects_and_files(write):
    class Desk:
        @wellworn.tool
        def stamp(self, text: str):
            return text.upper()

    write("beside_the_tools.py", "MARK = '!'")
    source = "import wellworn, beside_the_tools\n@wellworn.tool\ndef shout(): return beside_the_tools.MARK"
    found = ToolBox(Desk(), write("tools.py", source), [find, find]).find([])
    assert sorted(found) == ["find", "shout", "stamp"]
    assert (found["stamp"].call({"text": "a"}, None), found["shout"].call({}, None)) == ("A", "!")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("tools.py", "x = 1\n1 / 0", r"tools.py:2: cannot be imported: ZeroDivisionError"),
        ("tools.py", "def (", r"tools.py:1: cannot be imported: SyntaxError"),
        ("tools.py", "def f(): pass", "has no function that is marked"),
        ("tools.py", "import wellworn\n@wellworn.tool\ndef f(x: 'Missing'): pass", 'the tool "f" give no JSON Schema'),
        ("tools.txt", "", r"a Python file \(.py\)"),
        ("tools.toml", "[commands.a]\nrun = 'ls -l'", "No shell is used"),
        ("tools.toml", "[commands.a]\nrun = ['ls']\nefect = 'read'", 'Did you mean "effect"'),
        ("tools.toml", "[commands.a]\nrun = ['{program}']", "the program itself cannot be an argument"),
        ("tools.toml", "[servers.a]", 'either "run" or "url"'),
        ("tools.toml", "python = ['gone.py']", "gone.py: cannot be read"),
        ("tools.toml", "[", "not valid TOML"),
    ],
)
def test_a_bad_file_of_tools_is_refused_with_its_cause(write, name, text, message):
    with pytest.raises(RunError, match=message):
        ToolBox(write(name, text))


def test_tools_that_are_unmarked_or_share_a_name_are_refused():
    with pytest.raises(RunError, match="Mark it with"):
        ToolBox(call)
    with pytest.raises(RunError, match='Two tools are called "find"'):
        ToolBox(find, wellworn.tool(name="find")(lambda: 1))
    with pytest.raises(ValueError, match="effect must be"):
        wellworn.tool(effect="reads")


def test_a_routine_is_checked_against_its_tools_before_any_step(runs, routine):
    made = []
    first = wellworn.tool(name="first")(lambda: made.append(1))
    with pytest.raises(RoutineError, match=r'job.yaml:5: .*Did you mean "find"'):
        runs.start(routine("first", "fnd"), tools=[first, find])
    with pytest.raises(RoutineError, match='"tools" does not list'):
        runs.start(routine("first", more="tools: [find]"), tools=[first, find])
    assert (made, runs.list()) == ([], [])
