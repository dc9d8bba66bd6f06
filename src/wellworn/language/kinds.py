"""The kinds of value that a request may hold, which an input's `pattern` names as `<date>`, `<quoted>` and so on.

The kinds that `collect` takes are in `values.py`.
"""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

import regex

from wellworn.language import dates, english

QUOTES = "'\"\u2018\u201c\u201d"

NOT_IN_A_NAME = frozenset(
    {*english.FUNCTION_WORDS, *english.NEGATIONS, *english.RESERVATIONS, *english.CONDITIONS}
    | {
        *dates.MONTHS,
        *dates.WEEKDAYS,
        *dates.NUMBER_WORDS,
        "today",
        "tomorrow",
        "tonight",
        "yesterday",
        "now",
        "soon",
        "asap",
    }
    | {"again", "always", "anybody", "anyone", "anything", "each", "every", "everybody", "everyone", "everything"}
    | {"nobody", "somebody", "someone", "something", "whatever", "whichever", "whoever", "myself", "last", "next"}
    | {"dont", "nevermind", "please", "sorry", "thanks", "twice", "via"}
)
"""Words that show a stretch of a request to be more than a name, or to stand for one."""

_WORD = r"\p{L}[\p{L}\p{M}]*(?:-\p{L}+)*"
_CAPITAL = rf"(?=\p{{Lu}}){_WORD}"
_SMALL = rf"(?=\p{{Ll}}){_WORD}"
_EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_TODAY = r"(?i:today(?:'s date)?|(?:current|the) (?:date|day|time)(?: and time| today)?|^date|\ndate|now)"
_AFTER_TODAY = rf"(?<={_TODAY}(?: is)?:? (?:{dates.WEEKDAY},? )?)"

INPUT_KINDS = {
    "address": _EMAIL,
    "date": dates.DATE,
    "email": _EMAIL,
    "now": _AFTER_TODAY + re.sub(r"[(](?![?])", "(?:", dates.DATE_AND_TIME),
    "number": dates.NUMBER,
    "period": dates.PERIOD,
    "phrase": rf"{_CAPITAL}(?: (?:(?:&|of) )?{_CAPITAL}){{1,5}}|{_SMALL}(?: (?:of )?{_SMALL}){{1,2}}",
    "quoted": rf"(?:[^{QUOTES}\n]|(?<=\w)'(?=\w))+",
    "span": dates.SPAN,
    "time": dates.TIME,
    "today": rf"{_AFTER_TODAY}{dates.FULL_DATE}(?:T[\d:.]+(?:Z|[+-][\d:]+)?)?",
    "weekday": dates.WEEKDAY,
    "word": _WORD,
}

_NAMED = re.compile(r"<([a-z]+)>")


def kind_named(pattern: str) -> str:
    """`date` for `<date>`, and nothing for a regular expression."""
    named = _NAMED.fullmatch(pattern)
    return named[1] if named else ""


def expanded(pattern: str) -> str:
    """The regular expression for a pattern, which may be the name of a kind."""
    return INPUT_KINDS.get(kind_named(pattern), pattern)


@lru_cache(maxsize=64)
def todays_in(prompt: str) -> frozenset[date]:
    """Each date that a prompt says it is."""
    days = set()
    for found in regex.findall(INPUT_KINDS["today"], prompt):
        with suppress(ValueError):
            days.add(dates.days_of(found)[0])
    return frozenset(days)


def may_be(pattern: str, text: str) -> bool:
    """Whether a match of the pattern is of its kind. As part of the expression, this would be slow to compile."""
    return pattern not in ("<word>", "<phrase>") or NOT_IN_A_NAME.isdisjoint(text.lower().replace(" of ", " ").split())
