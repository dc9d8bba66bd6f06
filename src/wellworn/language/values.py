"""The values that a customer's words hold: dates, times, amounts, names, addresses and codes.

What is found here is read back before it is used, so the likeliest reading is taken. Each kind has readers, and what
one of them has read is blanked out for those that follow: that is why the 9 of "March 9" is no count.

The grammars are written here because the libraries for dates and number words (dateparser, parsedatetime, text2num)
each read one kind, and cannot be told that a question was asked or that another kind has a better claim.

To add a kind of slot, name it in `SLOT_KINDS`, give its reader a place in `_READERS`, and list it under "Collecting" in
docs/routines.md. Learning uses it only once `learning/spoken_arguments.py` knows how it looks as an argument. Inputs
have their own kinds, `INPUT_KINDS` in `language/kinds.py`.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

from wellworn.language import addresses, dates, names, numbers
from wellworn.language.addresses import region_code
from wellworn.language.numbers import Clarity, Reading, compiled, folded, preceded

__all__ = ["SLOT_KINDS", "Mention", "mentions", "region_code"]

SLOT_KINDS = ("date", "time", "amount", "number", "name", "email", "phone", "code", "postal")

_EMAIL = r"(?<![\w.+%-])\w[\w.+%'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
_PHONE = r"(?<![\w#+.-])(?:\+\d{1,3}[ .-]?)?(?:(?:1 ?)?\(\d{1,5}\)[ .-]?)?\d{1,15}(?:[ .-]\d{2,8}){0,5}(?![\w-])"
_PLAIN_PHONE = r"\+.*|.*\(.*|(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}|0\d{1,4} \d{3,4} ?\d{3,4}"
_NO_PHONE = r"\d{4}[.-]\d\d?[.-]\d\d?\b|\d\d?[.-]\d\d?[.-]\d{4}\b|\d+\.\d\d?$"
_BEFORE_A_PHONE = r"\b(?:call|cell|fax|mobile|phone|reach|tel|telephone|text)\b[^\d.?!]{0,25}\Z"
_TOKEN = r"(?<![\w#$])(?<!\d[.,:])#?[^\W_]++(?:[-_/][^\W_]++)*+(?![.,:]\d)"
_MEASURE = r"\d+(?:st|nd|rd|th|-[a-z-]+|[a-z]{1,6}|[KMGT]B|[KVW])|\d{1,3}[-/]\d{1,3}"
_BEFORE_A_CODE = r"(?:\b(?:code|id|no\.|number|pin|ref|reference|zip|ending (?:in|with))(?: is|:)? |# )\Z"


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    value: Any
    """Normalised, as JSON."""


def mentions(kind: str, text: str, *, today: date | None = None, asked: bool = False) -> tuple[Mention, ...]:
    """The values of a kind in a text, in order and not overlapping. Those that the text rejects are among them.

    If the text answers a question for this very value, say `asked`, and bare forms such as "3" count too.
    """
    if kind not in SLOT_KINDS:
        raise ValueError(f'"{kind}" is no kind of value. Use one of: {", ".join(SLOT_KINDS)}.')
    found = _mentions(kind, text, today, asked)
    if kind == "postal":  # the caller may change its dict, and the cache must not see that
        return tuple(Mention(one.start, one.end, copy(one.value)) for one in found)
    return found


def _emails_in(text: str) -> Iterator[Reading]:
    for match in compiled(_EMAIL).finditer(text) if "@" in text else ():
        yield Reading(*match.span(), match[0])


def _phones_in(text: str) -> Iterator[Reading]:
    for match in compiled(_PHONE).finditer(text):
        if not 7 <= sum(map(str.isdigit, match[0])) <= 15 or compiled(_NO_PHONE).match(match[0]):
            continue
        plain = compiled(_PLAIN_PHONE).fullmatch(match[0]) or preceded(f"(?i){_BEFORE_A_PHONE}", text, match.start())
        yield Reading(*match.span(), match[0], Clarity.MARKED if plain else Clarity.BARE)


def _codes_in(text: str) -> Iterator[Reading]:
    plain = folded(text)
    for match in compiled(_TOKEN).finditer(text):
        token = match[0]
        if not compiled(r"\d").search(token):
            if token.isupper() and 5 <= len(token) <= 10 and not names.is_ordinary(token.lower()):
                yield Reading(*match.span(), token, Clarity.BARE)
            continue
        labelled = len(token) > 2 and preceded(_BEFORE_A_CODE, plain, match.start())
        if token.isdigit():
            long = len(token) > 6 or (len(token) > 4 and not token.endswith("00"))
            clarity = Clarity.LIKELY if labelled or long else Clarity.BARE
        elif compiled(_MEASURE).fullmatch(token) or len(token) < 3:
            clarity = Clarity.LIKELY if labelled else Clarity.BARE
        else:
            clarity = Clarity.MARKED
        yield Reading(*match.span(), token, clarity)


_Found = tuple[tuple[str, Reading], ...]
_READERS: tuple[tuple[str, Callable[..., Iterable[Reading]]], ...] = (
    ("email", _emails_in),
    ("postal", addresses.labelled_addresses_in),
    ("postal", addresses.addresses_in),
    ("phone", _phones_in),
    ("amount", numbers.amounts_in),
    ("date", dates.days_in),
    ("time", dates.times_in),
    ("code", _codes_in),
    ("date", dates.evenings_in),
    ("number", numbers.counts_in),
    ("name", names.names_in),
)
"""In the order of their claims to a stretch that several can read. Those of dates also take today's."""
_RIVALS = range([kind for kind, _ in _READERS].index("number"))
"""The readers whose forms mark themselves out. Counts and names are made of what these leave."""


@lru_cache(maxsize=4096)
def _mentions(kind: str, text: str, today: date | None, asked: bool) -> tuple[Mention, ...]:
    rest, marked = _read(text, today, _RIVALS, Clarity.MARKED)
    own = tuple(place for place, (name, _) in enumerate(_READERS) if name == kind)
    if asked:
        _, others = _read(rest, today, own, Clarity.BARE)
    elif own[0] in _RIVALS:
        _, others = _read(rest, today, _RIVALS, Clarity.LIKELY)
    else:
        _, others = _read(_read(rest, today, _RIVALS, Clarity.LIKELY)[0], today, own, Clarity.LIKELY)
    found = [one for name, one in (*marked, *others) if name == kind and one.value is not None]
    if asked and len(found) > 1:
        found = _undisputed(kind, found, rest, today) or found
    return tuple(Mention(one.start, one.end, one.value) for one in sorted(found, key=lambda one: one.start))


def _undisputed(kind: str, found: list[Reading], text: str, today: date | None) -> list[Reading]:
    """Of "for 4 at 7", the 4 if a count was asked for, and the 7 if a time was."""
    _, likely = _read(text, today, _RIVALS, Clarity.LIKELY)
    taken = {one.end for name, one in likely if name != kind}
    if kind in ("date", "time"):
        taken |= {count.end() for count in compiled(r"(?i)\bfor (?!the\b)\w+").finditer(text)}
    return [one for one in found if one.end not in taken or (one.clarity > Clarity.BARE and kind != "number")]


@lru_cache(maxsize=4096)
def _read(text: str, today: date | None, places: Iterable[int], least: Clarity) -> tuple[str, _Found]:
    """What is left of a text, and what some of the readers took from it."""
    found = []
    for place in places:
        pieces, reached = [], 0
        for one in _readings(place, text, today):
            if one.clarity >= least and one.start >= reached:
                found.append((_READERS[place][0], one))
                pieces += [text[reached : one.start], "\0" * (one.end - one.start)]
                reached = one.end
        text = "".join(pieces) + text[reached:]
    return text, tuple(found)


@lru_cache(maxsize=256)
def _readings(place: int, text: str, today: date | None) -> tuple[Reading, ...]:
    kind, reader = _READERS[place]
    return tuple(reader(text, today) if kind == "date" else reader(text))
