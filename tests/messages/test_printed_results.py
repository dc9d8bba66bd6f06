import json
from collections import OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum, IntEnum
from pathlib import PurePosixPath
from types import SimpleNamespace
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from wellworn.messages.results import returned


class Sky(Enum):
    CLEAR = "clear"


class Force(IntEnum):
    GALE = 8


class Wind(BaseModel):
    force: Force
    at: datetime


class Weather(BaseModel):
    city: str
    sky: Sky
    winds: list[Wind]
    note: str | None = None


@dataclass
class Berth:
    name: str
    depth: float


def test_a_pydantic_model_reads_as_its_json():
    winds = [{"force": 8, "at": "2031-02-03T10:00:00+01:00"}]
    weather = Weather(city="St John's a=1", sky="clear", winds=winds)
    assert returned(str(weather)).value == returned(repr(weather)).value == weather.model_dump(mode="json")


@pytest.mark.parametrize(
    ("value", "read"),
    [
        ([Berth("Tromsø\n", 4.5)], [{"name": "Tromsø\n", "depth": 4.5}]),
        (namedtuple("Point", "x y")(1, -2), {"x": 1, "y": -2}),
        (SimpleNamespace(open=True), {"open": True}),
        ({1: (2,), "none": set(), "one": {3}, "empty": {}}, {"1": [2], "none": [], "one": [3], "empty": {}}),
        (OrderedDict(a=1), {"a": 1}),
        (defaultdict(list, a=[1]), {"a": [1]}),
        ([Decimal("12.50"), numpy.float64(1.5), float("nan"), 1e-7], [12.5, 1.5, None, 1e-7]),
        ([UUID(int=1), PurePosixPath("/a"), b"x"], [str(UUID(int=1)), "/a", "x"]),
        ([date(2031, 2, 3), time(9, 30), timedelta(hours=1)], ["2031-02-03", "09:30:00", 3600]),
        ([datetime(2031, 2, 3, tzinfo=UTC)], ["2031-02-03T00:00:00+00:00"]),
        ([datetime(2031, 2, 3, tzinfo=timezone(timedelta(hours=-5), "EST"))], ["2031-02-03T00:00:00-05:00"]),
        ([datetime(2031, 2, 3, tzinfo=ZoneInfo("Europe/Oslo"))], ["2031-02-03T00:00:00+01:00"]),
        ({"kind": int}, {"kind": "<class 'int'>"}),
    ],
)
def test_a_printed_value_reads_as_plain_data(value, read):
    assert returned(str(value)).value == read


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(VALUES)
@pytest.mark.slow
def test_a_dict_reads_the_same_printed_as_in_json(value):
    assert returned(str({"it": value})).value == returned(json.dumps({"it": value})).value


@pytest.mark.parametrize(
    "text",
    [
        *("0042", "True", "'quoted'", "id=0042", "state=open", "a=1 and more", "Done(3)", "(3)", "Done()", "(none)"),
        *("<b>bold</b>", "[1, 2", "{'a': 1} {'b': 2}", "[a=1]", "{'a': 1, 2}", "['\\q']", "__import__('os').getpid()"),
        *("[datetime.date(2031, 13, 1)]", "[datetime.date('a')]", pytest.param("(" * 50_000, id="deep")),
    ],
)
def test_other_text_stays_text(text):
    assert returned(text).value == text


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("{'error': 'full'}", True),
        ("{'success': False}", True),
        ("ok=False reason='full'", True),
        ("BookingError(reason='full')", True),
        ("ValueError('bad day')", True),
        ("error=None city='Oslo'", False),
    ],
)
def test_a_printed_result_fails_as_its_json_would(text, failed):
    assert returned(text).failed is failed
