"""A place in a trace, with every value that a routine could name there."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from wellworn.learning.drafts import access
from wellworn.learning.procedures.traces import Called, Event, Trace
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import call_identity
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.templates import render

ENOUGH = 0.9
"""The share of traces that a step must explain."""

MISSING = object()

_MOST_FACTS = 300
_DEEPEST = 5
_FIELD = re.compile(r"[^\d@]{1,60}\d?")
"""A key that is not itself someone's data."""


@dataclass(eq=False)
class Cursor:
    trace: Trace
    at: int = 0
    scope: JsonObject = field(default_factory=lambda: {"inputs": {}})
    facts: JsonObject = field(default_factory=dict)
    """Expression → value, in the order in which they became known."""

    @property
    def event(self) -> Event | None:
        return self.trace.events[self.at] if self.at < len(self.trace.events) else None

    def calls_of(self, tool: str) -> list[Called]:
        """The calls of this tool that come next, in a row."""
        ahead = (event if isinstance(event, Called) else None for event in self.trace.events[self.at :])
        return [call for call in takewhile(lambda call: call is not None and call.tool == tool, ahead) if call]

    def set(self, variable: str, value: Json) -> None:
        self.scope[variable] = value
        self.facts.update(facts_of(variable, value))

    def give(self, name: str, value: Json) -> None:
        self.scope["inputs"][name] = value
        self.facts.update(facts_of(f"inputs.{name}", value))

    def value_of(self, template: Json) -> Json:
        try:
            return render(template, self.scope)
        except ExpressionError:
            return MISSING


def share_columns(cursors: Sequence[Cursor]) -> None:
    """An empty list does not show its fields, so its cursor gets the columns and sums that the others have."""
    counts = Counter(one for cursor in cursors for one in cursor.facts if ".map(" in one or one.startswith("sum("))
    for expression in (one for one, count in counts.items() if 4 * count >= len(cursors) and "[0]" not in one):
        for cursor in (one for one in cursors if expression not in one.facts):
            if (value := cursor.value_of(f"${{{expression}}}")) is not MISSING:
                cursor.facts[expression] = value


def facts_of(expression: str, value: Json) -> Iterator[tuple[str, Json]]:
    """Shallow ones first. A list is entered only if it has one item, since any other choice would be a guess."""
    return islice(_facts(expression, value), _MOST_FACTS)


def _facts(expression: str, value: Json) -> Iterator[tuple[str, Json]]:
    level = [(expression, value)]
    for _ in range(_DEEPEST):
        yield from level
        below: list[tuple[str, Json]] = []
        for path, one in level:
            if isinstance(one, dict):
                below += ((access(path, [key]), inner) for key, inner in one.items() if _FIELD.fullmatch(key))
            elif isinstance(one, list):
                yield from _of_list(path, one)
                below += [(f"{path}[0]", one[0])] if len(one) == 1 and ".map(" not in path else []
        level = below[:_MOST_FACTS]


def _of_list(path: str, items: list[Json]) -> Iterator[tuple[str, Json]]:
    yield f"size({path})", len(items)
    columns = {path: items}
    if items and all(isinstance(item, dict) for item in items):
        keys = [key for key in items[0] if _FIELD.fullmatch(key) and all(key in item for item in items)]
        columns = {f"{path}.map(each, {access('each', [key])})": [item[key] for item in items] for key in keys[:30]}
        yield from columns.items()
    for column, values in columns.items():
        if values and all(map(is_number, values)):
            yield f"sum({column})", round(sum(values), 10)


def is_number(value: Json) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15


def same(one: Json, other: Json) -> bool:
    if one is MISSING or one != other:
        return False
    return call_identity("", {"": one}) == call_identity("", {"": other})  # true is not 1


def best_of(candidates: Sequence[Iterable[str]]) -> tuple[str, int]:
    """The expression that the most traces offer, and how many do. Of equals, the plainest, and then the latest."""
    votes = Counter(expression for offered in candidates for expression in offered)
    ranked = ((count, -one.count("("), -one.count("[0]"), at, one) for at, (one, count) in enumerate(votes.items()))
    best = max(ranked, default=None)
    return (best[-1], best[0]) if best else ("", 0)


def lone_lists(expressions: Iterable[str]) -> list[str]:
    """The lists that these expressions take the only item of."""
    found = (one[: at.start()] for one in expressions for at in re.finditer(r"\[0\]", one))
    return list(dict.fromkeys(path.rpartition("(")[2] for path in found))
