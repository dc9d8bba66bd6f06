"""Rules that settle a write's arguments from the agent's read-back. One that was ever wrong is not kept."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from wellworn.deciding.inputs import find_inputs
from wellworn.language.words import name_words, text_of
from wellworn.learning.drafts import access, identifier, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS, Moment, count_groups
from wellworn.learning.origins import Use, find, locate
from wellworn.learning.shapes import Sample, shape_of
from wellworn.messages.model import Json
from wellworn.messages.results import Place, spelled
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.model import Input
from wellworn.routines.templates import render

_NUMBER = re.compile(r"[\d.]+")


@dataclass(frozen=True)
class Rule:
    """How one argument is settled."""

    inputs: dict[str, Input]
    template: Json
    read_back: bool = True
    """False for a constant and for the identified user's own id, which nobody reads back."""


def settle(names: Sequence[str], uses: Sequence[Use]) -> dict[str, Rule] | str:
    """A rule for each argument, or the name of one that has none. Records come before what lies in them."""
    rules: dict[str, Rule] = {}
    for name in sorted(names, key=lambda one: (isinstance(uses[0].value(one), list), _depth(one, uses), one)):
        earlier = {key: wanted for rule in rules.values() for key, wanted in rule.inputs.items()}
        scored = [(_right(rule, name, earlier, uses), rule) for rule in _rules(name, uses, earlier)]
        right, best = max(scored, key=lambda pair: len(pair[0]), default=([], None))
        if best is None or count_groups(use.moment for use in right) < FEWEST_GROUPS:
            return name
        rules[name] = best
    return rules


def _places(name: str, use: Use) -> list[tuple[str, Place]]:
    value = use.value(name)
    first = value[0] if isinstance(value, list) and value else value
    found = use.moment.situation.places_of(spelled(first))
    return [(one.call.name, place) for one, place in found if not use.moment.episode.is_write(one.call)]


def _depth(name: str, uses: Sequence[Use]) -> int:
    return min((len(place.path) for use in uses for _, place in _places(name, use)), default=99)


def _right(rule: Rule, name: str, earlier: dict[str, Input], uses: Sequence[Use]) -> list[Use]:
    """The uses for which a rule gives the agent's value, or none at all if it ever gives another."""
    right = []
    for use in uses:
        found = find_inputs(earlier | rule.inputs, {}, use.moment.situation, {})
        try:
            value = render(rule.template, {"inputs": found.values}) if found else None
        except ExpressionError:
            continue
        if value is None or (rule.read_back and not (found and _is_read_back(value, found.named, use.moment))):
            continue
        if _unordered(value) != _unordered(use.value(name)):
            return []
        right.append(use)
    return right


def _is_read_back(value: Json, named: set[str], moment: Moment) -> bool:
    assert moment.situation.read_back is not None
    text = moment.situation.read_back.text
    return all(one in named or text.affirms(text_of(one)) for one in _unordered(value))


def _unordered(value: Json) -> list[str]:
    return sorted(map(spelled, value if isinstance(value, list) else [value]))


def _rules(name: str, uses: Sequence[Use], earlier: dict[str, Input]) -> Iterator[Rule]:
    """The rules worth trying for an argument. Of two that do equally well, the earlier is kept."""
    variable = identifier([name], earlier)
    yield from _record_rules(name, uses, earlier)
    origins = Counter(origin for use in uses for origin in use.origins[name])
    samples = [
        Sample(use.group, use.value(name), said)
        for use in uses
        if use.moment.situation.read_back
        and (said := find(spelled(use.value(name)), use.moment.situation.read_back.text.raw))
    ]
    if samples and (shape := shape_of(samples, "read_back")) and (wanted := _in_its_setting(shape.input, name, uses)):
        yield Rule({variable: wanted}, shape.template(f"inputs.{variable}"))
    for origin in sorted(origin for origin, count in origins.items() if count >= FEWEST_GROUPS and not origin.loop):
        if origin.source in ("result", "arguments"):
            once = all(len(use.moment.situation.succeeded.get(origin.tool, ())) <= 1 for use in uses)
            first = all(origin.tool in list(use.moment.situation.succeeded)[:2] for use in uses)
            known = Input("any", source=origin.source, tools=(origin.tool,), path=".".join(origin.path))
            is_identity = once and first and len(origin.path) <= 1 and len(samples) < 0.2 * len(uses)
            yield Rule({variable: known}, f"${{inputs.{variable}}}", read_back=not is_identity)
        elif origin.source == "constant" and origins[origin] == len(uses) and not samples:
            value = json.loads(origin.constant)
            if "${" not in origin.constant:
                yield Rule({}, value, read_back=False)


def _in_its_setting(wanted: Input, name: str, uses: Sequence[Use]) -> Input | None:
    """A bare number tied to the words that always stood beside it: the 3 of "3 months" is not that of "3 days"."""
    if wanted.choices or not all(_NUMBER.fullmatch(spelled(use.value(name))) for use in uses):
        return wanted
    before: Counter[str] = Counter()
    after: Counter[str] = Counter()
    for use in uses:
        text = use.moment.situation.read_back.text.raw if use.moment.situation.read_back else ""
        if span := locate(spelled(use.value(name)), text):
            before.update(re.findall(r"(?:\b[a-z]+ |[$\u00a3\u20ac#])$", text[: span[0]].lower()))
            after.update(re.findall(r"^(?: [a-z]+?(?=s?\b)|%)", text[span[1] :].lower()))
            before[""] += 1
    total = before.pop("", 0)
    behind = "".join(
        f"(?<=(?i:{regex.escape(word, literal_spaces=True)}))" for word, n in before.items() if n >= 0.9 * total
    )
    ahead = "".join(f"(?=(?i:{word}))" for word, n in after.items() if n >= 0.9 * total)
    return replace(wanted, pattern=behind + wanted.pattern + ahead) if behind or ahead else None


def _record_rules(name: str, uses: Sequence[Use], earlier: dict[str, Input]) -> Iterator[Rule]:
    """Rules that pick, among the records of earlier results, those that the read-back names."""
    several = isinstance(uses[0].value(name), list)
    homes: dict[tuple[str, tuple[str, ...]], Counter[str]] = defaultdict(Counter)
    for use in uses:
        assert use.moment.situation.read_back is not None
        text = use.moment.situation.read_back.text
        for tool, place in _places(name, use):
            if place.path and not any("." in key for key in place.path):
                record = {} if place.path[-1] == "*" else place.records[-1]
                named = [key for key, one in record.items() if isinstance(one, str) and text.holds(text_of(one))]
                homes[tool, place.path].update([*named, ""])
    for (tool, path), counts in sorted(homes.items(), key=lambda home: (-home[1][""], home[0]))[:4]:
        key = () if path[-1] == "*" else path[-1:]
        others = sorted(
            (one for one in counts if one and (one,) != key and counts[one] >= FEWEST_GROUPS),
            key=lambda one: (-counts[one], one),
        )
        for aliases in ([], *([one] for one in others[:3]), others[:2], others[1::-1]) if key else ([],):
            yield _record_rule(name, tool, path[: len(path) - len(key)], key, (*key, *aliases), several, earlier)


def _record_rule(
    name: str,
    tool: str,
    path: tuple[str, ...],
    key: tuple[str, ...],
    by: tuple[str, ...],
    several: bool,
    earlier: dict[str, Input],
) -> Rule:
    pools = {f"${{inputs.{one}}}" for one, wanted in earlier.items() if wanted.tools == (tool,) and not wanted.path}
    holder = next((one for one, wanted in earlier.items() if wanted.among in pools and wanted.type != "list"), None)
    noun = [word for word in name_words(name) if word not in ("id", "ids", "no", "number")] or subject_of(tool)
    variable = identifier([*noun[:-1], noun[-1] + "s" * (several and not noun[-1].endswith("s"))], earlier)
    inputs = {}
    if holder and path.count("*") == 1 and path[-1] == "*":
        among = access(f"inputs.{holder}", path[:-1])
    else:
        pool = identifier(["known", *noun[:-1], noun[-1].removesuffix("s") + "s"], earlier)
        inputs[pool] = Input("list", source="results", tools=(tool,), path=".".join(path))
        among = f"inputs.{pool}"
    inputs[variable] = Input(
        "list" if several else "object" if key else "any", source="read_back", among=f"${{{among}}}", by=by
    )
    if several and key:
        return Rule(inputs, f"${{inputs.{variable}.map(x, {access('x', key)})}}")
    return Rule(inputs, f"${{{access(f'inputs.{variable}', key)}}}")
