"""The functions that expressions have besides CEL's own.

To add one, write it in plain Python and mark it `@function("name")`. It takes and returns JSON values (so a date is
a string), must be pure, and raises ValueError with a text such as "needs a list, not null".
"""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import reduce
from typing import TypeAlias, TypeVar

from wellworn.language import dates
from wellworn.language.values import region_code
from wellworn.language.words import words
from wellworn.messages.model import Json
from wellworn.messages.results import follow
from wellworn.routines.values import DECIMALS, as_text, check_size, describe, to_decimal, to_number

Function: TypeAlias = Callable[..., Json]
_F = TypeVar("_F", bound=Function)
_T = TypeVar("_T")

FUNCTIONS: dict[str, Function] = {}

_WORD = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*")
_BARE = re.compile(r"(?i)yes|no|none|true|false|[\d.]+|[a-z]")
_NOTHING_FOUND = re.compile(r"(?i)(?:no (?:\w+ ){1,3}|nothing |none )(?:was |were )?found\.?|no results\.?")


def function(name: str) -> Callable[[_F], _F]:
    def register(implementation: _F) -> _F:
        FUNCTIONS[name] = implementation
        return implementation

    return register


def expect(value: Json, kind: type[_T]) -> _T:
    """The value, if it is a `str`, `int`, `list` or `dict` as asked."""
    if kind is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, kind) or isinstance(value, bool):
        raise ValueError(f"needs {describe(kind())}, not {describe(value)}")
    return value


def comparable(items: Json) -> list[Json]:
    """The items, if they are all numbers or all of one other type that has an order."""
    kinds = {float if type(item) is int else type(item) for item in expect(items, list)}
    if len(kinds) > 1 or kinds & {type(None), list, dict, bytes} or any(item != item for item in items):
        raise ValueError("needs values that have an order: all numbers or all strings")
    return list(items)


@function("money")
def money(amount: Json, symbol: Json = "") -> str:
    written = isinstance(amount, str) and re.fullmatch(r"-?[0-9]{1,15}(?:\.[0-9]{1,6})?", amount)
    cents = DECIMALS.quantize(Decimal(amount) if written else to_decimal(amount), Decimal("0.01"))
    return f"{'-' if cents < 0 else ''}{expect(symbol, str)}{cents.copy_abs():,f}"


@function("more_or_less")
def more_or_less(change: Json, symbol: Json = "") -> str:
    amount = to_decimal(change)
    return f"{money(absolute(change), symbol)} {'more' if amount > 0 else 'less'}" if amount else "none"


@function("describe")
def described(record: Json, paths: Json) -> str:
    """What a record has at these paths, for a person. A value that means nothing alone keeps its key."""
    found = [(path, value) for path in expect(paths, list) for value in follow(expect(record, dict), expect(path, str))]
    pairs: list[tuple[str, Json]] = []
    for path, value in found:  # a read-back must come out the same, in whatever order a tool gives its fields
        pairs += [(key, value[key]) for key in sorted(value)] if isinstance(value, dict) else [(path, value)]
    texts = [(key.rpartition(".")[2], as_text(value)) for key, value in pairs if value not in (None, "")]
    return ", ".join((f"{key} {text}" if _BARE.fullmatch(text) else text).replace("_", " ") for key, text in texts)


@function("with_article")
def with_article(noun: Json) -> str:
    vowel = re.match(r"(?i)[aeio]|u(?!n[ie]|s[ea]|t)|h(?:our|on[eo])", expect(noun, str))
    return f"{'an' if vowel else 'a'} {noun}"


@function("region_code")
def region(name: Json) -> str:
    return region_code(expect(name, str))


@function("sum")
def total(numbers: Json) -> Json:
    return to_number(reduce(DECIMALS.add, map(to_decimal, expect(numbers, list)), Decimal(0)))


@function("abs")
def absolute(number: Json) -> Json:
    return to_number(to_decimal(number).copy_abs())


@function("round")
def rounded(number: Json, digits: Json = 0) -> Json:
    if abs(places := expect(digits, int)) > 18:
        raise ValueError("takes at most 18 digits")
    return to_number(DECIMALS.quantize(to_decimal(number), Decimal(f"1e{-places}")))


@function("min")
def least(items: Json) -> Json:
    return min(_filled(comparable(items)))


@function("max")
def greatest(items: Json) -> Json:
    return max(_filled(comparable(items)))


def _filled(items: list[Json]) -> list[Json]:
    if not items:
        raise ValueError("needs a list that is not empty")
    return items


@function("last")
def last(items: Json) -> Json:
    return _filled(expect(items, list))[-1]


@function("keys")
def keys(mapping: Json) -> list[Json]:
    return sorted(comparable(list(expect(mapping, dict))))


@function("values")
def values(mapping: Json) -> list[Json]:
    return [mapping[key] for key in keys(mapping)]


@function("listing")
def listing(items: Json, conjunction: Json = "and") -> str:
    check_size(items)
    *others, last = map(as_text, _filled(expect(items, list)))
    return f"{', '.join(others)} {expect(conjunction, str)} {last}" if others else last


@function("kind")
def kind_of(identifier: Json, names: Json = None) -> str:
    """The words that an id starts with, or what `names` has for them."""
    found = re.match(r"(?:[a-z]+[_-])+(?=\d)", expect(identifier, str))
    if found is None:
        raise ValueError("needs an id that starts with words, such as club_card_12")
    spaced = " ".join(_WORD.findall(found[0]))
    return expect(expect({} if names is None else names, dict).get(spaced, spaced), str)


@function("title")
def title(text: Json) -> str:
    return _WORD.sub(lambda word: word[0].capitalize(), expect(text, str))


@function("lower")
def lower(text: Json) -> str:
    return expect(text, str).lower()


@function("upper")
def upper(text: Json) -> str:
    return expect(text, str).upper()


@function("capitalize")
def capitalize(text: Json) -> str:
    return expect(text, str).capitalize()


@function("mentions")
def mentions(text: Json, phrase: Json) -> bool:
    sought = " ".join(words(expect(phrase, str)))
    return isinstance(text, str) and bool(sought) and f" {sought} " in f" {' '.join(words(text))} "


@function("alike")
def alike(one: Json, other: Json) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(alike(one[key], other[key]) for key in one)
    return bool(one.lower() == other.lower() if isinstance(one, str) and isinstance(other, str) else one == other)


@function("person")
def person(address: Json) -> str:
    if not (named := re.fullmatch(r"([^\W\d_]{2,})[._]([^\W\d_]{2,})@\S+", expect(address, str))):
        raise ValueError("needs an address that spells a first and a last name")
    return title(f"{named[1]} {named[2]}")


@function("records")
def records(result: Json) -> list[Json]:
    if isinstance(result, dict) and len(result) == 1:
        return expect(next(iter(result.values())), list)
    return [] if isinstance(result, str) and _NOTHING_FOUND.fullmatch(result) else expect(result, list)


@function("only")
def only(items: Json) -> Json:
    if len(expect(items, list)) != 1:
        raise ValueError(f"needs a list of one, not of {len(items)}")
    return items[0]


@function("least")
def with_least(items: Json, field: Json) -> Json:
    return _extreme(items, field, least)


@function("most")
def with_most(items: Json, field: Json) -> Json:
    return _extreme(items, field, greatest)


def _extreme(items: Json, field: Json, choose: Function) -> Json:
    found = [expect(item, dict).get(expect(field, str)) for item in expect(items, list)]
    if found.count(best := choose(found)) > 1:
        raise ValueError(f'finds several items with the same "{field}"')
    return items[found.index(best)]


@function("number")
def number(text: Json) -> Json:
    return to_number(dates.number_of(expect(text, str)))


@function("date")
def first_day(text: Json, today: Json = None, side: Json = "") -> str:
    return _days(text, today, side)[0].isoformat()


@function("end_date")
def last_day(text: Json, today: Json = None) -> str:
    return _days(text, today)[1].isoformat()


def _days(text: Json, today: Json = None, side: Json = "") -> tuple[date, date]:
    return dates.days_of(expect(text, str), None if today is None else _days(today)[0], expect(side, str))


@function("clock")
def clock(text: Json, hours: Json = None) -> str:
    times = dates.times_of(expect(text, str))
    if len(times) > 1 and hours is not None:
        times = [one for one in times if expect(least(hours), int) <= int(one[:2]) <= expect(greatest(hours), int)]
    if len(times) != 1:
        raise ValueError(f'cannot tell which time of day "{text[:40]}" is')
    return times[0]


@function("span_in")
def span_in(span: Json, unit: Json) -> Json:
    return to_number(DECIMALS.divide(dates.minutes_of(expect(span, str)), dates.minutes_of(f"1 {expect(unit, str)}")))


@function("time_between")
def time_between(start: Json, end: Json, unit: Json) -> Json:
    minutes = dates.minutes_between(expect(start, str), expect(end, str))
    return to_number(DECIMALS.divide(minutes, dates.minutes_of(f"1 {expect(unit, str)}")))


@function("later")
def later(moment: Json, span: Json) -> str:
    return dates.moved(expect(moment, str), dates.minutes_of(expect(span, str)))


@function("earlier")
def earlier(moment: Json, span: Json) -> str:
    return dates.moved(expect(moment, str), -dates.minutes_of(expect(span, str)))


@function("say_date")
def say_date(moment: Json) -> str:
    return dates.spoken_date(expect(moment, str))


@function("say_day")
def say_day(moment: Json) -> str:
    return dates.spoken_day(expect(moment, str))


@function("say_time")
def say_time(moment: Json) -> str:
    return dates.spoken_time(expect(moment, str))


@function("say_span")
def say_span(span: Json) -> str:
    unit = re.split("[ -]", expect(span, str).lower())[-1].removesuffix("s")
    amount = span_in(span, unit)
    return f"{as_text(amount)} {unit}{'s' * (amount != 1)}"
