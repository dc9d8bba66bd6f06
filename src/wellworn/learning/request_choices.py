"""Which records of a list the agent acts on. The request's words give the rule, and the history must bear it out."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from wellworn.language import dates
from wellworn.learning.checks import common_fields
from wellworn.learning.drafts import access
from wellworn.learning.scopes import Scope
from wellworn.messages.model import Json
from wellworn.routines.functions import mentions
from wellworn.routines.templates import value_or_none

_MOST_TESTS = 4
_ONE = "one"

Wanted = Mapping[Scope, tuple[list[Json], list[Json]]]
"""For each case: all its records, and those that the agent acted on."""


@dataclass(frozen=True)
class Test:
    """Something that every record had which the agent acted on."""

    field: str
    slot: str = ""
    """The input that the field mentions. Without one, the field is a date from today on."""

    def of(self, record: str) -> str:
        value = access(record, [self.field])
        return f"mentions({value}, inputs.{self.slot})" if self.slot else f"date({value}) >= date(inputs.today)"


@dataclass(frozen=True)
class Choice:
    filters: tuple[Test, ...] = ()
    function: str = ""
    """What takes one record from the list. Without it, each is acted on."""
    fields: tuple[str, ...] = ()
    """What the history may have been ordered by. They must all lead to the same record."""
    checks: tuple[Test, ...] = ()
    """Tests that never had to set a record aside, so that the history does not show what to do if one fails."""

    def fitting(self, records: str) -> str:
        tests = " && ".join(test.of(_ONE) for test in self.filters)
        return f"{records}.filter({_ONE}, {tests})" if tests else records

    def picks(self, records: str) -> list[str]:
        fitting = self.fitting(records)
        if not self.fields:
            return [f"{self.function}({fitting})" if self.function else fitting]
        return [f"{self.function}({fitting}, {_quoted(field)})" for field in self.fields]

    def conditions(self, chosen: str) -> list[str]:
        return [test.of(chosen) if self.function else f"{chosen}.all({_ONE}, {test.of(_ONE)})" for test in self.checks]


def choice_of(cue: str, wanted: Wanted, slots: Sequence[str], unused: Sequence[str]) -> Choice | None:
    """`slots` are the inputs that may name records. The `unused` ones have no other purpose, so they must."""
    tests = _passed(wanted, slots, upcoming=cue in ("next", "each"))
    if not wanted or not {test.slot for test in tests}.issuperset(unused):
        return None
    function, fields = _order(cue, wanted)
    orders: list[tuple[str, ...]] = [(name,) for name in fields] or [()]
    subsets = [some for size in range(len(tests) + 1) for some in combinations(tests, size)]
    scores = {
        Choice(some, function, field): _explained(Choice(some, function, field), wanted)
        for some in subsets
        for field in orders
    }
    best = max(scores, key=scores.__getitem__)
    if 2 * scores[best] <= len(wanted):
        return None
    equals = [one for one, score in scores.items() if score == scores[best] and one.filters == best.filters]
    checks = tuple(test for test in tests if test not in best.filters)
    return replace(best, fields=tuple(field for one in equals for field in one.fields), checks=checks)


def _passed(wanted: Wanted, slots: Sequence[str], *, upcoming: bool) -> list[Test]:
    """For each slot the shortest field that always mentions it, and the dates that never lay in the past."""
    acted = [(case, record) for case, (_, records) in wanted.items() for record in records]
    tests = []
    for slot in slots:
        lengths = {
            field: sum(len(record[field]) for _, record in acted)
            for field in common_fields([record for _, record in acted])
            if all(mentions(record[field], case.variables["inputs"][slot]) for case, record in acted)
        }
        tests += [Test(min(lengths, key=lengths.__getitem__), slot)] if lengths else []
    for field in _dated([record for _, record in acted]) if upcoming else ():
        holds = f"${{{Test(field).of(_ONE)}}}"
        tests += [Test(field)] * all(value_or_none(holds, {**case.variables, _ONE: record}) for case, record in acted)
    return tests[:_MOST_TESTS]


def _order(cue: str, wanted: Wanted) -> tuple[str, list[str]]:
    records = [record for found, _ in wanted.values() for record in found]
    numbers = [field for field in common_fields(records) if all(type(one[field]) in (int, float) for one in records)]
    fields = numbers if cue in ("least", "most") else [] if cue in ("each", "only") else list(_dated(records))
    if not fields:
        return "" if cue == "each" else "only", []
    return "most" if cue in ("latest", "most") else "least", fields


def _explained(choice: Choice, wanted: Wanted) -> int:
    """The cases in which it chooses as the agent did."""
    template = f"${{{choice.picks('found')[0]}}}"
    chosen = (
        (value_or_none(template, {**case.variables, "found": found}), acted) for case, (found, acted) in wanted.items()
    )
    return sum((got in acted if choice.function else got == acted) for got, acted in chosen)


def _dated(records: Sequence[Json]) -> Iterator[str]:
    for field in common_fields(records):
        if all(isinstance(record[field], str) and dates.MOMENT.fullmatch(record[field]) for record in records):
            yield field


def _quoted(text: str) -> str:
    return f"'{text}'" if text.isidentifier() else json.dumps(text)
