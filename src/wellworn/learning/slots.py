"""The values that a job must have for its call, while they are worked out, with what each was in the past."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wellworn.deciding.inputs import find_inputs
from wellworn.deciding.situation import Exchange
from wellworn.language.options import namings
from wellworn.language.secrets import is_secret_name
from wellworn.learning.choices import Label
from wellworn.learning.drafts import identifier, plural, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.origins import origins_of
from wellworn.learning.segments import Segment
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import Place, spelled
from wellworn.routines.model import ITEM, Choose, Collect, ForEach, Input, Step
from wellworn.routines.templates import value_or_none

NEARLY_ALL = 0.9
MOST = 0.6
"""The share of the history that a slot must explain. The read-back catches the rest."""
USUAL = 0.85
"""The share of the cases in which the customer said nothing that a default must get right."""
ONE = "x"
"""The variable of a filter."""


@dataclass
class Value:
    """Something that the customer settles, or that the read-back must show."""

    var: str
    noun: str
    shown: str
    """A template."""
    step: Choose | Collect | None = None
    """Still without its question."""
    argument: str = ""
    label: Label | None = None
    tool: str = ""
    """The tool whose whole result it is."""
    within: tuple[ForEach, "Value"] | None = None
    """The loop in which it is chosen, once for each of another value."""
    given: dict[Segment, Json] = field(default_factory=dict)


class Arguments:
    """One tool's arguments, as far as they are worked out from its calls. `refused` are those that failed."""

    def __init__(self, segments: Sequence[Segment], refused: Sequence[Segment]) -> None:
        self.segments, self.refused = list(segments), refused
        self.inputs: dict[str, Input] = {}
        self.values: list[Value] = []
        self.templates: JsonObject = {}
        self.missing: list[str] = []
        """The arguments that nothing explains."""
        self.scopes: dict[Segment, JsonObject] = {one: {"inputs": {}} for one in segments}

    def value(self, segment: Segment, expression: str, **more: Json) -> Json:
        return value_or_none(f"${{{expression}}}", self.scopes[segment] | more)

    def share(self, test: Callable[[Segment], bool]) -> float:
        passed = [one for one in self.segments if test(one)]
        return len(passed) / len(self.segments) if users(passed) >= FEWEST_GROUPS else 0.0

    def input(self, words: Sequence[str], wanted: Input) -> str:
        name = next((name for name, one in self.inputs.items() if one == wanted), None)
        if name is None:
            self.inputs[name := identifier(words, self.inputs)] = wanted
            for segment, scope in self.scopes.items():
                found = find_inputs({name: wanted}, {}, segment.situation, {})
                scope["inputs"] |= {} if isinstance(found, str) else found.values
        return f"inputs.{name}"

    def add(self, value: Value, template: Json) -> bool:
        # A secret that the customer did not give is the agent's, and is not read back to them.
        self.values.append(replace(value, shown="") if value.step is None and is_secret_name(value.argument) else value)
        self.templates[value.argument] = template
        for segment, given in value.given.items():
            self.scopes[segment][value.var] = given
        return True

    def variable(self, *words: str) -> str:
        taken = [ITEM, ONE, *(one.var for one in self.values)]
        ways = (identifier([*first, *words]) for first in ((), thing_of(self.segments[0].tool)[-1:], ["chosen"]))
        return next((one for one in ways if one not in taken and not one.startswith("the_")), None) or identifier(
            words, taken
        )

    def identity(self, name: str, values: dict[Segment, Json], but: str = "") -> str:
        """The expression for a value that comes from a tool which is called once, and so is the customer's own."""
        ways: dict[tuple[str, tuple[str, ...]], dict[Segment, set[str]]] = defaultdict(lambda: defaultdict(set))
        for segment, value in values.items():
            for origin in origins_of(value, segment.situation) if isinstance(value, str) else ():
                if origin.tool not in ("", but) and not origin.loop and self.is_called_once(origin.tool):
                    ways[origin.source, origin.path][segment].add(origin.tool)
        best = min(ways, key=lambda way: (-len(ways[way]), len(way[1]), way), default=None)
        if best is None or len(ways[best]) < NEARLY_ALL * len(values):
            return ""
        used = {tool for some in ways[best].values() for tool in some}
        # `find_member_by_phone` says who the customer is just as `find_member_by_email` does.
        finders = {tool.partition("_by_")[0] for tool in used if "_by_" in tool and best[0] == "result"}
        used.update(one.name for one in self.segments[0].situation.tools if one.name.partition("_by_")[0] in finders)
        tools = tuple(sorted(used))
        return self.input(
            [name], Input(source="result" if best[0] == "result" else "arguments", tools=tools, path=".".join(best[1]))
        )

    def is_called_once(self, tool: str) -> bool:
        calls = [one.situation.succeeded.get(tool, []) for one in self.segments]
        return not any(one.write for some in calls for one in some) and sum(
            len(some) > 1 for some in calls
        ) <= 0.05 * len(calls)

    def steps(self, values: Sequence[Value]) -> Iterator[Step]:
        for value in values:
            if value.within and value.step:
                loop, outer = value.within
                assert isinstance(outer.step, Choose)
                steps = (*loop.steps, value.step)
                yield from [replace(loop, steps=steps)] if outer.step.several else steps
            elif value.step:
                yield value.step


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def places_of(segment: Segment, name: str) -> list[tuple[Exchange, Place]]:
    """Where the results of reads hold an argument, or the first of a list."""
    first = next(iter(as_list(segment.arguments[name])), None)
    if not isinstance(first, str | int) or isinstance(first, bool) or first == "":
        return []
    found = segment.situation.places_of(spelled(first))
    return [(one, place) for one, place in found if not one.write and place.value == first]


def thing_of(tool: str, *, listed: bool = False) -> list[str]:
    words = [word for word in subject_of(tool) if word not in ("details", "info")] or subject_of(tool)
    return [plural(" ".join(words))] if listed else words


def names_an_option(segment: Segment, labels: Sequence[str], argument: str = "") -> bool:
    """Whether the customer named one of the options. For an argument: its value, since the last call that took one."""
    since = max((one.at for one in segment.situation.exchanges if argument in one.call.arguments), default=-1)
    said = (one.text.raw for one in segment.said if one.at > since)
    found = {labels[one.option] for text in said for one in namings(tuple(labels), text, asked=False)}
    return spelled(segment.arguments[argument]).replace("_", " ") in found if argument else bool(found)
