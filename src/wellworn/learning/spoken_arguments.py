"""Arguments that the customer says: one of a few known values, or a date, an amount, a name, a code or an address."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from wellworn.language.addresses import PARTS
from wellworn.language.options import namings
from wellworn.language.values import Mention, mentions, region_code
from wellworn.learning.drafts import noun_of
from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.segments import Segment
from wellworn.learning.shapes import Sample, shape_of
from wellworn.learning.slots import (
    MOST,
    NEARLY_ALL,
    ONE,
    USUAL,
    Arguments,
    Value,
    names_an_option,
)
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import spelled
from wellworn.routines.model import ITEM, Choose, Collect, Input
from wellworn.routines.templates import escape

_MOST_VALUES = 8
_KINDS = {
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "time": re.compile(r"\d\d:\d\d(?::00)?"),
    "number": re.compile(r"\d+"),
    "amount": re.compile(r"[\d.]+"),
    "email": re.compile(r"\S+@\S+"),
    "phone": re.compile(r"[\d ()+.-]{7,}"),
    "name": re.compile(r"[^\W\d_a-z][^\d@]{0,60}"),
}
"""The kinds that `collect` takes, and how each looks as an argument."""
_QUOTED = r"""['"`]([^'"`\n]{1,40})['"`]"""
_ALTERNATIVES = re.compile(rf"{_QUOTED}(?:, ?{_QUOTED})*,? or {_QUOTED}")
"""How a prompt lists the values that an argument may have."""
_SHOWN = {"date": "say_day({})", "time": "say_time({})"}


def known_value(job: Arguments, name: str) -> bool:
    allowed = allowed_values(job, name)
    if not 1 < len(allowed) <= _MOST_VALUES or job.share(lambda one: one.arguments[name] in allowed) < NEARLY_ALL:
        return False
    var, spaced = job.variable(name), any("_" in one for one in allowed)
    labels = [one.replace("_", " ") for one in allowed]
    unsaid = [one for one in job.segments if not names_an_option(one, labels, name)]
    unsaid = [
        one
        for one in unsaid
        if not any(
            len(namings(tuple(labels), it.text.raw, asked=False)) > 1 and "?" in it.text.raw for it in one.replies[-1:]
        )
    ]
    step = Choose(
        var,
        [escape(one) for one in allowed],
        "",
        f"${{{ITEM}.replace('_', ' ')}}" if spaced else "",
        default=_default(job, name, unsaid),
    )
    shown = f"${{{var}.replace('_', ' ')}}" if spaced else f"${{{var}}}"
    given = {one: one.arguments[name] for one in job.segments}
    return job.add(Value(var, noun_of(name), shown, step, name, given=given), f"${{{var}}}")


def allowed_values(job: Arguments, name: str) -> list[Json]:
    """The values that the tool's schema allows, or else those that are the business's own and no one user's."""
    segment = job.segments[0]
    schema = segment.situation.tool(segment.tool).parameters.get("properties")
    allowed = (
        schema.get(name, {}).get("enum") if isinstance(schema, dict) and isinstance(schema.get(name), dict) else None
    )
    if isinstance(allowed, list) and all(isinstance(one, str) for one in allowed):
        return allowed
    groups: dict[str, set[str]] = defaultdict(set)
    for one in job.segments:
        if isinstance(value := one.arguments[name], str) and not any(map(str.isdigit, value)) and "@" not in value:
            groups[value].add(one.group)
    prompt, said = (
        " ".join(segment.situation.prompt),
        " ".join(it.text.raw for one in job.segments for it in one.said),
    )
    found = sorted(value for value, some in groups.items() if value and (len(some) >= FEWEST_GROUPS or value in prompt))
    for quoted in _ALTERNATIVES.finditer(prompt):
        listed = re.findall(_QUOTED, quoted[0])
        found = sorted({*found, *listed}) if set(found) & set(listed) else found
    # People write a name with its capital, and a kind of thing as they please.
    names = [one for one in found if one[0].isupper() and one not in prompt]
    as_named = sum(said.count(one) for one in names) > NEARLY_ALL * sum(
        said.lower().count(one.lower()) for one in names
    )
    return [] if as_named else found


def _default(job: Arguments, name: str, unsaid: Sequence[Segment]) -> Json:
    """What the agent took where the customer named nothing: its last value for this argument, or a fixed one."""
    rare = users(unsaid) < FEWEST_GROUPS or len(unsaid) < 0.05 * len(job.segments)
    unsaid = job.segments if rare else unsaid
    before = {
        one: [at.call for at in one.situation.exchanges if name in at.call.arguments and not at.failed]
        for one in unsaid
    }
    repeated = [one for one in unsaid if before[one] and before[one][-1].arguments[name] == one.arguments[name]]
    if users(repeated) >= FEWEST_GROUPS and len(repeated) >= max(
        USUAL * sum(map(bool, before.values())), len(unsaid) / 2
    ):
        tools = tuple(sorted({before[one][-1].name for one in repeated}))
        last = Input("any", required=False, source="arguments", tools=tools, path=name)
        return f"${{{job.input(['last', name], last)}}}"
    usual, count = Counter(spelled(one.arguments[name]) for one in unsaid).most_common(1)[0]
    return escape(usual) if not rare and count >= USUAL * len(unsaid) and usual in allowed_values(job, name) else None


def typed_value(job: Arguments, name: str) -> bool:
    as_text = isinstance(job.segments[0].arguments[name], str)
    if not isinstance(job.segments[0].arguments[name], str | int | float):
        return False
    texts = [spelled(one.arguments[name]) for one in job.segments]
    kinds = [kind for kind, form in _KINDS.items() if sum(map(bool, map(form.fullmatch, texts))) >= MOST * len(texts)]
    found = {
        kind: {one: value for one in job.segments if (value := _said(one, kind, one.arguments[name])) is not None}
        for kind in kinds
    }
    # A count is also a sum of money where it answers a question, so only the marked forms tell the two apart.
    marked = {
        kind: sum(_said(one, kind, one.arguments[name], asked=False) is not None for one in found[kind])
        for kind in kinds
    }
    kind = max(kinds, key=lambda one: len(found[one]) + marked[one], default="")
    if not kind or job.share(lambda one: one in found[kind]) < MOST:
        return False
    var = job.variable(name)
    template = f"${{string({var})}}" if as_text and kind in ("amount", "number") else f"${{{var}}}"
    if kind == "time" and all(spelled(one.arguments[name]).count(":") == 2 for one in found[kind]):
        template += ":00"
    shown = _SHOWN.get(kind, "{}").format(var)
    if kind == "amount":
        talk = " ".join(it.text.raw for one in job.segments for it in one.replies)
        shown = f"money({var}, '{max('$£€', key=talk.count) if any(sign in talk for sign in '$£€') else ''}')"
    unsaid = [
        one
        for one in job.segments
        if not any(mentions(kind, it.text.raw, today=one.situation.today) for it in one.said)
    ]
    step = Collect(var, f"<{kind}>", "", _default(job, name, [one for one in unsaid if one not in found[kind]]))
    if kind == "name":
        step = replace(step, means=_short_names(job, name, [one for one in job.segments if one not in found[kind]]))
    return job.add(Value(var, noun_of(name), f"${{{shown}}}", step, name, given=found[kind]), template)


def _short_names(job: Arguments, name: str, unsaid: Sequence[Segment]) -> JsonObject:
    """What customers wrote for a name that several of them wanted, and nobody wrote for another."""
    wanted = Counter(value for value, _ in {(spelled(one.arguments[name]), one.group) for one in job.segments})
    meant: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for one in unsaid:
        value = spelled(one.arguments[name])
        said = {found.value for it in one.said for found in mentions("name", it.text.raw, asked=True)}
        for short in (short for short in said if short[0] == value[0] and short not in wanted):
            meant[short.lower()].add((value, one.group))
    agreed = {short: pairs for short, pairs in meant.items() if len({value for value, _ in pairs}) == 1}
    return {
        short: value
        for short, pairs in sorted(agreed.items())
        for value, _ in list(pairs)[:1]
        if len(pairs) > 1 and wanted[value] >= 2 * FEWEST_GROUPS
    }


def typed_code(job: Arguments, name: str) -> bool:
    said = [
        one
        for one in job.segments
        if isinstance(value := one.arguments[name], str) and any(value in it.text.raw for it in one.said)
    ]
    shape = (
        shape_of([Sample(one.group, one.arguments[name], one.arguments[name]) for one in said], "user")
        if said
        else None
    )
    if shape is None or not re.search(r"\\d|0-9", shape.input.pattern) or job.share(lambda one: one in said) < MOST:
        return False
    var = job.variable(name)
    given = {one: one.arguments[name] for one in said}
    return job.add(
        Value(var, noun_of(name), f"${{{var}}}", Collect(var, shape.input.pattern, ""), name, given=given),
        f"${{{var}}}",
    )


def typed_address(job: Arguments, names: Sequence[str]) -> None:
    """Several arguments that are the parts of one address."""
    typed = {
        one: found.value
        for one in job.segments
        for it in (*one.replies[-2:], *one.said)
        for found in _addresses(it.text.raw, one)
        if found.value["street"] in one.arguments.values()
    }
    if users(typed) < FEWEST_GROUPS:
        return
    var, parts = job.variable("address"), {}
    for name in names:
        for part in PARTS:
            given = [(one.arguments[name], address[part]) for one, address in typed.items() if address[part]]
            coded = part == "region" and all(len(spelled(sent)) == 2 for sent, _ in given)
            if given and sum(sent == (region_code(said) if coded else said) for sent, said in given) >= MOST * len(
                given
            ):
                expression = f"region_code({var}.{part})" if coded else f"{var}.{part}"
                sent = {spelled(one.arguments[name]) for one in job.segments}
                if part == "country" and len(sent) == 1:
                    expression = f"{expression} == '' ? {json.dumps(sent.pop())} : {expression}"
                parts[name] = part, f"${{{expression}}}"
    if len(parts) >= 3:
        job.templates |= {name: template for name, (_, template) in parts.items()}
        ordered = [template[2:-1] for part in PARTS for own, template in parts.values() if own == part]
        shown = f"${{[{', '.join(ordered)}].filter({ONE}, {ONE} != '').join(', ')}}"
        job.values.append(
            Value(var, "new address", shown, Collect(var, "<postal>", ""), next(iter(parts)), given=typed)
        )


def _addresses(text: str, segment: Segment) -> Sequence[Mention]:
    streets = (
        one for one in segment.arguments.values() if isinstance(one, str) and " " in one and any(map(str.isdigit, one))
    )
    return mentions("postal", text) if any(street in text for street in streets) else ()


def _said(segment: Segment, kind: str, value: Json, *, asked: bool = True) -> Json:
    """The value as `collect` would take it from the customer's words, if they hold it."""
    wanted = spelled(value)[:5] if kind == "time" and spelled(value).endswith(":00") else spelled(value)
    for utterance in segment.said:
        for bare in (False, True)[: 1 + asked]:
            for one in mentions(kind, utterance.text.raw, today=segment.situation.today, asked=bare):
                if spelled(one.value) == wanted:
                    return one.value
    return None
