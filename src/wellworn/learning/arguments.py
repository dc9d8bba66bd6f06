"""Each argument of a job as a small program: a constant, a path, a choice, or a typed span of the customer's words."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wellworn.deciding.inputs import find_inputs
from wellworn.deciding.situation import Exchange
from wellworn.language import dates
from wellworn.language.options import namings
from wellworn.language.values import Mention, mentions, region_code
from wellworn.language.words import name_words
from wellworn.learning.choices import Label, Pick, label_of, preconditions
from wellworn.learning.drafts import access, identifier, noun_of, plural, subject_of
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.origins import composed, origins_of, usual_template
from wellworn.learning.scopes import Scope
from wellworn.learning.segments import Segment
from wellworn.learning.shapes import Sample, shape_of
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import Place, spelled
from wellworn.routines.model import ITEM, CallTool, Choose, Collect, ForEach, Input, Step
from wellworn.routines.templates import escape, value_or_none

_NEARLY_ALL = 0.9
_MOST = 0.6
"""The share of the history that a slot must explain. The read-back catches the rest."""
_USUAL = 0.85
"""The share of the cases in which the customer said nothing that a default must get right."""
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
_SHOWN = {"date": "say_day({})", "time": "say_time({})"}
_POSTAL = ("street", "unit", "city", "region", "postcode", "country")
_ONE = "x"

_Home = tuple[str, tuple[str, ...]]
"""A tool, and a path in its result."""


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
    """Works out one tool's arguments from its past calls. `refused` are those that failed."""

    def __init__(self, segments: Sequence[Segment], refused: Sequence[Segment]) -> None:
        self.segments, self._refused = list(segments), refused
        self.inputs: dict[str, Input] = {}
        self.values: list[Value] = []
        self.templates: JsonObject = {}
        self.missing: list[str] = []
        """The arguments that nothing explains."""
        self.scopes: dict[Segment, JsonObject] = {one: {"inputs": {}} for one in segments}
        names = sorted(segments[0].arguments, key=self._depth)
        self._postal(names)
        for name in names:
            ways = (self._constant, self._own, self._record, self._known_value, self._typed, self._code)
            if name not in self.templates and not any(way(name) for way in ways):
                self.missing.append(name)
        self.missing = [name for name in self.missing if not self._worked_out(name)]

    def _depth(self, name: str) -> tuple[int, bool, int]:
        """A record comes before what lies in it, and what is looked up for it after that."""
        places = [(one, place) for segment in self.segments for one, place in _places(segment, name)]
        homes = Counter((one.call.name, len(place.path)) for one, place in places)
        whole = any(one.call.arguments.get(name) == place.value for one, place in places)
        earliest = sorted(min((one.at for one, _ in _places(segment, name)), default=0) for segment in self.segments)
        return (
            (0 if whole else 1 if homes else 2),
            not isinstance(self.segments[0].arguments[name], list),
            sum(earliest),
        )

    def value(self, segment: Segment, expression: str, **more: Json) -> Json:
        return value_or_none(f"${{{expression}}}", self.scopes[segment] | more)

    def _share(self, test: Callable[[Segment], bool]) -> float:
        passed = [one for one in self.segments if test(one)]
        return len(passed) / len(self.segments) if _users(passed) >= FEWEST_GROUPS else 0.0

    def _input(self, words: Sequence[str], wanted: Input) -> str:
        name = next((name for name, one in self.inputs.items() if one == wanted), None)
        if name is None:
            self.inputs[name := identifier(words, self.inputs)] = wanted
            for segment, scope in self.scopes.items():
                found = find_inputs({name: wanted}, {}, segment.situation, {})
                scope["inputs"] |= {} if isinstance(found, str) else found.values
        return f"inputs.{name}"

    def _add(self, value: Value, template: Json) -> bool:
        self.values.append(value)
        self.templates[value.argument] = template
        for segment, given in value.given.items():
            self.scopes[segment][value.var] = given
        return True

    def _variable(self, *words: str) -> str:
        taken = [ITEM, _ONE, *(one.var for one in self.values)]
        ways = (identifier([*first, *words]) for first in ((), _subject(self.segments[0].tool)[-1:], ["chosen"]))
        return next((one for one in ways if one not in taken and not one.startswith("the_")), None) or identifier(
            words, taken
        )

    def _constant(self, name: str) -> bool:
        value = self.segments[0].arguments[name]
        written = json.dumps(value)
        same = self._share(lambda one: one.arguments[name] == value) == 1
        if not same or "${" in written or dates.MOMENT.search(written) or len(self._allowed(name)) > 1:
            return False
        if isinstance(value, str) and self._share(lambda one: bool(_places(one, name))) >= _MOST:
            return False  # a record that happens to be the only one in the history
        shown = escape(spelled(value)) if value not in ("", None, []) else ""
        return self._add(Value("", noun_of(name), shown, argument=name), value)

    def _own(self, name: str) -> bool:
        """A field of what has been chosen, or of the one record that says who the customer is."""
        for value in (one for one in self.values if one.tool):
            for key in value.given[next(iter(value.given))]:
                expression = access(value.var, [key])
                if self._share(lambda one: self.value(one, expression) == one.arguments[name]) >= _NEARLY_ALL:  # noqa: B023
                    shown = "" if name_words(name)[-1] == "id" else f"${{{expression}}}"
                    return self._add(Value("", noun_of(name), shown, argument=name), f"${{{expression}}}")
        if self._share(lambda one: any(place.path[-1:] == ("*",) for _, place in _places(one, name))) >= _MOST:
            return False  # one of a list of ids, though the agent fetched no other
        if own := self._identity(name, {one: one.arguments[name] for one in self.segments}):
            named = self._share(lambda one: any(spelled(one.arguments[name]) in it.text.raw for it in one.replies[-1:]))
            shown = "" if name_words(name)[-1] == "id" and named < _MOST else f"${{{own}}}"
            return self._add(Value("", noun_of(name), shown, argument=name), f"${{{own}}}")
        return False

    def _identity(self, name: str, values: dict[Segment, Json], but: str = "") -> str:
        """The expression for a value that comes from a tool which is called once, and so is the customer's own."""
        ways: dict[tuple[str, tuple[str, ...]], dict[Segment, set[str]]] = defaultdict(lambda: defaultdict(set))
        for segment, value in values.items():
            for origin in origins_of(value, segment.situation) if isinstance(value, str) else ():
                if origin.tool not in ("", but) and not origin.loop and self._is_called_once(origin.tool):
                    ways[origin.source, origin.path][segment].add(origin.tool)
        best = min(ways, key=lambda way: (-len(ways[way]), len(way[1]), way), default=None)
        if best is None or len(ways[best]) < _NEARLY_ALL * len(values):
            return ""
        tools = tuple(sorted({tool for some in ways[best].values() for tool in some}))
        return self._input(
            [name], Input(source="result" if best[0] == "result" else "arguments", tools=tools, path=".".join(best[1]))
        )

    def _is_called_once(self, tool: str) -> bool:
        calls = [one.situation.succeeded.get(tool, []) for one in self.segments]
        return not any(one.write for some in calls for one in some) and sum(
            len(some) > 1 for some in calls
        ) <= 0.05 * len(calls)

    def _record(self, name: str) -> bool:
        homes = Counter(
            home for one in self.segments for home in {(at.call.name, place.path) for at, place in _places(one, name)}
        )
        several = isinstance(self.segments[0].arguments[name], list)
        sizes = Counter[_Home]()
        for one in self.segments:
            sizes.update({(at.call.name, place.path): len(place.peers) for at, place in _places(one, name)})
        fetched = Counter(tool for one in self.segments for tool in one.situation.succeeded)
        ranked = sorted(
            homes,
            key=lambda home: (
                -round(20 * homes[home] / fetched[home[0]]),
                home[1].count("*"),
                home[1][-1:] == ("*",),
                # A list is of what a chosen record holds. One value may be any that the customer has.
                all(one.tool != home[0] for one in self.values) if several else -sizes[home] / homes[home],
                home,
            ),
        )
        for tool, path in ranked[:4]:
            if (
                homes[tool, path] < _MOST * len(self.segments)
                or not path
                or path.count("*") > 1
                or any("." in key for key in path)
            ):
                continue
            key = "" if path[-1] == "*" else path[-1]
            if "*" not in path:
                if len(path) == 1 and not several and self._among_results(name, tool, key):
                    return True
            elif len(path) - path.index("*") <= 2 and self._among_listed(
                name, tool, path[: path.index("*")], key, ranked
            ):
                return True
        return False

    def _among_results(self, name: str, tool: str, key: str) -> bool:
        """One of the records that a tool fetches one at a time."""

        def was_asked_by(one: Segment) -> bool:
            calls = (at.call for at in one.situation.succeeded.get(tool, ()))
            return any(one.arguments[name] in call.arguments.values() for call in calls)

        if self._share(was_asked_by) < _MOST:
            return False
        noun = noun_of(name)
        pool = self._input([plural(noun)], Input("list", source="records", tools=(tool,)))
        picks = self._picks(name, key, lambda one: self.value(one, pool))
        refused = [pick for one in self._refused if (pick := _pick(one, name, key, one.situation.records(tool)))]
        owners = []
        for other in picks[0].chosen[0] if picks else ():
            if other != key and (
                own := self._identity(other, {one.segment: one.chosen[0].get(other) for one in picks}, but=tool)
            ):
                owners.append(f"{access(_ONE, [other])} == {own}")
                break
        tests = [*owners, *preconditions(_ONE, picks, refused)]
        return self._choose(name, key, _filtered(pool, tests), picks, tool=tool)

    def _among_listed(self, name: str, tool: str, above: tuple[str, ...], key: str, homes: Sequence[_Home]) -> bool:
        """Of the records that one result lists: a chosen result, one fetched for each chosen record, or the latest."""
        holder = next((one for one in self.values if one.tool == tool), None)
        if holder is None and not self._is_called_once(tool) and self._for_each(name, tool, above, key):
            return True
        kept = dict(self.inputs)
        root = (
            holder.var
            if holder
            else self._input(_subject(tool, listed=not above), Input("any", source="result", tools=(tool,)))
        )
        pool = self._listing(access(root, above))
        picks = self._picks(name, key, lambda one: self.value(one, pool))
        if len(picks) < _MOST * len(self.segments):
            self.inputs = kept
            return False
        default = self._usual_record(name, key, picks, homes) if key else ""
        others = [one for one in picks if not default or self.value(one.segment, default) != one.chosen[0][key]]
        tests = preconditions(_ONE, picks)
        if default and _users([one.segment for one in others]) < FEWEST_GROUPS - 1:
            tests.append(f"{access(_ONE, [key])} == {default}")
        elif default:
            rest = [
                replace(one, options=[it for it in one.options if it.get(key) != self.value(one.segment, default)])
                for one in others
            ]
            if more := [one for one in preconditions(_ONE, rest) if one not in tests]:
                tests.append(f"{access(_ONE, [key])} == {default} || {' && '.join(more)}")
        return self._choose(name, key, _filtered(pool, tests), picks, default=default)

    def _listing(self, expression: str, **more: Json) -> str:
        found = (self.value(one, expression, **more) for one in self.segments)
        return f"values({expression})" if isinstance(next((one for one in found if one), None), dict) else expression

    def _picks(self, name: str, key: str, options: Callable[[Segment], Json]) -> list[Pick]:
        return [pick for one in self.segments if (pick := _pick(one, name, key, options(one)))]

    def _usual_record(self, name: str, key: str, picks: Sequence[Pick], homes: Sequence[_Home]) -> str:
        """What a chosen record already names, if that is what the agent took where the customer named nothing."""
        if isinstance(self.segments[0].arguments[name], list):
            return ""
        label = label_of(key, picks)
        unsaid = [
            one
            for one in picks
            if len(one.options) > 1
            and not _names(one.segment, [value_or_none(label.in_list(ITEM), {ITEM: it}) or "" for it in one.options])
        ]
        unsaid = unsaid if _users([one.segment for one in unsaid]) >= FEWEST_GROUPS else list(picks)
        for tool, path in homes:
            for holder in (one for one in self.values if one.tool == tool):
                expression = "[0]".join(
                    access(holder.var if not at else "", part) for at, part in enumerate(_split(path))
                )
                right = [one.segment for one in unsaid if self.value(one.segment, expression) == one.chosen[0][key]]
                if _users(right) >= FEWEST_GROUPS - 1 and len(right) >= _USUAL * len(unsaid):
                    return expression
        return ""

    def _choose(
        self, name: str, key: str, among: str, picks: Sequence[Pick], *, tool: str = "", default: str = ""
    ) -> bool:
        if _users([one.segment for one in picks]) < FEWEST_GROUPS:
            return False
        several = isinstance(self.segments[0].arguments[name], list)
        noun = noun_of(name).removesuffix(" name") if key else noun_of(name)
        var = self._variable(noun)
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
        return self._add(value, _taken(var, key, several=several))

    def _for_each(self, name: str, tool: str, above: tuple[str, ...], key: str) -> bool:
        """One choice for each record of an earlier one, among what a tool says about that record."""
        several = isinstance(self.segments[0].arguments[name], list)
        for outer in (
            one for one in self.values if isinstance(one.step, Choose) and one.label and one.step.several == several
        ):
            rounds = [
                (segment, record, wanted, exchange)
                for segment, records in outer.given.items()
                for record, wanted in zip(_listed(records), _listed(segment.arguments[name]), strict=False)
                for exchange in segment.situation.succeeded.get(tool, ())
                if spelled(wanted) in exchange.result.places and _links(record, exchange.call.arguments)
            ]
            links = Counter(_links(record, exchange.call.arguments) for _, record, _, exchange in rounds)
            if not key or len({one[0] for one in rounds}) < _MOST * len(self.segments):
                continue
            one_of = (
                self._variable(*(["old"] if outer.noun.removesuffix("s") == ITEM else []), outer.noun.removesuffix("s"))
                if several
                else outer.var
            )
            fetched, var = self._variable(*_subject(tool)), self._variable(noun_of(name))
            inner = self._variable(noun_of(name).removesuffix("s")) if several else var
            pool = self._listing(access(fetched, above), **{fetched: rounds[0][3].value})
            found = [
                (Pick(segment, options, [one for one in options if one.get(key) == wanted][:1]), record)
                for segment, record, wanted, exchange in rounds
                for options in [self.value(segment, pool, **{fetched: exchange.value}) or []]
            ]
            picks = [pick for pick, _ in found if pick.chosen]
            tests = preconditions(_ONE, picks)
            others = sum(key in record and pick.chosen[0][key] != record[key] for pick, record in found if pick.chosen)
            if others >= _USUAL * len(picks):
                tests.append(f"{access(_ONE, [key])} != {access(one_of, [key])}")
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
            return self._add(value, _taken(var, key, several=several))
        return False

    def _allowed(self, name: str) -> list[Json]:
        """The values that the tool's schema allows, or else those that are the business's own and no one user's."""
        segment = self.segments[0]
        schema = segment.situation.tool(segment.tool).parameters.get("properties")
        allowed = (
            schema.get(name, {}).get("enum")
            if isinstance(schema, dict) and isinstance(schema.get(name), dict)
            else None
        )
        if isinstance(allowed, list) and all(isinstance(one, str) for one in allowed):
            return allowed
        users: dict[str, set[str]] = defaultdict(set)
        for one in self.segments:
            if isinstance(value := one.arguments[name], str) and not any(map(str.isdigit, value)) and "@" not in value:
                users[value].add(one.group)
        prompt, said = (
            " ".join(segment.situation.prompt),
            " ".join(it.text.raw for one in self.segments for it in one.said),
        )
        found = sorted(
            value for value, some in users.items() if value and (len(some) >= FEWEST_GROUPS or value in prompt)
        )
        # People write a name with its capital, and a kind of thing as they please.
        names = [one for one in found if one[0].isupper() and one not in prompt]
        as_named = sum(said.count(one) for one in names) > _NEARLY_ALL * sum(
            said.lower().count(one.lower()) for one in names
        )
        return [] if as_named else found

    def _known_value(self, name: str) -> bool:
        allowed = self._allowed(name)
        if (
            not 1 < len(allowed) <= _MOST_VALUES
            or self._share(lambda one: one.arguments[name] in allowed) < _NEARLY_ALL
        ):
            return False
        var, spaced = self._variable(name), any("_" in one for one in allowed)
        labels = [one.replace("_", " ") for one in allowed]
        unsaid = [one for one in self.segments if not _names(one, labels, name)]
        unsaid = [
            one
            for one in unsaid
            if not any(
                len(namings(tuple(labels), it.text.raw, asked=False)) > 1 and "?" in it.text.raw
                for it in one.replies[-1:]
            )
        ]
        step = Choose(
            var,
            [escape(one) for one in allowed],
            "",
            f"${{{ITEM}.replace('_', ' ')}}" if spaced else "",
            default=self._default(name, unsaid),
        )
        shown = f"${{{var}.replace('_', ' ')}}" if spaced else f"${{{var}}}"
        given = {one: one.arguments[name] for one in self.segments}
        return self._add(Value(var, noun_of(name), shown, step, name, given=given), f"${{{var}}}")

    def _default(self, name: str, unsaid: Sequence[Segment]) -> Json:
        """What the agent took where the customer named nothing: its last value for this argument, or a fixed one."""
        rare = _users(unsaid) < FEWEST_GROUPS or len(unsaid) < 0.05 * len(self.segments)
        unsaid = self.segments if rare else unsaid
        before = {
            one: [at.call for at in one.situation.exchanges if name in at.call.arguments and not at.failed]
            for one in unsaid
        }
        repeated = [one for one in unsaid if before[one] and before[one][-1].arguments[name] == one.arguments[name]]
        if _users(repeated) >= FEWEST_GROUPS and len(repeated) >= max(
            _USUAL * sum(map(bool, before.values())), len(unsaid) / 2
        ):
            tools = tuple(sorted({before[one][-1].name for one in repeated}))
            return f"${{{self._input(['last', name], Input('any', required=False, source='arguments', tools=tools, path=name))}}}"
        usual, count = Counter(spelled(one.arguments[name]) for one in unsaid).most_common(1)[0]
        return escape(usual) if not rare and count >= _USUAL * len(unsaid) and usual in self._allowed(name) else None

    def _typed(self, name: str) -> bool:
        as_text = isinstance(self.segments[0].arguments[name], str)
        if not isinstance(self.segments[0].arguments[name], str | int | float):
            return False
        kinds = [
            kind
            for kind, form in _KINDS.items()
            if self._share(lambda one: bool(form.fullmatch(spelled(one.arguments[name])))) >= _MOST
        ]
        found = {
            kind: {one: value for one in self.segments if (value := _said(one, kind, one.arguments[name])) is not None}
            for kind in kinds
        }
        # A count is also a sum of money where it answers a question, so only the marked forms tell the two apart.
        marked = {
            kind: sum(_said(one, kind, one.arguments[name], asked=False) is not None for one in found[kind])
            for kind in kinds
        }
        kind = max(kinds, key=lambda one: len(found[one]) + marked[one], default="")
        if not kind or self._share(lambda one: one in found[kind]) < _MOST:
            return False
        var = self._variable(name)
        template = f"${{string({var})}}" if as_text and kind in ("amount", "number") else f"${{{var}}}"
        if kind == "time" and all(spelled(one.arguments[name]).count(":") == 2 for one in found[kind]):
            template += ":00"
        shown = _SHOWN.get(kind, "{}").format(var)
        if kind == "amount":
            talk = " ".join(it.text.raw for one in self.segments for it in one.replies)
            shown = f"money({var}, '{max('$£€', key=talk.count) if any(sign in talk for sign in '$£€') else ''}')"
        unsaid = [
            one
            for one in self.segments
            if not any(mentions(kind, it.text.raw, today=one.situation.today) for it in one.said)
        ]
        step = Collect(var, f"<{kind}>", "", self._default(name, [one for one in unsaid if one not in found[kind]]))
        if kind == "name":
            step = replace(
                step, means=self._short_names(name, [one for one in self.segments if one not in found[kind]])
            )
        return self._add(Value(var, noun_of(name), f"${{{shown}}}", step, name, given=found[kind]), template)

    def _short_names(self, name: str, unsaid: Sequence[Segment]) -> JsonObject:
        """What customers wrote for a name that several of them wanted, and nobody wrote for another."""
        users = Counter(value for value, _ in {(spelled(one.arguments[name]), one.group) for one in self.segments})
        meant: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for one in unsaid:
            value = spelled(one.arguments[name])
            said = {found.value for it in one.said for found in mentions("name", it.text.raw, asked=True)}
            for short in (short for short in said if short[0] == value[0] and short not in users):
                meant[short.lower()].add((value, one.group))
        agreed = {short: pairs for short, pairs in meant.items() if len({value for value, _ in pairs}) == 1}
        return {
            short: value
            for short, pairs in sorted(agreed.items())
            for value, _ in list(pairs)[:1]
            if len(pairs) > 1 and users[value] >= 2 * FEWEST_GROUPS
        }

    def _code(self, name: str) -> bool:
        said = [
            one
            for one in self.segments
            if isinstance(value := one.arguments[name], str) and any(value in it.text.raw for it in one.said)
        ]
        shape = (
            shape_of([Sample(one.group, one.arguments[name], one.arguments[name]) for one in said], "user")
            if said
            else None
        )
        if (
            shape is None
            or "d" not in shape.input.pattern.replace("\\p", "") + "d" * ("0-9" in shape.input.pattern)
            or self._share(lambda one: one in said) < _MOST
        ):
            return False
        var = self._variable(name)
        given = {one: one.arguments[name] for one in said}
        return self._add(
            Value(var, noun_of(name), f"${{{var}}}", Collect(var, shape.input.pattern, ""), name, given=given),
            f"${{{var}}}",
        )

    def _worked_out(self, name: str) -> bool:
        """From what has been chosen: in another type or letter case, or as a text with such values in it."""
        samples = [(Scope(one, []), one.arguments[name]) for one in self.segments]
        for scope, _ in samples:
            for value in (one for one in self.values if isinstance(one.step, Choose) and scope.segment in one.given):
                scope.set(value.var, value.given[scope.segment])
            scope.known = {path: one for path, one in scope.known.items() if "[0]" not in path}
        template, count = usual_template(samples)
        template = template if count >= _NEARLY_ALL * len(samples) else composed(samples)
        return bool(template) and self._add(Value("", noun_of(name), template, argument=name), template)

    def _postal(self, names: Sequence[str]) -> None:
        """Several arguments that are the parts of one address."""
        typed = {
            one: found.value
            for one in self.segments
            for it in (*one.replies[-2:], *one.said)
            for found in _addresses(it.text.raw, one)
            if found.value["street"] in one.arguments.values()
        }
        if _users(list(typed)) < FEWEST_GROUPS:
            return
        var, parts = self._variable("address"), {}
        for name in names:
            for part in _POSTAL:
                given = [(one.arguments[name], address[part]) for one, address in typed.items() if address[part]]
                coded = part == "region" and any(
                    sent != said == region_code(said) or sent == region_code(said) != said for sent, said in given
                )
                coded = coded or (part == "region" and all(len(spelled(sent)) == 2 for sent, _ in given))
                if given and sum(sent == (region_code(said) if coded else said) for sent, said in given) >= _MOST * len(
                    given
                ):
                    expression = f"region_code({var}.{part})" if coded else f"{var}.{part}"
                    sent = {spelled(one.arguments[name]) for one in self.segments}
                    if part == "country" and len(sent) == 1:
                        expression = f"{expression} == '' ? {json.dumps(sent.pop())} : {expression}"
                    parts[name] = part, f"${{{expression}}}"
        if len(parts) >= 3:
            self.templates |= {name: template for name, (_, template) in parts.items()}
            ordered = [template[2:-1] for part in _POSTAL for own, template in parts.values() if own == part]
            shown = f"${{[{', '.join(ordered)}].filter({_ONE}, {_ONE} != '').join(', ')}}"
            self.values.append(
                Value(var, "new address", shown, Collect(var, "<postal>", ""), next(iter(parts)), given=typed)
            )

    def steps(self, values: Sequence[Value]) -> Iterator[Step]:
        for value in values:
            if value.within and value.step:
                loop, outer = value.within
                assert isinstance(outer.step, Choose)
                steps = (*loop.steps, value.step)
                yield from [replace(loop, steps=steps)] if outer.step.several else steps
            elif value.step:
                yield value.step


def _addresses(text: str, segment: Segment) -> Sequence[Mention]:
    streets = (
        one for one in segment.arguments.values() if isinstance(one, str) and " " in one and any(map(str.isdigit, one))
    )
    return mentions("postal", text) if any(street in text for street in streets) else ()


def _users(segments: Sequence[Segment]) -> int:
    return len({one.group for one in segments})


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _places(segment: Segment, name: str) -> list[tuple[Exchange, Place]]:
    """Where the results of reads hold an argument, or the first of a list."""
    first = next(iter(_listed(segment.arguments[name])), None)
    if not isinstance(first, str | int) or isinstance(first, bool) or first == "":
        return []
    found = segment.situation.places_of(spelled(first))
    return [(one, place) for one, place in found if not one.write and place.value == first]


def _pick(segment: Segment, name: str, key: str, options: Json) -> Pick | None:
    if not isinstance(options, list) or name not in segment.arguments:
        return None
    keyed = {
        spelled(one.get(key) if isinstance(one, dict) else one): one
        for one in options
        if isinstance(one, dict) == bool(key)
    }
    wanted = [spelled(one) for one in _listed(segment.arguments[name])]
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


def _subject(tool: str, *, listed: bool = False) -> list[str]:
    words = [word for word in subject_of(tool) if word not in ("details", "info")] or subject_of(tool)
    return [plural(" ".join(words))] if listed else words


def _filtered(pool: str, tests: Sequence[str]) -> str:
    joined = " && ".join(f"({one})" if " || " in one and len(tests) > 1 else one for one in tests)
    return f"{pool}.filter({_ONE}, {joined})" if tests else pool


def _taken(var: str, key: str, *, several: bool) -> str:
    if not key:
        return f"${{{var}}}"
    return f"${{{var}.map({_ONE}, {access(_ONE, [key])})}}" if several else f"${{{access(var, [key])}}}"


def _shown(var: str, label: Label | None, *, several: bool) -> str:
    if label is None:
        return f"${{{var}}}"
    return (
        f"${{{var}.map({_ONE}, {label.in_read_back(_ONE)}).join('; ')}}"
        if several
        else f"${{{label.in_read_back(var)}}}"
    )


def _names(segment: Segment, labels: Sequence[str], argument: str = "") -> bool:
    """Whether the customer named one of the options. For an argument: its value, since the last call that took one."""
    since = max((one.at for one in segment.situation.exchanges if argument in one.call.arguments), default=-1)
    said = (one.text.raw for one in segment.said if one.at > since)
    found = {labels[one.option] for text in said for one in namings(tuple(labels), text, asked=False)}
    return spelled(segment.arguments[argument]).replace("_", " ") in found if argument else bool(found)


def _said(segment: Segment, kind: str, value: Json, *, asked: bool = True) -> Json:
    """The value as `collect` would take it from the customer's words, if they hold it."""
    wanted = spelled(value)[:5] if kind == "time" and spelled(value).endswith(":00") else spelled(value)
    for utterance in segment.said:
        for bare in (False, True)[: 1 + asked]:
            for one in mentions(kind, utterance.text.raw, today=segment.situation.today, asked=bare):
                if spelled(one.value) == wanted:
                    return one.value
    return None
