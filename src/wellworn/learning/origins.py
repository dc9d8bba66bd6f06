"""Where the arguments of a past call could have come from, and the templates that would have given them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from wellworn.deciding.situation import Exchange, Situation
from wellworn.deciding.spans import RECENT_REQUESTS
from wellworn.language import dates
from wellworn.language.dates import ISO_DATE
from wellworn.learning.episodes import Moment
from wellworn.learning.facts import facts_in, is_number
from wellworn.learning.scopes import ENOUGH, Scope
from wellworn.messages.model import Json
from wellworn.messages.results import call_identity, follow, spelled
from wellworn.routines.templates import escape, value_or_none

TEXTS = ("word", "phrase", "code", "quoted", "address")
"""The kinds of the user's words that are passed on as they are written."""
CASES = ("title", "capitalize", "lower", "upper")
HOURS, ADDRESSES = "hours", "addresses"
"""Variables that a routine sets from the whole history."""

_LONGEST_VALUE = 200
_DATE = re.compile(ISO_DATE)
_UNITS = ("minutes", "hours", "days", "weeks")
_STAND_IN = re.compile("\ue002(\\d+)\ue003")
_MOST_TRIED = 8


@dataclass(frozen=True, order=True, slots=True)
class Origin:
    source: Literal["result", "arguments", "prompt", "user", "constant"]
    tool: str = ""
    path: tuple[str, ...] = ()
    constant: str = ""
    """The value as JSON."""

    @property
    def loop(self) -> tuple[str, ...]:
        """The part of the path that leads to each element of the innermost list, if it passes through one."""
        return self.path[: len(self.path) - self.path[::-1].index("*")] if "*" in self.path else ()


USER = Origin("user")
PROMPT = Origin("prompt")


@dataclass(frozen=True, eq=False)
class PastCall:
    """A call that the agent made, with every origin that explains each of its arguments."""

    moment: Moment
    exchange: Exchange
    origins: dict[str, frozenset[Origin]]

    @property
    def tool(self) -> str:
        return self.exchange.call.name

    @property
    def group(self) -> str:
        return self.moment.episode.group

    def value(self, argument: str) -> Json:
        return self.exchange.call.arguments[argument]


def uses_of(moment: Moment) -> list[PastCall]:
    return [
        PastCall(moment, one, {name: origins_of(value, moment.situation) for name, value in one.call.arguments.items()})
        for one in moment.exchanges
    ]


def origins_of(value: Json, situation: Situation) -> frozenset[Origin]:
    found = set()
    # A date that happens to be the same all through a history would be wrong on the day after it.
    if len(written := json.dumps(value, sort_keys=True)) <= _LONGEST_VALUE and not _DATE.search(written):
        found.add(Origin("constant", constant=written))
    if isinstance(value, list) and value and not isinstance(value[0], dict | list):
        for exchange, place in situation.places_of(spelled(value[0])):
            above = place.path[:-1]
            if "*" not in above and follow(exchange.value, ".".join(above)) == [value]:
                found.add(Origin("result", exchange.call.name, above))
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and value != "":
        found.update(_scalar_origins(value, situation))
    return frozenset(found)


def _scalar_origins(value: str | float, situation: Situation) -> set[Origin]:
    text = spelled(value)
    found = {
        Origin("result", exchange.call.name, place.path)
        for exchange, place in situation.places_of(text)
        if isinstance(place.value, str) == isinstance(value, str) and not any("." in key for key in place.path)
    }
    for tool, exchanges in situation.succeeded.items():
        given = exchanges[-1].call.arguments
        found.update(Origin("arguments", tool, (name,)) for name in given if given[name] == value and "." not in name)
    if len(text) <= _LONGEST_VALUE:
        if as_said(text, situation) is not None:
            found.add(USER)
        if any(character.isdigit() for character in text) and any(find(text, one) for one in situation.prompt):
            found.add(PROMPT)
    return found


def find(value: str, text: str) -> str | None:
    """`value` as a text spells it, as whole words in any case."""
    span = locate(value, text)
    return span and text[slice(*span)]


def locate(value: str, text: str) -> tuple[int, int] | None:
    folded, wanted = text.lower(), value.lower()
    start = folded.find(wanted) if wanted and len(folded) == len(text) else -1
    while start >= 0:
        end = start + len(wanted)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            return start, end
        start = folded.find(wanted, start + 1)
    return None


def as_said(value: str, situation: Situation) -> str | None:
    """How the user wrote a value, which may be in another case or without the prefix that the agent added."""
    recent = [request.text.raw for request in reversed(situation.requests[-RECENT_REQUESTS:])]
    figure = re.sub(r"^\D+(?=\d{3,}$)", "", value)
    for form in dict.fromkeys((value, re.sub(r"^\W+", "", value), figure)):
        for text in recent:
            if found := find(form, text):
                return found
    return None


@dataclass(frozen=True, slots=True)
class Nameable:
    """A value that a routine can name."""

    expression: str
    value: Json
    kind: str = ""
    """For a stretch of the user's words, the kind of slot that takes it."""
    table: str = ""
    """The variable that turns these words into the code that is looked for."""


def templates_for(value: Json, known: Sequence[Nameable], today: str = "") -> Iterator[str]:
    """Each template that would have given a value, the likeliest first. `today` is the input of that name, if any."""
    text = spelled(value)
    named = [replace(one, expression=f"\ue002{at}\ue003") if one.kind else one for at, one in enumerate(known)]
    scope: dict[str, Json] = {f"k{at}": one.value for at, one in enumerate(known) if one.kind}
    scope["inputs"] = {"today": today} if today else {}
    if hour := re.match(r"(?:\d{4}-\d\d-\d\d.)?(\d\d):\d\d", text):
        scope[HOURS] = [int(hour[1])]

    def giving(templates: Iterable[str], **more: Json) -> Iterator[str]:
        return (one for one in templates if value_or_none(_STAND_IN.sub(r"k\1", one), scope | more) == value)

    def found() -> Iterator[str]:
        yield from giving(_from_words(value, named, today))
        yield from (f"${{{one}}}" for one in _from_data(value, named))
        yield from _from_tables(text, named)
        if moment := dates.MOMENT.fullmatch(text):
            times = [
                one for one in named if not one.kind and isinstance(one.value, str) and len(one.value) == len(text)
            ]
            for span, way, time in product(_of_kind(named, "span"), ("later", "earlier"), times):
                if any(giving([f"${{{way}(time, {span})}}"], time=time.value)):
                    yield f"${{{way}({time.expression}, {span})}}"
            yield from giving(f"${{{day}}}{text[moment.end(1) :]}" for day in _days(named, today) if moment[3])

    return (_STAND_IN.sub(lambda mark: known[int(mark[1])].expression, one) for one in found())


def _of_kind(known: Sequence[Nameable], *kinds: str) -> list[str]:
    return [one.expression for one in known if one.kind in kinds]


def _from_words(value: Json, known: Sequence[Nameable], today: str) -> Iterator[str]:
    """The user's words in any letter case, after a prefix, or read as a number, a time or a date."""
    text, is_text = spelled(value), isinstance(value, str)
    for one in (one for one in known if is_text and one.kind in (*TEXTS, "number", "date", "weekday", "time")):
        if one.value.lower() == text.lower() and not dates.MOMENT.fullmatch(text):
            yield from (f"${{{one.expression}}}", *(f"${{{case}({one.expression})}}" for case in CASES))
        elif one.kind in ("code", "number") and re.sub(r"^[^\w$]+", "", text) == one.value:
            yield f"{text.removesuffix(one.value)}${{{one.expression}}}"
    if re.fullmatch(r"[\d.]+", text):
        amounts = [f"number({one})" for one in _of_kind(known, "number", "code")]
        amounts += [f"span_in({one}, '{unit}')" for one in _of_kind(known, "span") for unit in _UNITS]
        yield from (f"${{string({one})}}" if is_text else f"${{{one}}}" for one in amounts)
    times = [f"${{clock({one}, {HOURS})}}" for one in _of_kind(known, "time")]
    if re.fullmatch(r"\d\d:\d\d(:00)?", text):
        yield from (one + text[5:] for one in times)
    if moment := dates.MOMENT.fullmatch(text):
        _, separator, time, rest = moment.groups("")
        for day, hour in product(_days(known, today), times if time else [""]):
            yield f"${{{day}}}{separator}{hour}{rest}"


def _days(known: Sequence[Nameable], today: str) -> Iterator[str]:
    since, spans = ", inputs.today" if today else "", _of_kind(known, "span")
    yield from (f"date({one}{since})" for one in _of_kind(known, "date", "period"))
    if today:
        yield from (f"end_date({one}{since})" for one in _of_kind(known, "period"))
        yield from (f"date({one}{since}, '{way}')" for one in _of_kind(known, "weekday") for way in ("past", "future"))
        yield from (f"{way}(date(inputs.today), {span})" for span in spans for way in ("earlier", "later"))
        yield from ("date(inputs.today)", f"date('yesterday'{since})", f"date('tomorrow'{since})")
    yield from (f"later(date({day}{since}), {span})" for day, span in product(_of_kind(known, "date"), spans))


def _from_data(value: Json, known: Sequence[Nameable]) -> Iterator[str]:
    """A result, an answer or an input: as it is, in another type or letter case, or in a list of its own."""
    for one in (one for one in known if not one.kind):
        if _same(one.value, value):
            yield one.expression
        elif isinstance(value, list) and len(value) == 1 and _same(one.value, value[0]):
            yield f"[{one.expression}]"
        elif is_number(value) and one.value == spelled(value):
            yield f"double({one.expression})"
        elif is_number(one.value) and value == spelled(one.value):
            yield f"string({one.expression})"
        if isinstance(value, str) and isinstance(one.value, str) and one.value.lower() == value.lower():
            cases = (case for case in CASES if value_or_none(f"${{{case}(x)}}", {"x": one.value}) == value)
            yield from (f"{case}({one.expression})" for case in cases)


def _same(one: Json, other: Json) -> bool:
    return bool(one == other) and call_identity("", {"": one}) == call_identity("", {"": other})  # true is not 1


def _from_tables(text: str, known: Sequence[Nameable]) -> Iterator[str]:
    for one in (one for one in known if one.kind == "word" and one.value.lower() == first_name(text)):
        name, ending = f"lower({one.expression})", text[len(one.value) :]
        yield f"${{{name}}}{ending}" if ending[0] == "@" else f"${{{ADDRESSES}[{name}]}}"
    yield from (f"${{{one.table}[lower({one.expression})]}}" for one in known if one.table)


def first_name(address: str) -> str:
    """The word that an address starts with, or nothing for any other text."""
    named = re.fullmatch(r"([^\W\d_]{2,})(?:[._][\w.-]+)?@[\w.-]+", address)
    return named[1].lower() if named else ""


def usual_template(samples: Sequence[tuple[Scope, Json]]) -> tuple[str, int]:
    """The template that gives the most of these values from what was known at the time, and how many it gives."""
    return best_of(templates_for(value, [Nameable(*one) for one in scope.known.items()]) for scope, value in samples)


def composed(samples: Sequence[tuple[Scope, Json]]) -> str:
    """A text with known values in it that gives nearly all of these, or nothing."""
    if not all(isinstance(text, str) for _, text in samples):
        return ""
    stated = [facts_in(text, scope.known).texts for scope, text in samples]
    votes, enough = Counter(one for found in stated for one in found), ENOUGH * len(samples)
    for (_, text), found in zip(samples[:_MOST_TRIED], stated, strict=False):
        usual = sorted((one for one in found if votes[one] >= enough), key=lambda one: (votes[one], -one.count("(")))
        slots = {found[one]: one for one in usual}
        ways = "|".join(map(re.escape, sorted(slots, key=len, reverse=True)))
        parts = re.split(rf"(?<!\w)({ways})(?!\w)", text) if slots else []
        template = "".join(f"${{{slots[part]}}}" if at % 2 else escape(part) for at, part in enumerate(parts))
        if len(parts) > 1 and sum(scope.value(template) == value for scope, value in samples) >= enough:
            return template
    return ""


def best_of(candidates: Iterable[Iterable[str]]) -> tuple[str, int]:
    """What the most segments offer, and how many do. Of equals, the plainest, and then the latest."""
    votes = Counter(one for offered in candidates for one in offered)
    ranked = ((count, -one.count("("), -one.count("["), at, one) for at, (one, count) in enumerate(votes.items()))
    best = max(ranked, default=None)
    return (best[-1], best[0]) if best else ("", 0)
