"""Counts and sums of money in free text, in figures or in words, and how clearly a figure shows what it stands for."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from enum import IntEnum
from functools import cache
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from wellworn.language import english


class Clarity(IntEnum):
    BARE = 0
    """Of its kind only in answer to a question for one: "3"."""
    LIKELY = 1
    """Of its kind unless another kind was asked for: "at 3"."""
    MARKED = 2
    """Of no other kind: "3 pm"."""


class Reading(NamedTuple):
    """A stretch of a text. Its value is None if it is of the kind but cannot be read, like "April 31"."""

    start: int
    end: int
    value: Any
    clarity: Clarity = Clarity.MARKED


def any_of(words: Iterable[str] | str) -> str:
    """A pattern for any of the words, the longest first."""
    listed = words.split() if isinstance(words, str) else words
    return f"(?:{'|'.join(sorted(listed, key=lambda word: (-len(word), word)))})"


compiled = cache(re.compile)
"""Patterns are compiled when first used, which keeps the import quick."""

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
    " eighteen nineteen twenty"
)
WORDS = {word: value for value, word in enumerate(_COUNTING.split())}
WORDS |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_SCALES = {"thousand": 1000, "grand": 1000, "k": 1000, "million": 10**6, "mil": 10**6, "m": 10**6, "billion": 10**9}

UNITS = any_of(word for word, value in WORDS.items() if 0 < value < 10)
_TENS = any_of(word for word, value in WORDS.items() if value >= 20)
BELOW_100 = rf"(?:{_TENS}(?:[ -]?{UNITS})?|{any_of(word for word, value in WORDS.items() if value < 20)})\b"
_BELOW_1000 = (
    rf"(?:(?:(?:{BELOW_100}|a|\d\d?)[ -])?hundred\b(?:(?: and| &)?[ -]{BELOW_100}(?![ -]hundred))?|{BELOW_100})"
)
_FIGURES = r"(?:\d{1,3}(?:,\d{3}| 000){1,4}(?:\.\d{1,6})?|\d{1,12}(?:\.\d{1,6}|,\d\d)?|\.\d\d?)(?!\d|[.,:/]\d)"
_GROUP = rf"(?:{_BELOW_1000}|{_FIGURES})(?: and a half| point(?: (?:zero|{UNITS})\b){{1,2}})?"
_SCALE = r"(?:thousand|grand|million|billion)\b"
_NUMBER = (
    rf"(?:(?:(?:{_GROUP}|half a|a)[ -]?)?{_SCALE}(?:,?(?: and)? {_BELOW_1000}(?: {_SCALE})?){{0,2}}"
    rf"|(?:{_GROUP}|half a|a) dozen|{_GROUP})"
)
_SIGN = "[$£€¥₹]"
_CURRENCY = any_of("usd eur gbp cad aud nzd chf inr jpy")
_MONEY = r"(?:(?:us|u\.s\.|american|canadian|australian) )?(?:dollar|buck|euro|pound|quid|rupee|peso|franc|yen)s?"
_SIGNS = dict.fromkeys(("usd", "cad", "aud", "nzd", "dollar", "buck"), "$") | dict.fromkeys(
    ("gbp", "pound", "quid"), "£"
)
_SIGNS |= {"eur": "€", "euro": "€", "jpy": "¥", "yen": "¥", "inr": "₹", "rupee": "₹", "franc": "chf"}
_CENTS = r"(?:cents?|pence)\b"
_QUANTITY = (
    rf"(?:(?P<sign>(?:\b(?:us|ca?|au?|nz))?{_SIGN}|\b{_CURRENCY}) ?|(?<![\w#/])(?<!\d[.,:])(?<![^\d\s]-)(?<!\s-))"
    rf"(?P<number>{_NUMBER}|a(?= {_MONEY}\b))(?P<short> ?k\b|(?(sign) ?(?:mil|m)\b|(?!)))?"
    rf"(?:(?P<money>[ -]?(?:{_MONEY}|{_CURRENCY})\b| ?{_SIGN}(?! ?\d))|(?P<small> ?{_CENTS}))?"
    rf"(?:,?(?: and)? (?P<cents>{BELOW_100}|\d\d?) {_CENTS}|(?(money) (?P<rest>{_TENS}(?:[ -]{UNITS})?)\b|(?!)))?(?!\w)"
)

_FOLDED = str.maketrans(ascii_uppercase + "\u2018\u2019\u00a0\u202f\t\u2013", ascii_lowercase + "''   -")
_AFTER_A_VALUE = (english.FUNCTION_WORDS - {"of"}) | english.THANKS | english.NEGATIONS | english.RESERVATIONS
_AFTER_A_VALUE |= {"again", "around", "exactly", "fine", "next", "now", "ok", "okay", "please", "pls", "right", "sharp"}
_AFTER_A_VALUE |= {"seems", "sounds", "suits", "through", "till", "today", "tonight", "total", "via", "work", "works"}
_AFTER_A_VALUE |= {"afternoon", "anytime", "evening", "looks", "morning", "night", "sometime", "towards", "between"}
_HEDGE = r"(?:(?:about|around|another|exactly|just|only|over|roughly) )?"
_PAYING = (
    r"\b(?:(?:borrow|charg|deposit|donat|giv|lend|loan|ow|pay|refund|request|send|spend|tip|transfer|wir|withdraw)"
    r"(?:e|[rp]?ing)?(?: (?:her|him|me|them|us))?|(?:amount|budget|payment|price|sum|transfer)(?: is| of| to|:)?)"
    rf" {_HEDGE}\Z"
)
_CORRECTING = rf"\b(?:make (?:it|that)|(?:it|that) to|meant?|move) {_HEDGE}\Z"
_LABEL = (
    r"\b(?:apartment|apt|code|ending(?: in| with)?|ends (?:in|with)|ext|id|no\.|(?<!total )number|option|pin|ref"
    r"|reference|room|suite|unit|zip)[.:]? \Z"
)
_ONE_AS_PRONOUN = (
    r"\b(?:an?|another|any|each|every|my|no|that|the|this|which|your)"
    r"(?: (?!(?:and|at|be|for|is|just|of|only|to|with) )[\w-]+){0,3} \Z"
)
_AFTER_A_PRONOUN = (
    r" (?:by|for|from|in|like|near|of|that|which|who|with|moment|sec|second|(?:more|last|other) (?:thing|question))\b"
)
_LIST_ITEM = r"(?:(?<=\n)\d\d?[.)] \S|\A1[.)] .*\n+2[.)] )"
_COUNTS = r"\b(?:around|at|exactly|for|just|only) \Z"


def folded(text: str) -> str:
    """In lower case with plain punctuation. Unlike `lower`, this leaves every character in its place."""
    return text.translate(_FOLDED)


def preceded(pattern: str, text: str, start: int) -> re.Match[str] | None:
    """A match in the few words before a place. The pattern ends in `\\Z` if it must reach that place."""
    return compiled(pattern).search(text, max(0, start - 50), start)


def stands_alone(text: str, end: int) -> bool:
    """Whether what ends here in a folded text counts or describes nothing after it, as it does in "3 nights"."""
    following = compiled(r"[ -]([a-z]+)| ?%").match(text, end)
    return not following or following[1] in _AFTER_A_VALUE


def value_of(number: str) -> Decimal:
    """The value of a number in figures, in words, or in both."""
    if number.isdecimal():
        return Decimal(number)
    number = compiled(r",(?=\d\d\b)").sub(".", number).replace(" 000", "000").replace(",", "")
    total = group = Decimal(0)
    place = Decimal(1)
    for word in compiled(rf"[\d.]+|{_TENS}|[a-z]+").findall(number):
        if word in _SCALES:
            total, group, place = total + (group or 1) * _SCALES[word], Decimal(0), Decimal(1)
        elif word in ("hundred", "dozen"):
            group = (group or Decimal(1)) * (100 if word == "hundred" else 12)
        elif word == "half":
            group += Decimal("0.5")
        elif word == "point":
            place /= 10
        elif word in WORDS:
            group += WORDS[word] * place
            place /= 10 if place < 1 else 1
        elif not word.isalpha():
            group += Decimal(word)
    return Decimal(1) if number == "a" else total + group


def amounts_in(text: str) -> Iterator[Reading]:
    text = folded(text)
    for match in compiled(_QUANTITY).finditer(text):
        start, end = match.span()
        value = value_of(match["number"]) * _SCALES.get((match["short"] or "").strip(), 1)
        value = value / (100 if match["small"] else 1) + value_of(match["cents"] or match["rest"] or "0") / 100
        if match["sign"] or match["money"] or match["small"] or match["cents"]:
            clarity = Clarity.MARKED
        elif preceded(_LABEL, text, start) or is_pronoun(match) or not stands_alone(text, end):
            continue
        elif match["short"] or compiled(f"hundred|{_SCALE}").search(match[0]) or preceded(_PAYING, text, start):
            clarity = Clarity.LIKELY
        else:
            clarity = Clarity.LIKELY if value > 31 and preceded(_CORRECTING, text, start) else Clarity.BARE
        plain = int(value) if value == int(value) else float(value)
        is_negative = preceded(r"(?:(?<![\w-])[-\u2212]|\b(?:minus|negative) )\Z", text, start)
        yield Reading(start, end, None if is_negative or _runs_on(match) else plain, clarity)


def counts_in(text: str) -> Iterator[Reading]:
    text = folded(text)
    for match in compiled(_QUANTITY).finditer(text):
        value = value_of(match["number"])
        if match[0] != match["number"] or value != int(value) or is_pronoun(match) or _runs_on(match):
            continue
        if compiled(_LIST_ITEM).match(text, match.start()):
            continue
        doubtful = preceded(_LABEL, text, match.start()) or text.startswith("%", match.end()) or match[0][:2] == "00"
        yield Reading(*match.span(), int(value), Clarity.BARE if doubtful else Clarity.LIKELY)


def is_pronoun(match: re.Match[str]) -> bool:
    """Whether a match in a folded text is the "one" of "the blue one" or "find one near me"."""
    return match[0] == "one" and bool(
        preceded(_ONE_AS_PRONOUN, match.string, match.start())
        or (
            compiled(_AFTER_A_PRONOUN).match(match.string, match.end())
            and not preceded(_COUNTS, match.string, match.start())
        )
        or preceded(r"\bone by \Z", match.string, match.start())
    )


def _runs_on(match: re.Match[str]) -> bool:
    """Whether this is a part of something like "twelve fifty", which may be 1250 or 12.50."""
    return match[0][0].isalpha() and bool(
        preceded(rf"\b{BELOW_100} \Z", match.string, match.start())
        or compiled(rf" {_TENS}\b").match(match.string, match.end())
    )


def currency_signs(text: str) -> set[str]:
    """The currencies that a text names, each by its sign if it has one."""
    named = re.findall(rf"{_SIGN}|(?<![a-z])(?:{_CURRENCY}|{_MONEY})\b", text.lower())
    return {_SIGNS.get(name, name) for one in named for name in [one.split()[-1].removesuffix("s")]}
