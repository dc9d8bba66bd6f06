"""A past segment followed through a routine while that is written, with every value that the routine could name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from wellworn.deciding.situation import Exchange
from wellworn.learning.drafts import access
from wellworn.learning.episodes import Moment
from wellworn.learning.facts import facts_in, is_number
from wellworn.learning.segments import Act, Segment
from wellworn.learning.wording import Reply
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.functions import alike
from wellworn.routines.templates import holds, value_or_none

ENOUGH = 0.9
"""The share of segments that a step must explain."""

_MOST_PATHS = 300
_DEEPEST = 5
_FIELD = re.compile(r"[^\d@]{1,60}\d?")
"""A key that is not itself someone's data."""


class UnsettledError(Exception):
    """The history does not bear the job out."""


@dataclass(eq=False)
class Scope:
    segment: Segment
    left: list[Act]
    """What the agent did that no step has accounted for."""
    teaches: bool = True
    """False if it can only speak against a routine."""
    variables: JsonObject = field(default_factory=lambda: {"inputs": {}})
    known: JsonObject = field(default_factory=dict)
    """Expression → value, in the order in which they became known."""

    @property
    def group(self) -> str:
        return self.segment.group

    @property
    def next(self) -> Act | None:
        return self.left[0] if self.left else None

    def set(self, variable: str, value: Json, *, named: bool = True) -> None:
        """A variable that is not `named` serves other expressions, and is never itself taken for a value."""
        self.variables[variable] = value
        self.known.update(_paths(variable, value) if named else ())

    def give(self, name: str, value: Json) -> None:
        self.variables["inputs"][name] = value
        self.known.update(_paths(f"inputs.{name}", value))

    def within(self, variable: str, value: Json) -> "Scope":
        """For one round of a loop."""
        inner = Scope(self.segment, self.left, self.teaches, dict(self.variables), dict(self.known))
        inner.set(variable, value)
        return inner

    def value(self, template: Json) -> Json:
        """None where the routine would fail."""
        return value_or_none(template, self.variables)

    def holds(self, condition: str) -> bool | None:
        try:
            return holds(condition, self.variables)
        except ExpressionError:
            return None

    def says(self, template: str) -> str:
        return str(self.value(f" {template}") or "")[1:]  # the space keeps a lone expression a text

    def reply(self, moment: Moment) -> Reply:
        """What the agent said at a moment, over the values known here."""
        return Reply(moment, facts_in(moment.turn.text, self.known))

    def in_a_row(self, tool: str) -> list[Exchange]:
        """The calls of this tool that come next."""
        ahead = takewhile(lambda one: isinstance(one, Exchange) and one.call.name == tool, self.left)
        return calls_in(ahead)

    def due(self, tool: str) -> list[Exchange]:
        """The reads of this tool that the agent made before its next write."""
        return [one for one in takewhile(lambda one: not one.write, calls_in(self.left)) if one.call.name == tool]

    def take(self, tool: str, arguments: Json) -> Exchange | None:
        """The agent's call with these arguments, whatever their letter case."""
        calls = (one for one in calls_in(self.left) if one.call.name == tool)
        if made := next((one for one in calls if alike(one.call.arguments, arguments)), None):
            self.left.remove(made)
        return made


def calls_in(acts: Iterable[Act]) -> list[Exchange]:
    return [one for one in acts if isinstance(one, Exchange)]


def share_columns(scopes: Sequence[Scope]) -> None:
    """An empty list does not show its fields, so its scope gets the columns and sums that the others have."""
    counts = Counter(one for scope in scopes for one in scope.known if ".map(" in one or one.startswith("sum("))
    for expression in (one for one, count in counts.items() if 4 * count >= len(scopes) and "[0]" not in one):
        for scope in (one for one in scopes if expression not in one.known):
            if (value := scope.value(f"${{{expression}}}")) is not None:
                scope.known[expression] = value


def lone_lists(expressions: Iterable[str]) -> list[str]:
    """The lists that these expressions take the only item of."""
    found = (one[: at.start()] for one in expressions for at in re.finditer(r"\[0\]", one))
    return list(dict.fromkeys(path.rpartition("(")[2] for path in found))


def _paths(expression: str, value: Json) -> Iterator[tuple[str, Json]]:
    return islice(_all_paths(expression, value), _MOST_PATHS)


def _all_paths(expression: str, value: Json) -> Iterator[tuple[str, Json]]:
    """Shallow ones first. A list is entered only if it has one item, since any other choice would be a guess."""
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
        level = below[:_MOST_PATHS]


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
