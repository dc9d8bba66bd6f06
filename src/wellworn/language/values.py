"""The values that a customer's words hold: dates, times, amounts, names, addresses and codes.

What is found here is read back before it is used, so the likeliest reading is taken. Each kind has readers, and what
one of them has read is blanked out for those that follow: that is why the 9 of "March 9" is no count.

The grammars are written here because the libraries for dates and number words (dateparser, parsedatetime, text2num)
each read one kind, and cannot be told that a question was asked or that another kind has a better claim.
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

__all__ = ["KINDS", "Mention", "mentions", "region_code"]

KINDS = ("date", "time", "amount", "number", "name", "email", "phone", "code", "postal")

_EMAIL = r"(?<![\w.+%-])\w[\w.+%'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
_PHONE = r"(?<![\w#+.-])(?:\+\d{1,3}[ .-]?)?(?:(?:1 ?)?\(\d{1,5}\)[ .-]?)?\d{1,15}(?:[ .-]\d{2,8}){0,5}(?![\w-])"
_PLAIN_PHONE = r"\+.*|.*\(.*|(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}|0\d{1,4} \d{3,4} ?\d{3,4}"
_NO_PHONE = r"\d{4}[.-]\d\d?[.-]\d\d?\b|\d\d?[.-]\d\d?[.-]\d{4}\b|\d+\.\d\d?$"
_BEFORE_A_PHONE = r"\b(?:call|cell|fax|mobile|phone|reach|tel|telephone|text)\b[^\d.?!]{0,25}\Z"
_TOKEN = r"(?<![\w#$])(?<!\d[.,:])#?[^\W_]++(?:[-_/][^\W_]++)*+(?![.,:]\d)"
_MEASURE = r"\d+(?:st|nd|rd|th|-[a-z-]+|[a-z]{1,6})|\d{1,3}[-/]\d{1,3}"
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
    if kind not in KINDS:
        raise ValueError(f'"{kind}" is no kind of value. Use one of: {", ".join(KINDS)}.')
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
    for match in compiled(_TOKEN).finditer(text) if compiled(r"\d").search(text) else ():
        token = match[0]
        if not compiled(r"\d").search(token):
            continue
        labelled = len(token) > 2 and preceded(_BEFORE_A_CODE, plain, match.start())
        if token.isdigit():
            long = len(token) > 6 or (len(token) > 4 and not token.endswith("00"))
            clarity = Clarity.LIKELY if labelled or long else Clarity.BARE
        elif compiled(_MEASURE).fullmatch(token) or len(token) < 3 or compiled(r"[\d.]+K").fullmatch(token):
            clarity = Clarity.LIKELY if labelled else Clarity.BARE
        else:
            clarity = Clarity.MARKED
        yield Reading(*match.span(), token, clarity)


_Reader = Callable[[str], Iterable[Reading]]
_Found = tuple[tuple[str, Reading], ...]


def _readers(today: date | None) -> tuple[tuple[str, _Reader], ...]:
    """In the order of their claims to a stretch that several can read."""
    return (
        ("email", _emails_in),
        ("postal", addresses.labelled_addresses_in),
        ("postal", addresses.addresses_in),
        ("phone", _phones_in),
        ("amount", numbers.amounts_in),
        ("date", lambda text: dates.days_in(text, today)),
        ("time", dates.times_in),
        ("code", _codes_in),
        ("date", lambda text: dates.evenings_in(text, today)),
        ("number", numbers.counts_in),
        ("name", names.names_in),
    )


@lru_cache(maxsize=4096)
def _mentions(kind: str, text: str, today: date | None, asked: bool) -> tuple[Mention, ...]:
    rest, marked = _marked(text, today)
    readers = _readers(today)
    if asked:
        _, others = _read(rest, [(name, reader) for name, reader in readers if name == kind], Clarity.BARE)
    else:
        last = max(place for place, (name, _) in enumerate(readers) if name == kind)
        _, others = _read(rest, readers[: last + 1], Clarity.LIKELY)
    found = (one for name, one in (*marked, *others) if name == kind and one.value is not None)
    return tuple(Mention(one.start, one.end, one.value) for one in sorted(found, key=lambda one: one.start))


@lru_cache(maxsize=1024)
def _marked(text: str, today: date | None) -> tuple[str, _Found]:
    return _read(text, [one for one in _readers(today) if one[0] not in ("number", "name")], Clarity.MARKED)


def _read(text: str, readers: Iterable[tuple[str, _Reader]], least: Clarity) -> tuple[str, _Found]:
    """What is left of a text, and what the readers took from it."""
    found = []
    for kind, reader in readers:
        pieces, reached = [], 0
        for one in reader(text):
            if one.clarity >= least and one.start >= reached:
                found.append((kind, one))
                pieces += [text[reached : one.start], "\0" * (one.end - one.start)]
                reached = one.end
        text = "".join(pieces) + text[reached:]
    return text, tuple(found)
