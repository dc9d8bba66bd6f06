"""Days, times of day, lengths of time and numbers as English writes them.

For `days_of` and its like, whose values are written unseen, what could mean two things is an error. `days_in` and
`times_in` find values that will be read back, so they accept more forms and take the likeliest meaning.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from wellworn.language import numbers
from wellworn.language.numbers import BELOW_100, Clarity, Reading, any_of, compiled, folded, preceded, stands_alone


def _in_order(words: str) -> tuple[str, ...]:
    return tuple(words.split())


MONTHS = _in_order("january february march april may june july august september october november december")
WEEKDAYS = _in_order("monday tuesday wednesday thursday friday saturday sunday")
NUMBER_WORDS = numbers.WORDS
MINUTES_IN = {"minute": 1, "hour": 60, "day": 1440, "week": 10_080, "fortnight": 20_160}
FARTHEST = 150
"""Days. A date without a year that lies further from today could be meant of either year."""

_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_SHORT_MONTH = "jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
_MONTH = f"(?:{'|'.join(MONTHS)}|(?:{_SHORT_MONTH})\\b)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
ISO_DATE = r"\d{4}-\d\d-\d\d"

NUMBER = rf"(?i:\d{{1,9}}(?:\.\d{{1,6}})?|{'|'.join(sorted(NUMBER_WORDS, key=len, reverse=True))})"
FULL_DATE = rf"(?i:{ISO_DATE}|(?:{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH}),? \d{{4}})"
DATE = rf"(?i:{FULL_DATE}|{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH}|{'|'.join(_NEAR_DAYS)})"
WEEKDAY = f"(?i:{'|'.join(WEEKDAYS)})"
PERIOD = r"(?i:(?:last|this|next) (?:week|month|year))"
COMING_DAYS = rf"(?i:tomorrow|next (?:week|month|year|{WEEKDAY})|on {WEEKDAY})"
"""Days that lie ahead, whatever today's date is."""
RECURRENCE = (
    rf"(?i:(?:every|each) (?:\w+ )?(?:day|week|fortnight|month|year|{WEEKDAY})s?"
    r"|(?:once|twice) a (?:day|week|month|year)|daily|(?:bi-?)?weekly|fortnightly|monthly|yearly|recurring)"
)
SPAN = rf"(?i:(?:{NUMBER}|half(?: an?)?)[ -](?:{'|'.join(MINUTES_IN)})s?)"
CLOCK = r"(?i:\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|noon)"
TIME = rf"(?:{CLOCK}|\d\d?)"
MOMENT = re.compile(rf"({ISO_DATE})(?:([ T])(\d\d:\d\d)((?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?))?")
"""A date as tools write it: the day, and perhaps a separator, the time, and what follows the minutes."""
DATE_AND_TIME = (
    rf"({FULL_DATE})(?:T|,? (?:at )?)(\d\d?:\d\d|\d\d?(?=(?i: ?[ap]\.?m)))(:\d\d)?(?:\.\d+)?((?i: ?[ap]\.?m\b))?"
    r"(Z\b| ?(?:UTC|GMT)?[+-]\d\d:?\d\d| UTC\b| GMT\b(?![+-]))?"
)
"""The day, the time, its seconds, its half of the day and its offset, as tools or prompts write them."""


def number_of(text: str) -> Decimal:
    if not re.fullmatch(NUMBER, text):
        raise ValueError(f'cannot read "{text[:40]}" as a number')
    return Decimal(NUMBER_WORDS.get(text.lower(), text))


def minutes_of(span: str) -> Decimal:
    if not re.fullmatch(SPAN, span):
        raise ValueError(f'cannot read "{span[:40]}" as a length of time')
    amount, *_, unit = re.split("[ -]", span.lower())
    return (Decimal("0.5") if amount == "half" else number_of(amount)) * MINUTES_IN[unit.removesuffix("s")]


def days_of(text: str, today: date | None = None, side: str = "") -> tuple[date, date]:
    """The first and last day that a text names. A weekday needs a `side` of today, `past` or `future`."""
    text = text.lower()
    if moment := MOMENT.fullmatch(text.upper()):
        day = date.fromisoformat(moment[1])
    elif re.fullmatch(FULL_DATE, text):
        day = _in_year(text, int(text[-4:]))
    elif not re.fullmatch(f"{DATE}|{WEEKDAY}|{PERIOD}", text):
        raise ValueError(f'cannot read "{text[:40]}" as a date')
    elif today is None or not 2 < today.year < 9998:
        raise ValueError(f'needs today\'s date to place "{text}"')
    elif re.fullmatch(PERIOD, text):
        return _period(*text.split(), today=today)
    elif text in WEEKDAYS:
        ahead = (WEEKDAYS.index(text) - today.weekday()) % 7
        if not ahead or side not in ("past", "future"):
            raise ValueError(f"cannot tell which {text.title()} is meant")
        day = today + timedelta(ahead if side == "future" else ahead - 7)
    elif text in _NEAR_DAYS:
        day = today + timedelta(_NEAR_DAYS[text])
    else:
        day = _nearest(text, today)
    return day, day


def _in_year(text: str, year: int) -> date:
    return date(year, _month_of(text), int(re.findall(r"\d+", text)[0]))


def _month_of(text: str) -> int:
    return next(number for number, name in enumerate(MONTHS, 1) if re.search(rf"\b{name[:3]}", text))


def _nearest(text: str, today: date) -> date:
    months_ahead = _in_year(text, 2000).month - today.month
    day = _in_year(text, today.year + (months_ahead < -6) - (months_ahead > 6))
    if abs((day - today).days) > FARTHEST:
        raise ValueError(f'cannot tell the year of "{text}"')
    return day


def _period(which: str, unit: str, *, today: date) -> tuple[date, date]:
    step = _STEPS[which]
    if unit == "week":
        monday = today + timedelta(7 * step - today.weekday())
        return monday, monday + timedelta(6)
    if unit == "year":
        return date(today.year + step, 1, 1), date(today.year + step, 12, 31)
    return _month_start(today, step), _month_start(today, step + 1) - timedelta(1)


def _month_start(today: date, step: int) -> date:
    year, month = divmod(12 * today.year + today.month - 1 + step, 12)
    return date(year, month + 1, 1)


def times_of(text: str) -> list[str]:
    """Each time of day, as `14:30`, that a text may mean: two, if it does not say which half of the day."""
    if not re.fullmatch(TIME, text):
        return []
    if text.lower() == "noon":
        return ["12:00"]
    hour, minute = [*map(int, re.findall(r"\d+", text)), 0][:2]
    if text[-1] in "mM":
        hours = [hour % 12 + 12 * (text[-2] in "pP")] if 1 <= hour <= 12 else []
    else:
        hours = [hour] if hour > 12 or text[0] == "0" else [hour % 12, hour % 12 + 12]
    return [f"{one:02}:{minute:02}" for one in hours if one < 24 and minute < 60]


def moved(moment: str, minutes: Decimal) -> str:
    """A later or earlier moment, written in the same way."""
    day, separator, time, rest = _parts(moment)
    if minutes % (1 if time else MINUTES_IN["day"]):
        raise ValueError("moves a date by whole days, and a time by whole minutes")
    try:
        reached = datetime.fromisoformat(f"{day} {time or '00:00'}") + timedelta(minutes=int(minutes))
    except OverflowError:
        raise ValueError("leaves the calendar") from None
    return reached.isoformat(separator, "minutes") + rest if time else reached.date().isoformat()


def minutes_between(start: str, end: str) -> Decimal:
    """By the clock, if neither has an offset. Against a bare date, only the days count."""
    moments = [_moment(one) for one in (start, end)]
    first, last = moments
    if first is None or last is None:
        days = [one.date() if one else days_of(text)[0] for one, text in zip(moments, (start, end), strict=True)]
        return Decimal((days[1] - days[0]).days * MINUTES_IN["day"])
    if (first.tzinfo is None) != (last.tzinfo is None):
        raise ValueError("cannot compare a time that has an offset with one that has none")
    return Decimal(int((last - first).total_seconds())) / 60


def _moment(text: str) -> datetime | None:
    if not (found := re.fullmatch(DATE_AND_TIME, text)):
        return None
    day, time, seconds, half, offset = found.groups("")
    if not (times := times_of(time + half.replace(".", "") if half else time.zfill(5))):
        raise ValueError(f'cannot read the time of day in "{text[:40]}"')
    offset = offset and (offset.strip(" UTCGM") or "Z")
    return datetime.fromisoformat(f"{days_of(day)[0]} {times[0] if half else time.zfill(5)}{seconds}{offset}")


def spoken_date(moment: str) -> str:
    day = date.fromisoformat(_parts(moment)[0])
    return f"{MONTHS[day.month - 1].title()} {day.day}, {day.year}"


def spoken_day(moment: str) -> str:
    return f"{WEEKDAYS[date.fromisoformat(_parts(moment)[0]).weekday()].title()}, {spoken_date(moment)}"


def spoken_time(moment: str) -> str:
    bare = re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d", moment)
    if not (time := moment.zfill(5) if bare else _parts(moment)[2]):
        raise ValueError("needs a date with a time of day")
    hour = int(time[:2])
    return f"{hour % 12 or 12}{time[2:]} {'AM' if hour < 12 else 'PM'}"


def _parts(moment: str) -> tuple[str, ...]:
    if not (match := MOMENT.fullmatch(moment)):
        raise ValueError('needs a date such as "2031-05-06" or "2031-05-06 14:30:00"')
    return match.groups("")


# Days in free text

ORDINALS = _in_order(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth"
    " sixteenth seventeenth eighteenth nineteenth twentieth"
)
_NTH = {word: value for value, word in enumerate(ORDINALS, 1)} | {"thirtieth": 30}
_MERIDIEM = r"[ap](?:\. ?m\b\.?| ?m\b)"
_O_CLOCK = r"o ?['\"`\u201d]? ?clock\b"
_ANY_DAY = (
    rf"(?:{_DAY}(?!\d|[:./]\d|,\d{{3}}(?!\d))|(?:(?:twenty|thirty)[ -]?)?{any_of(_NTH)}|{BELOW_100})"
    rf"(?! ?(?:{_MERIDIEM}|{_O_CLOCK}))"
)
_ANY_MONTH = rf"(?:{'|'.join(MONTHS)}|{_SHORT_MONTH})(?![a-z])"
_ANY_WEEKDAY = rf"(?:{WEEKDAY}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)\b"
_NEAR = r"(?:yesterday|today|tomm?orr?ow|tmrw?)"
_WHICH = r"(?:this coming|this past|this|next|last|coming|upcoming|following|current|past)"
_COUNT = rf"(?:\d{{1,3}}|{BELOW_100}|a couple(?: of)?|a)"
_LENGTH = r"(?:day|week|fortnight|month)s?"
_YEAR = rf"(?:(?:,? ?| of )(?P<year>(?:19|20)\d\d)(?![\d:])|,? (?:of )?(?P<which_year>{_WHICH}) year)"
_IN_A_MONTH = (
    rf"(?:(?:(?P<which>{_WHICH}) )?(?P<weekday>{_ANY_WEEKDAY})\.?,? (?:on )?)?(?:"
    rf"(?:(?P<month>{_ANY_MONTH})\.?|(?P<which_month>{_WHICH}) month,?(?: on)?(?= the))"
    rf"[ -]?(?:the )?(?P<day>{_ANY_DAY})"
    rf"|(?P<the>the )?(?P<day_first>{_ANY_DAY}|last day|end)(?: day(?= of))?"
    rf"(?:(?: ?of ?| in |[ -])?(?P<its_month>{_ANY_MONTH})(?! {_ANY_DAY}\b(?<!\d{{4}}))"
    rf"|,? (?:of |in )?(?:the )?(?P<its_which_month>{_WHICH}|(?<=of )the) month)?"
    rf")(?:-(?=\d{{4}})(?P<dashed_year>\d{{4}})|{_YEAR})?"
)
_IN_FIGURES = (
    r"(?P<iso>\d{4}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?)(?:t(?=\d\d:)|(?![-/]?\w))"
    r"|(?P<either>\d\d?(?:/\d\d?/\d\d|(?P<stroke>[-/.])\d\d?(?P=stroke)\d{4}|/\d\d?))(?![-/]?\w)"
)
_FROM_TODAY = (
    rf"(?:(?:in )?(?:the )?(?:(?P<count>{_COUNT}) )?(?P<length>{_LENGTH}) (?P<way>from|after|before) )?(?:"
    rf"(?:later )?(?P<near>{_NEAR}|(?<=from )now)"
    rf"|(?:(?P<week_first>{_WHICH}) week(?:'s|,? on|,)? |(?P<which_day>{_WHICH}) ?)?(?P<named>{_ANY_WEEKDAY})"
    rf"(?:,? (?:of |in )?(?:the )?(?P<week>{_WHICH}) week| (?P<after_next>after next))?)"
    rf"|in (?P<ahead>{_COUNT} {_LENGTH})(?:'? time)?|(?P<ago>{_COUNT} {_LENGTH}) ago|(?P<last_night>last night)"
)
_DAY_START = r"(?<![\w#/])(?<!\d[:.,])(?!(?<=[a-z]-)\d{4})"
_ONWARDS = r"(?: ?- ?|,? (?:to|till|until|through|thru|and|or) |, )"
_MONTH_TO_COME = rf"(?!, ){_ONWARDS}(?:the )?{_DAY}(?: of)? (?P<month>{_ANY_MONTH}){_YEAR}?"
_AFTER_MAY = r" (?:i|we|be|have|not|also|do|work|need|come|want|suit)\b"
_PAST = r"\b(?:last|past|since|back on) \Z"
_BEFORE_A_DAY = r"\b(?:on|for|by|from|until|till|through|before|after|about|starting|since|to) \Z"


def days_in(text: str, today: date | None) -> list[Reading]:
    """Each day that a text names, as `2031-05-09`. One without a year or a month is the next such day."""
    plain, found = folded(text), list[Reading]()
    for match in compiled(rf"{_DAY_START}(?:{_IN_FIGURES}|(?:{_IN_A_MONTH})\b|(?:{_FROM_TODAY})\b)").finditer(plain):
        match = _reconsidered(match)
        if found and match.start() < found[-1].end:
            continue
        previous = found[-1] if found and found[-1].value and found[-1].clarity else None
        if previous and not compiled(_ONWARDS).fullmatch(plain, previous.end, match.start()):
            previous = None
        if (clarity := _clarity_of_day(match, text, previous)) is None:
            continue
        try:
            day: str | None = _day(match, today, previous).isoformat()
        except (ValueError, OverflowError):
            day = None
        found.append(Reading(*match.span(), day, clarity))
    return found


def evenings_in(text: str, today: date | None) -> Iterator[Reading]:
    """Words such as "tonight", which name today but must stay in the text until its times have been read."""
    for match in compiled(r"\b(?:tonight|tonite|this (?:morning|afternoon|evening))\b").finditer(folded(text)):
        yield Reading(*match.span(), today and today.isoformat(), Clarity.LIKELY)


def _reconsidered(match: re.Match[str]) -> re.Match[str]:
    """The number in "two days ago" or "Friday, 2 seats" is no day of the month."""
    day = match["day_first"]
    if not day or match["its_month"] or match["its_which_month"]:
        return match
    if match["weekday"] and _is_ordinal(day) and (day[0].isdigit() or stands_alone(match.string, match.end())):
        return match
    return compiled(rf"(?:{_FROM_TODAY})\b").match(match.string, match.start()) or match


def _is_ordinal(day: str) -> bool:
    return day != "end" and day.endswith(("st", "nd", "rd", "th"))


def _clarity_of_day(match: re.Match[str], text: str, previous: Reading | None) -> Clarity | None:
    part, plain, (start, end) = match.groupdict(), match.string, match.span()
    alone = stands_alone(plain, end)
    if (figures := part.get("either")) and figures.count("/") == 1:
        return Clarity.LIKELY if alone and figures != "24/7" else None
    if match[0] in ("mon", "sat", "sun", "wed"):
        likely = text[start].isupper() or preceded(_BEFORE_A_DAY, plain, start)
        return None if not alone else Clarity.LIKELY if likely else Clarity.BARE
    if part.get("month") == "may" and part["day"] in ("one", "first", "second") and not alone:
        return None
    if not (day := part.get("day_first")):
        return Clarity.MARKED
    if text.endswith("may", 0, end) and "of" not in match[0] and compiled(_AFTER_MAY).match(plain, end):
        return None
    if part["its_month"] or part["its_which_month"]:
        return Clarity.MARKED
    ordinal = _is_ordinal(day)
    if day in ("end", "last day") or _day_number(day) > 31:
        return None
    if part["weekday"] and ordinal:
        return Clarity.MARKED
    if compiled(_MONTH_TO_COME).match(plain, end) or (
        previous and alone and (ordinal or _ends_a_range(match, previous))
    ):
        return Clarity.MARKED
    if not alone or (day in ("one", "first", "second") and not part["the"] and plain[end : end + 1] in (" ", ",")):
        return None
    if day == "one" or (day == "second" and preceded(r"\b(?:a|one) \Z", plain, start)):
        return None
    if ordinal and day[0].isdigit() and (_day_number(day) > 9 or preceded(_BEFORE_A_DAY, plain, start)):
        return Clarity.LIKELY
    if ordinal and part["the"] and preceded(r"\bon \Z", plain, start):
        return Clarity.LIKELY
    return None if preceded(r"\b(?:at|option|number|past) \Z", plain, start) else Clarity.BARE


def _ends_a_range(match: re.Match[str], previous: Reading) -> bool:
    """As the 12 does in "July 9-12"."""
    return match[0].isdigit() and bool(
        compiled(rf"\d(?:st|nd|rd|th)?(?!, ){_ONWARDS}$").search(match.string, previous.start, match.start())
    )


def _day(match: re.Match[str], today: date | None, previous: Reading | None) -> date:
    part = match.groupdict()
    if part.get("iso"):
        return date(*map(int, re.findall(r"\d+", part["iso"])))
    if part.get("either"):
        return _in_figures(part["either"], today)
    if part.get("day") or part.get("day_first"):
        return _in_a_month(match, today, previous)
    return _from_today(match, _known(today))


def _known(today: date | None) -> date:
    if today is None:
        raise ValueError("needs today's date")
    return today


def _in_figures(figures: str, today: date | None) -> date:
    first, second, *years = map(int, re.findall(r"\d+", figures))
    month, day = sorted((first, second))
    if month != day <= 12:
        raise ValueError("cannot tell the day from the month")
    if not years:
        return _next(day, month, _known(today))
    year = years[0]
    if year < 100:
        year += 2000 if 2000 + year <= _known(today).year + 20 else 1900
    return date(year, month, day)


def _in_a_month(match: re.Match[str], today: date | None, previous: Reading | None) -> date:
    text, (start, end) = match.string, match.span()
    name, year = match["month"] or match["its_month"], match["year"] or match["dashed_year"]
    which = match["which_month"] or match["its_which_month"]
    day = _day_number(match["day"] or match["day_first"])
    if not name and not which:
        if later := compiled(_MONTH_TO_COME).match(text, end):
            name, year = later["month"], later["year"]
        elif previous:
            return _next(day, None, date.fromisoformat(previous.value))
        elif earlier := preceded(rf"\bin ({_ANY_MONTH})[^.?!\d]*\Z", text, start):
            name = earlier[1]
    elif name and not year and (later := compiled(rf"{_ONWARDS}{_DAY}{_YEAR}").match(text, end)):
        year = later["year"]
    month = _month_of(name) if name else None
    if which:
        return _day_of(_month_start(_known(today), _step(which)), day)
    if month and (year or match["which_year"]):
        return _day_of(date(int(year or _known(today).year + _step(match["which_year"])), month, 1), day)
    past = _step(match["which"]) < 0 or preceded(_PAST, text, start)
    return _next(day, month, _known(today), -1 if past else 1)


def _day_number(day: str) -> int:
    """The day of the month, or -1 for its last."""
    if day in ("end", "last day"):
        return -1
    if day[0].isdigit():
        return int(day.rstrip("stndrh"))
    nth = compiled(f"{any_of(_NTH)}$").search(day)
    return int(numbers.value_of(day[: nth.start()] if nth else day)) + (_NTH[nth[0]] if nth else 0)


def _day_of(month: date, day: int) -> date:
    return _month_start(month, 1) - timedelta(1) if day < 0 else month.replace(day=day)


def _next(day: int, month: int | None, today: date, way: int = 1) -> date:
    """The first such day from today on, or back. February 29 may be eight years away."""
    first = (month - today.month) * way % 12 if month else 0
    for step in range(first, 108, 12) if month else range(3):
        with suppress(ValueError):
            found = _day_of(_month_start(today, step * way), day)
            if (found - today).days * way >= 0:
                return found
    raise ValueError("there is no such day")


def _step(which: str | None) -> int:
    if which in ("last", "past", "this past"):
        return -1
    return 0 if which in (None, "this", "the", "current") else 1


def _from_today(match: re.Match[str], today: date) -> date:
    if match["last_night"]:
        return today - timedelta(1)
    if span := match["ahead"] or match["ago"]:
        count, length = span.rsplit(" ", 1)
        return _shifted(today, count, length, -1 if match["ago"] else 1)
    if near := match["near"]:
        day = today + timedelta(0 if near == "now" else _NEAR_DAYS.get(near, 1))
    else:
        day = _weekday(match, today)
    if match["length"]:
        return _shifted(day, match["count"] or "a", match["length"], -1 if match["way"] == "before" else 1)
    return day


def _shifted(day: date, count: str, length: str, way: int) -> date:
    steps = way * (2 if "couple" in count else int(numbers.value_of(count)))
    if length.startswith("month"):
        month = _month_start(day, steps)
        return month.replace(day=min(day.day, _day_of(month, -1).day))
    return day + timedelta(minutes=steps * MINUTES_IN[length.removesuffix("s")])


def _weekday(match: re.Match[str], today: date) -> date:
    ahead = [name[:3] for name in WEEKDAYS].index(match["named"][:3]) - today.weekday()
    which, week = match["which_day"], match["week"] or match["week_first"]
    if match["after_next"]:
        return today + timedelta(ahead + 14)
    if week or which in ("next", "following"):
        return today + timedelta(ahead + 7 * _step(week or which))
    if _step(which) < 0 or preceded(_PAST, match.string, match.start()):
        return today - timedelta(-ahead % 7 or 7)
    return today + timedelta(ahead % 7 or (0 if which == "this" else 7))


# Periods in free text

_NAMED_MONTH, _NUMBERED_DAY = rf"(?P<month>{_ANY_MONTH})\b\.?", rf"(?P<day>{_DAY})\b"
_NUMBERED_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_PERIODS = (
    r"\b(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)",
    rf"\b{_NUMBERED_DAY}(?: of)? {_NAMED_MONTH}(?:,? ?{_NUMBERED_YEAR})?",
    rf"\b{_NAMED_MONTH} {_NUMBERED_DAY}(?:,? ?{_NUMBERED_YEAR})?",
    rf"\b{_NAMED_MONTH},?(?: of)? {_NUMBERED_YEAR}",
    rf"\b(?:in|during|of|since|last|early|late|mid)[ -]{_NAMED_MONTH}",
    rf"\b(?:in|during|of) {_NUMBERED_YEAR}",
)


@dataclass(frozen=True, slots=True)
class CalendarPeriod:
    """A day, a month or a year. Without a year, it comes round in each."""

    year: int | None
    month: int | None
    day: int | None

    def days(self, near: date) -> tuple[date, date]:
        year = self.year or near.year
        return date(year, self.month or 1, self.day or 1), _day_of(date(year, self.month or 12, 1), self.day or -1)


def period_in(text: str) -> CalendarPeriod | None:
    """The most exact one. Figures alone count only with the year first, since 01/02 has two readings."""
    for form in _PERIODS:
        if found := compiled(form).search(text.lower()):
            year, month, day = (found.groupdict().get(part) for part in ("year", "month", "day"))
            number = month and (int(month) if month.isdigit() else _month_of(month))
            return CalendarPeriod(int(year) if year else None, number or None, _day_number(day) if day else None)
    return None


def day_in(text: str | None) -> date | None:
    period = period_in(text) if text else None
    with suppress(ValueError):
        if period and period.year and period.month and period.day:
            return date(period.year, period.month, period.day)
    return None


# Times in free text

_HOUR = rf"(?:\d\d?|{any_of(word for word, value in NUMBER_WORDS.items() if 0 < value <= 12)}(?![a-z]{{3}}))"
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
_PART = r"(?:morning|afternoon|evening|night)"
_PARTS = {"morning": (0, 5, 12), "afternoon": (11, 12, 19), "evening": (13, 16, 24), "night": (17, 18, 24)}
"""Of each part of the day: the first of the twelve hours that it may mean, and the hours in which it usually lies."""
_HINTS = {"breakfast": "morning", "dinner": "evening", "supper": "evening", "tonight": "night", "tonite": "night"}
_WAKING = 7
"""The first of the twelve hours that a time means if nothing shows the half of the day."""
_ANY_TIME = (
    r"(?<![\w#/$])(?<!\d[:.,])"
    rf"(?:(?:(?P<fraction>(?:a )?quarter|half)|(?P<counted>\d\d?|{BELOW_100}) min(?:ute)?s?"
    r"|(?<!from )(?P<fives>5|10|15|20|25|five|ten|fifteen|twenty(?:[ -]five)?))"
    r"[ -](?P<way>past|after|to|till?|before)[ -]"
    r"|(?P<half>half ))?"
    rf"(?:(?:12 |twelve )?(?P<named>{any_of(_NAMED_HOURS)})|(?P<hour>{_HOUR})(?:"
    r"(?P<mark>[:.h])(?P<minute>\d\d)(?::\d\d(?:\.\d{1,9})?(?:z|[+-]\d\d:?\d\d)?|z)?"
    rf"|(?P<run_on> [0-5]\d(?= ?{_MERIDIEM})|[0-5]\d)"
    rf"|[ -](?:oh? (?={numbers.UNITS})|(?!{numbers.UNITS}\b))(?P<spoken>{BELOW_100}))?)"
    rf"(?P<o_clock> ?{_O_CLOCK})?(?: ?(?P<meridiem>{_MERIDIEM})"
    r"|(?P<hours>(?<=\d\d\d) ?(?:hours|hrs|h)|(?<=:\d\d)h)|-?ish)?"
    rf"(?!\w|[:./,]\d)(?:,? (?:in the|in|at) (?P<part>{_PART})\b)?"
)
_BEFORE_A_TIME = r"(?:\b(?:at|around|by|before|after|until|till|time (?:is|to)|time:)(?: about| around| like)? |@ ?)\Z"


def times_in(text: str) -> Iterator[Reading]:
    """Each time of day that a text names, as `14:30`."""
    text, last_end = folded(text), None
    for match in compiled(_ANY_TIME).finditer(text):
        start, end = match.span()
        follows = last_end is not None and bool(compiled(f"(?!, ){_ONWARDS}").fullmatch(text, last_end, start))
        part = match["part"] or _part_beside(match)
        until = _until(match)
        clarity = _clarity_of_time(match, part, linked=follows or bool(until))
        if clarity is None:
            continue
        time = _time(match, part, until)
        if time or clarity == Clarity.MARKED:
            last_end = end if clarity == Clarity.MARKED else None
            yield Reading(start, end, time, clarity)


def _part_beside(match: re.Match[str]) -> str | None:
    """The part of the day in "evening 5" or "5 tomorrow evening". A date between the two is blank by now."""
    text = match.string
    beside = compiled(rf" (?:this |(?:on )?\0+ |to)?({_PART})\b").match(text, match.end())
    if beside and not compiled(r" (?:morning|afternoon|evening) [a-z]| night").match(text, match.end()):
        return str(beside[1])
    beside = preceded(rf"(?<!good )\b(?:to)?({_PART}),? (?:at |around |about )?\Z", text, match.start())
    return beside[1] if beside and stands_alone(text, match.end()) else None


def _until(match: re.Match[str]) -> re.Match[str] | None:
    """The time that ends a range or a choice, and so lends its "pm" to the 7 in "7 to 9 pm"."""
    link = compiled(_ONWARDS).match(match.string, match.end())
    other = compiled(_ANY_TIME).match(match.string, link.end()) if link and link[0] != ", " else None
    return other if other and (other["meridiem"] or other["part"] or other["mark"] == ":") else None


def _clarity_of_time(match: re.Match[str], part: str | None, *, linked: bool) -> Clarity | None:
    text, (start, end) = match.string, match.span()
    if match["named"] or match["meridiem"] or match["o_clock"] or match["hours"] or match["mark"] in (":", "h"):
        return Clarity.MARKED
    if match["part"] or match["fraction"] or match["counted"] or match["way"] == "past":
        return Clarity.MARKED
    if not stands_alone(text, end) or (not part and numbers.is_pronoun(match)):
        return None
    if match["run_on"]:
        return Clarity.LIKELY if preceded(r"\bat \Z", text, start) and match[0][-1] in "05" else Clarity.BARE
    if (linked or part) and not preceded(r"(?:\bfor|,) \Z", text, start):
        return Clarity.MARKED
    if part or match["way"] or match["half"] or "ish" in match[0] or preceded(_BEFORE_A_TIME, text, start):
        return Clarity.LIKELY
    return None if preceded(r"\b(?:option|number) \Z", text, start) else Clarity.BARE


def _time(match: re.Match[str], part: str | None, until: re.Match[str] | None = None) -> str | None:
    hour = _NAMED_HOURS[match["named"]] if match["named"] else int(numbers.value_of(match["hour"]))
    minute = int(numbers.value_of(match["minute"] or match["run_on"] or match["spoken"] or "0"))
    meridiem = (match["meridiem"] or "")[:1]
    if hour > 12 or hour == 0:
        meridiem = "" if meridiem == "ap"[hour > 12] else meridiem
    ways = times_of(f"{hour}:{minute:02}{meridiem and meridiem + 'm'}")
    if match["named"] or match["hours"] or (match["hour"][0] == "0" and not meridiem and not part):
        ways = times_of(f"{hour:02}:{minute:02}")[-1:]
    minutes = [(60 * int(way[:2]) + int(way[3:]) + _offset(match)) % 1440 for way in ways]
    if len(minutes) == 2:
        first = _first_minute(match, part, until, minutes)
        minutes.sort(key=lambda one: (one - first) % 1440)
    return f"{minutes[0] // 60:02}:{minutes[0] % 60:02}" if minutes else None


def _offset(match: re.Match[str]) -> int:
    words = match["fraction"] or match["half"] or match["counted"] or match["fives"] or "0"
    minutes = 30 if "half" in words else 15 if "quarter" in words else int(numbers.value_of(words))
    return minutes if match["way"] in (None, "past", "after") else -minutes


def _first_minute(match: re.Match[str], part: str | None, until: re.Match[str] | None, minutes: list[int]) -> int:
    """Where the twelve hours start in which a time lies."""
    if part:
        return 60 * _PARTS[part][0]
    if until and (last := _time(until, until["part"])):
        return 60 * (int(last[:2]) - 9)
    hints = compiled(rf"(?<!good )\b(?:{_PART}|{any_of(_HINTS)})\b")
    for hint in hints.findall(match.string, max(0, match.start() - 60), match.end() + 30):
        _, early, late = _PARTS[_HINTS.get(hint, hint)]
        if any(60 * early <= one < 60 * late for one in minutes):
            return 60 * early
    return 60 * _WAKING
