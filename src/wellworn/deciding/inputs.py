"""Finding a routine's inputs in a conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wellworn.deciding.named_records import named_records, record_in_focus
from wellworn.deciding.situation import Situation
from wellworn.deciding.spans import Span, has_another_reading, matches, user_spans
from wellworn.language.options import is_denied
from wellworn.language.words import Text, text_of
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import follow, index, spelled
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.guards import Guard, input_key, stemmer_of
from wellworn.routines.model import Input
from wellworn.routines.templates import render


@dataclass(slots=True)
class FoundInputs:
    values: JsonObject = field(default_factory=dict)
    chance: float = 1.0
    """The lowest chance that a guard gave to a value that it chose."""
    named: set[str] = field(default_factory=set)
    """The values that the read-back stands for, such as the id of a record that it calls by name."""
    used: set[str] = field(default_factory=set)
    """The identities of the calls that values were taken from."""


def find_inputs(
    inputs: Mapping[str, Input],
    guards: Mapping[str, Guard],
    situation: Situation,
    slots: JsonObject,
    own: Sequence[str] = (),
) -> FoundInputs | str:
    """Every input's one value, or the name of one that has several, or is required and has none."""
    found = FoundInputs()
    taken: set[tuple[int, int]] = set()
    spoken: dict[str, tuple[list[Span], list[Span]]] = {}
    for name, wanted in inputs.items():
        if wanted.source == "request":
            options = [slots[name]] if name in slots else []
        elif wanted.source == "user":
            guard = guards.get(input_key(name))
            free = [
                span for span in user_spans(wanted, situation, stemmer_of(guard)) if (span.at, span.start) not in taken
            ]
            spans = _chosen(wanted, free, guard, found)
            spoken[name] = spans, free
            taken.update((span.at, span.start) for span in spans)
            options = _options(wanted, [span.value for span in spans])
        elif wanted.source == "message":
            said = situation.requests[-1].text.raw
            options = _options(wanted, [one for one, at, _ in matches(wanted, said) if not is_denied(said, at)])
        elif wanted.source == "named":
            options = _named(wanted, situation)
        elif wanted.source == "prompt":
            options = _options(wanted, [value for text in situation.prompt for value, _, _ in matches(wanted, text)])
        elif wanted.source == "read_back":
            options = _options(wanted, _read_back(wanted, situation, found.values))
            found.named.update(index(options))
        elif wanted.source == "error":
            failures = [one for one in situation.last_batch if one.failed and one.call.name in wanted.tools]
            found.used.update(one.identity for one in failures)
            options = [one.result.text.strip() for one in failures]
        elif wanted.source == "records":
            records = [record for tool in wanted.tools for record in situation.records(tool, own)]
            options = [records] if records and wanted.type == "list" else records
        elif wanted.source == "calls":
            made = [one for one in situation.fresh if not one.failed and one.call.name in wanted.tools]
            found.used.update(one.identity for one in made)
            calls = [{"tool": one.call.name, "sent": one.call.arguments, "result": one.value} for one in made]
            options = [calls] if calls and wanted.type == "list" else calls
        else:
            options = _from_calls(wanted, situation, found)
        if len(options) == 1:
            found.values[name] = options[0]
        elif options or wanted.required:
            return name
        else:
            found.values[name] = wanted.default
    every = [span for spans, _ in spoken.values() for span in spans]
    for name, (spans, free) in spoken.items():
        if has_another_reading(inputs[name], spans, free, every, situation):
            return name
    return found


def _options(wanted: Input, values: list[Json]) -> list[Json]:
    """The values that an input could take: one list of them all if it is a list, else each distinct one."""
    distinct = list({spelled(value): value for value in values}.values())
    return [distinct] if distinct and wanted.type == "list" else distinct


def _named(wanted: Input, situation: Situation) -> list[Json]:
    if wanted.type != "list":
        return list(filter(None, [record_in_focus(situation, wanted.tools, wanted.by[0])]))
    named = [one for some in named_records(situation, wanted.tools, wanted.by[0]) for one in some]
    return [named] if named and all(named) else []


def _chosen(wanted: Input, spans: list[Span], guard: Guard | None, found: FoundInputs) -> list[Span]:
    if guard is None:
        return spans
    likely = [(chance, span) for span in spans if (chance := guard.chance(span.features)) >= guard.threshold]
    if likely and wanted.type != "list":
        likely = [max(reversed(likely), key=lambda pair: pair[0])]
    found.chance = min([found.chance, *(chance for chance, _ in likely)])
    return [span for _, span in likely]


def _from_calls(wanted: Input, situation: Situation, found: FoundInputs) -> list[Json]:
    exchanges = [exchange for tool in wanted.tools for exchange in situation.succeeded.get(tool, ())]
    if len(wanted.tools) > 1:
        exchanges.sort(key=lambda exchange: exchange.at)
    if wanted.source != "results":
        exchanges = exchanges[-1:]
    roots = [one.call.arguments if wanted.source == "arguments" else one.value for one in exchanges]
    found.used.update(exchange.identity for exchange in exchanges)
    reached = (_spoken_of(root, wanted, situation) if wanted.by else follow(root, wanted.path) for root in roots)
    values = [value for group in reached for value in group if value is not None]
    if wanted.source == "results" or "*" in wanted.path:
        if any(isinstance(value, dict | list) for value in values):
            return [values] if wanted.type == "list" else values
        return _options(wanted, values)
    return values


def _spoken_of(root: Json, wanted: Input, situation: Situation) -> list[Json]:
    """The values on the path whose record has a name that the user has used, in whole or in part."""
    above, _, last = wanted.path.rpartition(".")
    holders = [holder for holder in follow(root, above) if isinstance(holder, dict)]
    if last == "*":
        named = [pair for holder in holders for pair in holder.items()]
    else:
        named = [(holder.get(key), holder.get(last)) for holder in holders for key in wanted.by]
    return [value for name, value in named if isinstance(name, str) and situation.speaks_of(name)]


def _read_back(wanted: Input, situation: Situation, earlier: JsonObject) -> list[Json]:
    if situation.read_back is None:
        return []
    text = situation.read_back.text
    if not wanted.among:
        return [value for value, _, _ in matches(wanted, text.raw)]
    try:
        allowed = render(wanted.among, {"inputs": earlier})
    except ExpressionError:
        return []
    return named_in(text, allowed, wanted.by) if isinstance(allowed, list) else []


def named_in(text: Text, allowed: list[Json], by: tuple[str, ...]) -> list[Json]:
    """Those of the allowed values or records that a text names. The first of the fields `by` that names any decides.

    Nothing is returned where one name fits two records, or where a name stands in a negated clause.
    """
    for key in by or ("",):
        names = [(one, text_of(spelled(name))) for one in allowed for name in follow(one, key) if name is not None]
        if named := [(one, name) for one, name in names if text.holds(name)]:
            if len({name.sequence for _, name in named}) < len(named):
                return []
            return [one for one, _ in named] if all(text.affirms(name) for _, name in named) else []
    return []
