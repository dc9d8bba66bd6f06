"""Arguments that are a choice among records: one or several, or one for each of an earlier choice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from wellworn.learning.choices import Label, Pick, label_of, preconditions
from wellworn.learning.drafts import access, noun_of, plural, spaced
from wellworn.learning.episodes import FEWEST_GROUPS, users
from wellworn.learning.segments import Segment
from wellworn.learning.slots import (
    MOST,
    ONE,
    USUAL,
    Arguments,
    Value,
    as_list,
    names_an_option,
    places_of,
    thing_of,
)
from wellworn.learning.spoken_arguments import allowed_values
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import Place, spelled
from wellworn.routines.model import ITEM, CallTool, Choose, ForEach, Input
from wellworn.routines.templates import value_or_none

_Home = tuple[str, tuple[str, ...]]
"""A tool, and a path in its result."""


def chosen_record(job: Arguments, name: str) -> bool:
    homes = Counter(
        home for one in job.segments for home in {(at.call.name, place.path) for at, place in places_of(one, name)}
    )
    several = isinstance(job.segments[0].arguments[name], list)
    sizes = Counter[_Home]()
    for one in job.segments:
        sizes.update({(at.call.name, place.path): _variety(place) for at, place in places_of(one, name)})
    fetched = Counter(tool for one in job.segments for tool in one.situation.succeeded)
    ranked = sorted(
        homes,
        key=lambda home: (
            -min(round(20 * homes[home] / fetched[home[0]]), 20 * USUAL),
            home[1].count("*"),
            home[1][-1:] == ("*",),
            # A list is of what a chosen record holds. One value may be any that the customer has.
            all(one.tool != home[0] for one in job.values) if several else -sizes[home] / homes[home],
            # Where nobody had a choice, the list that bears the argument's name is the one that may come to offer it.
            plural(noun_of(name)) not in map(spaced, home[1]),
            home,
        ),
    )
    for tool, path in ranked[:4]:
        if (
            homes[tool, path] < MOST * max(fetched[tool], len(job.segments) / 2)
            or not path
            or path.count("*") > 1
            or any("." in key for key in path)
        ):
            continue
        if "*" in path and sizes[tool, path] == homes[tool, path] and len(allowed_values(job, name)) > 1:
            continue  # A list of one that only echoes a kind of thing offers no choice, and the kinds themselves do.
        key = "" if path[-1] == "*" else path[-1]
        if "*" not in path:
            if len(path) == 1 and not several and _among_results(job, name, tool, key):
                return True
        elif len(path) - path.index("*") <= 2 and _among_listed(job, name, tool, path[: path.index("*")], key, ranked):
            return True
    return False


def _variety(place: Place) -> int:
    """How many different values its list has in that place."""
    return len({repr(one.get(place.path[-1]) if isinstance(one, dict) else one) for one in place.peers})


def _among_results(job: Arguments, name: str, tool: str, key: str) -> bool:
    """One of the records that a tool fetches one at a time."""

    def was_asked_by(one: Segment) -> bool:
        calls = (at.call for at in one.situation.succeeded.get(tool, ()))
        return any(one.arguments[name] in call.arguments.values() for call in calls)

    if job.share(was_asked_by) < MOST:
        return False
    noun = noun_of(name)
    pool = job.input([plural(noun)], Input("list", source="records", tools=(tool,)))
    picks = _picks(job, name, key, lambda one: job.value(one, pool))
    refused = [pick for one in job.refused if (pick := _pick(one, name, key, one.situation.records(tool)))]
    owners = []
    for other in picks[0].chosen[0] if picks else ():
        if other != key and (
            own := job.identity(other, {one.segment: one.chosen[0].get(other) for one in picks}, but=tool)
        ):
            owners.append(f"{access(ONE, [other])} == {own}")
            break
    tests = [*owners, *preconditions(ONE, picks, refused)]
    return _choose(job, name, key, _filtered(pool, tests), picks, tool=tool)


def _among_listed(
    job: Arguments, name: str, tool: str, above: tuple[str, ...], key: str, homes: Sequence[_Home]
) -> bool:
    """Of the records that one result lists: a chosen result, one fetched for each chosen record, or the latest."""
    holder = next((one for one in job.values if one.tool == tool), None)
    if holder is None and not job.is_called_once(tool) and _for_each(job, name, tool, above, key):
        return True
    kept = dict(job.inputs)
    root = (
        holder.var
        if holder
        else job.input(thing_of(tool, listed=not above), Input("any", source="result", tools=(tool,)))
    )
    pool = _listing(job, access(root, above))
    picks = _picks(job, name, key, lambda one: job.value(one, pool))
    if len(picks) < MOST * sum(tool in one.situation.succeeded for one in job.segments):
        job.inputs = kept
        return False
    default = _usual_record(job, name, key, picks, homes) if key else ""
    others = [one for one in picks if not default or job.value(one.segment, default) != one.chosen[0][key]]
    tests = preconditions(ONE, picks)
    if default and users(one.segment for one in others) < FEWEST_GROUPS - 1:
        tests.append(f"{access(ONE, [key])} == {default}")
    elif default:
        rest = [
            replace(one, options=[it for it in one.options if it.get(key) != job.value(one.segment, default)])
            for one in others
        ]
        if more := [one for one in preconditions(ONE, rest) if one not in tests]:
            tests.append(f"{access(ONE, [key])} == {default} || {' && '.join(more)}")
    return _choose(job, name, key, _filtered(pool, tests), picks, default=default)


def _listing(job: Arguments, expression: str, **more: Json) -> str:
    found = (job.value(one, expression, **more) for one in job.segments)
    return f"values({expression})" if isinstance(next((one for one in found if one), None), dict) else expression


def _picks(job: Arguments, name: str, key: str, options: Callable[[Segment], Json]) -> list[Pick]:
    return [pick for one in job.segments if (pick := _pick(one, name, key, options(one)))]


def _usual_record(job: Arguments, name: str, key: str, picks: Sequence[Pick], homes: Sequence[_Home]) -> str:
    """What a chosen record already names, if that is what the agent took where the customer named nothing."""
    if isinstance(job.segments[0].arguments[name], list):
        return ""
    label = label_of(key, picks)
    unsaid = [
        one
        for one in picks
        if len(one.options) > 1
        and not names_an_option(
            one.segment, [value_or_none(label.in_list(ITEM), {ITEM: it}) or "" for it in one.options]
        )
    ]
    unsaid = unsaid if users(one.segment for one in unsaid) >= FEWEST_GROUPS else list(picks)
    for tool, path in homes:
        for holder in (one for one in job.values if one.tool == tool):
            expression = "[0]".join(access(holder.var if not at else "", part) for at, part in enumerate(_split(path)))
            right = [one.segment for one in unsaid if job.value(one.segment, expression) == one.chosen[0][key]]
            if users(right) >= FEWEST_GROUPS - 1 and len(right) >= USUAL * len(unsaid):
                return expression
    return ""


def _choose(
    job: Arguments, name: str, key: str, among: str, picks: Sequence[Pick], *, tool: str = "", default: str = ""
) -> bool:
    if users(one.segment for one in picks) < FEWEST_GROUPS:
        return False
    several = isinstance(job.segments[0].arguments[name], list)
    noun = noun_of(name).removesuffix(" name") if key else noun_of(name)
    var = job.variable(noun)
    label = label_of(key, picks) if key else None
    step = Choose(
        var,
        f"${{{among}}}",
        "",
        label.in_list(ITEM) if label else "",
        several,
        f"${{{default}}}" if default else None,
    )
    given = {one.segment: one.chosen if several else one.chosen[0] for one in picks}
    value = Value(var, noun, _shown(var, label, several=several), step, name, label, tool, given=given)
    return job.add(value, _taken(var, key, several=several))


def _for_each(job: Arguments, name: str, tool: str, above: tuple[str, ...], key: str) -> bool:
    """One choice for each record of an earlier one, among what a tool says about that record."""
    several = isinstance(job.segments[0].arguments[name], list)
    for outer in (
        one for one in job.values if isinstance(one.step, Choose) and one.label and one.step.several == several
    ):
        rounds = [
            (segment, record, wanted, exchange)
            for segment, records in outer.given.items()
            for record, wanted in zip(as_list(records), as_list(segment.arguments[name]), strict=False)
            for exchange in segment.situation.succeeded.get(tool, ())
            if spelled(wanted) in exchange.result.places and _links(record, exchange.call.arguments)
        ]
        links = Counter(_links(record, exchange.call.arguments) for _, record, _, exchange in rounds)
        if not key or len({one[0] for one in rounds}) < MOST * len(job.segments):
            continue
        one_of = (
            job.variable(*(["old"] if outer.noun.removesuffix("s") == ITEM else []), outer.noun.removesuffix("s"))
            if several
            else outer.var
        )
        fetched, var = job.variable(*thing_of(tool)), job.variable(noun_of(name))
        inner = job.variable(noun_of(name).removesuffix("s")) if several else var
        pool = _listing(job, access(fetched, above), **{fetched: rounds[0][3].value})
        found = [
            (Pick(segment, options, [one for one in options if one.get(key) == wanted][:1]), record)
            for segment, record, wanted, exchange in rounds
            for options in [job.value(segment, pool, **{fetched: exchange.value}) or []]
        ]
        picks = [pick for pick, _ in found if pick.chosen]
        tests = preconditions(ONE, picks)
        others = sum(key in record and pick.chosen[0][key] != record[key] for pick, record in found if pick.chosen)
        if others >= USUAL * len(picks):
            tests.append(f"{access(ONE, [key])} != {access(one_of, [key])}")
        label = label_of(key, picks)
        read = CallTool(
            tool,
            {argument: f"${{{access(one_of, [own])}}}" for argument, own in links.most_common(1)[0][0]},
            fetched,
        )
        step = Choose(inner, f"${{{_filtered(pool, tests)}}}", "", label.in_list(ITEM))
        loop = ForEach(one_of, f"${{{outer.var}}}", (read,), f"${{{inner}}}", var)
        given: dict[Segment, Json] = defaultdict(list)
        for pick in picks:
            given[pick.segment] += pick.chosen
        given = dict(given) if several else {segment: some[0] for segment, some in given.items()}
        value = Value(
            var,
            noun_of(name),
            _shown(var, label, several=several),
            step,
            name,
            label,
            within=(loop, outer),
            given=given,
        )
        return job.add(value, _taken(var, key, several=several))
    return False


def _pick(segment: Segment, name: str, key: str, options: Json) -> Pick | None:
    if not isinstance(options, list) or name not in segment.arguments:
        return None
    keyed = {
        spelled(one.get(key) if isinstance(one, dict) else one): one
        for one in options
        if isinstance(one, dict) == bool(key)
    }
    wanted = [spelled(one) for one in as_list(segment.arguments[name])]
    return (
        Pick(segment, options, [keyed[one] for one in wanted])
        if wanted and all(one in keyed for one in wanted)
        else None
    )


def _links(record: JsonObject, arguments: JsonObject) -> tuple[tuple[str, str], ...]:
    """For each argument of a read the field of a record that gave it, or nothing if one has none."""
    found = tuple(
        (name, key)
        for name, value in arguments.items()
        for key in [next((key for key in record if record[key] == value), "")]
        if key
    )
    return found if len(found) == len(arguments) else ()


def _split(path: Sequence[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for key in path:
        parts += [[]] if key == "*" else []
        parts[-1] += [] if key == "*" else [key]
    return parts


def _filtered(pool: str, tests: Sequence[str]) -> str:
    joined = " && ".join(f"({one})" if " || " in one and len(tests) > 1 else one for one in tests)
    return f"{pool}.filter({ONE}, {joined})" if tests else pool


def _taken(var: str, key: str, *, several: bool) -> str:
    if not key:
        return f"${{{var}}}"
    return f"${{{var}.map({ONE}, {access(ONE, [key])})}}" if several else f"${{{access(var, [key])}}}"


def _shown(var: str, label: Label | None, *, several: bool) -> str:
    if label is None:
        return f"${{{var}}}"
    return (
        f"${{{var}.map({ONE}, {label.in_read_back(ONE)}).join('; ')}}" if several else f"${{{label.in_read_back(var)}}}"
    )
