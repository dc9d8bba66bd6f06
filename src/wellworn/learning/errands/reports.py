"""What to say at the end of a job: one of the agent's own replies, with every particular bound to data."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import regex

from wellworn.deciding.agreement import difference
from wellworn.language import dates, english
from wellworn.language.words import Text, split_sentences, stems, text_of
from wellworn.learning.drafts import access
from wellworn.learning.errands.background import Background
from wellworn.learning.errands.cases import Case, is_reliable, users_of
from wellworn.learning.errands.terms import ADDRESSES
from wellworn.messages.model import Json
from wellworn.messages.results import index, spelled
from wellworn.routines.templates import escape

_Values = Sequence[tuple[str, Json]]

_MOST_CASES = 40
_MOST_VALUES = 60
_LONGEST_VALUE = 120
_DAY = regex.compile(rf"(?<![\w/_-])(?!(?i:today|tomorrow|yesterday))(?:{dates.WEEKDAY}, )?({dates.DATE})(?![\w/-])")
_TIME = regex.compile(rf"(?<![\w:])(\d\d:\d\d(?=:00)|{dates.CLOCK})(?::00)?(?![\w:])")
_SPAN = regex.compile(rf"\b{dates.SPAN}\b")
_PARTICULAR = stems(
    frozenset({*dates.NUMBER_WORDS, *dates.WEEKDAYS, *dates.MONTHS, "he", "her", "him", "his", "she"})
    | {"multiple", "once", "several", "today", "tomorrow", "twice", "yesterday"}
)
"""Words that are true of one errand and need not be of the next."""


def report_of(cases: Sequence[Case], given: Collection[str], background: Background, support: float) -> str | None:
    """`given` are the stems that every request of the job has, or its tools' names.

    Any other word must have been said to the share `support` of the users.
    """
    cases = [case for case in cases if case.errand.teaches][-_MOST_CASES:]
    told = [case for case in cases if case.errand.reply and not case.left]
    said = {(case.errand.group, word) for case in told for word in text_of(case.errand.reply).content}
    enough = max(2, support * users_of(told))
    usual = {word for word, count in Counter(word for _, word in said).items() if count >= enough}
    templates = dict.fromkeys(
        one for case in told if case.several for one in _templates(case, usual, given, background)
    )
    agreed = {template: [case for case in told if _agrees(template, case)] for template in templates}
    best = max(agreed, key=lambda one: (len(agreed[one]), one.count("${"), -len(one)), default=None)
    return best if best and is_reliable(agreed[best], cases) else None


def _agrees(template: str, case: Case) -> bool:
    served, recorded = case.value(template), case.errand.reply
    if not isinstance(served, str) or difference(served, recorded, case.errand.last) is not None:
        return False
    outcomes = (one.value for one in case.errand.writes if isinstance(one.value, str) and " " not in one.value)
    if any(outcome in recorded and outcome not in served for outcome in outcomes):
        return False
    ours, theirs = (
        {time for one in _TIME.finditer(text) for time in dates.times_of(one[1])} for text in (served, recorded)
    )
    return not ours or not theirs or not ours.isdisjoint(theirs)


def _templates(case: Case, usual: Collection[str], given: Collection[str], background: Background) -> Iterator[str]:
    """The reply up to each sentence that holds nothing but data and words that are true of the whole job."""
    # A tool's word on how the write went is checked, and long texts hold all sorts of words. Neither is a particular.
    messages = [
        one.value for one in case.errand.writes if isinstance(one.value, str) and not re.search(r"\d", one.value)
    ]
    values = [
        pair
        for pair in _values(case)
        if pair[1] not in messages and (len(spelled(pair[1])) <= _LONGEST_VALUE or pair[0].startswith("inputs."))
    ][:_MOST_VALUES]
    data = Text(" ".join(spelled(value) for _, value in values)).content

    def is_general(parts: Sequence[str]) -> bool:
        fixed = Text(" ".join(parts[::2]))
        own = fixed.content.difference(given, english.NEGATIONS)
        return (
            background.is_common(fixed)
            and own.isdisjoint(data)
            and own.issubset(usual)
            and _PARTICULAR.isdisjoint(fixed.stems.difference(given))
            and not re.search(r"[{}\[\]]", fixed.raw)
        )

    template = ""
    for sentence in split_sentences(case.errand.reply.strip()):
        parts = _bound(sentence, case, values, background.first_names)
        if not is_general(parts) or sentence.endswith("?"):
            return
        template = f"{template} {_joined(parts)}".strip()
        if not sentence.endswith(":"):
            yield template


def _joined(parts: Sequence[str]) -> str:
    return "".join(f"${{{part}}}" if at % 2 else escape(part) for at, part in enumerate(parts))


def _values(case: Case) -> Iterator[tuple[str, Json]]:
    """Each expression with its value: the latest variables first, then the user's words, then the fields of records."""
    scope = case.scope
    plain = [(name, value) for name, value in reversed(scope.items()) if isinstance(value, str | int | float)]
    yield from plain
    yield from (
        (f"inputs.{name}", value)
        for name, value in scope["inputs"].items()
        if isinstance(value, str) and name != "today"
    )
    for name, record in scope.items():
        if isinstance(record, dict) and name not in ("inputs", "wanted", ADDRESSES) and not name.endswith("_codes"):
            places = (place for found in index(record).values() for place in found if "*" not in place.path)
            yield from ((access(name, place.path), place.value) for place in places if place.value is not None)


def _bound(sentence: str, case: Case, values: _Values, names: Collection[str]) -> list[str]:
    """Fixed text and expressions by turns."""
    found: list[tuple[int, int, str]] = []
    options = [*_moments(sentence, case, values), *_texts(sentence, case, values, names)]
    for start, end, expression in sorted(options, key=lambda one: one[0] - one[1]):
        if not any(start < stop and begin < end for begin, stop, _ in found):
            found.append((start, end, expression))
    parts: list[str] = []
    at = 0
    for start, end, expression in sorted(found):
        parts += sentence[at:start], expression
        at = end
    return [*parts, sentence[at:]]


def _texts(sentence: str, case: Case, values: _Values, names: Collection[str]) -> Iterator[tuple[int, int, str]]:
    for expression, value in values:
        if isinstance(value, bool) or dates.MOMENT.fullmatch(spelled(value)):
            continue
        forms = [expression]
        if isinstance(value, str):
            named = value.lower() in names
            forms = [f"title({expression})"] if named else [expression, f"person({expression})"][: 1 + ("@" in value)]
        elif re.search(r"\d\.\d\d\b", sentence):
            forms.insert(0, f"money({expression})")
        for form in forms:
            text = case.value(f"${{{form}}}")
            if text is not None and (len(spelled(text)) > 2 or form.startswith("inputs.")):
                places = re.finditer(rf"(?i)(?<![\w@/]){re.escape(spelled(text))}(?![\w@]|\.\w)", sentence)
                yield from ((*place.span(), form) for place in places)


def _moments(sentence: str, case: Case, values: _Values) -> Iterator[tuple[int, int, str]]:
    today = ", inputs.today" if "today" in case.scope["inputs"] else ""
    texts = [(one, value) for one, value in values if isinstance(value, str)]
    moments = [(one, value) for one, value in texts if dates.MOMENT.fullmatch(value)]
    days = [f"date({one}{today})" for one, value in texts if re.fullmatch(dates.DATE, value)]
    days += [
        f"date({one}{today}, '{side}')"
        for one, value in texts
        if value.lower() in dates.WEEKDAYS
        for side in ("past", "future")
    ]
    moments[:0] = [(one, day) for one in days if (day := case.value(f"${{{one}}}"))]
    for match in _DAY.finditer(sentence):
        day = case.value(f"${{date('{match[1]}'{today})}}")
        yield from ((*match.span(), f"say_date({one})") for one, value in moments if value[:10] == day)
    for match in _TIME.finditer(sentence):
        times = dates.times_of(match[1])
        yield from ((*match.span(), f"say_time({one})") for one, value in moments if value[11:16] in times)
    for match in _SPAN.finditer(sentence):
        for one, value in texts:
            if _SPAN.fullmatch(value) and dates.minutes_of(value) == dates.minutes_of(match[0]):
                yield (*match.span(), f"say_span({one})" if match[0].endswith("s") else one)
