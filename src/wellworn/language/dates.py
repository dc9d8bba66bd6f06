"""Days, times of day, lengths of time and numbers as English writes them. What could mean two things is an error."""

import re
from datetime import date, datetime, timedelta
from decimal import Decimal


def _in_order(words: str) -> tuple[str, ...]:
    return tuple(words.split())


MONTHS = _in_order("january february march april may june july august september october november december")
WEEKDAYS = _in_order("monday tuesday wednesday thursday friday saturday sunday")
_COUNTING = _in_order(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
    " eighteen nineteen twenty"
)
NUMBER_WORDS = {word: value for value, word in enumerate(_COUNTING)}
NUMBER_WORDS |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
MINUTES_IN = {"minute": 1, "hour": 60, "day": 1440, "week": 10_080, "fortnight": 20_160}
FARTHEST = 150
"""Days. A date without a year that lies further from today could be meant of either year."""

_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_MONTH = f"(?:{'|'.join(MONTHS)}|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\\b)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_ISO = r"\d{4}-\d\d-\d\d"

NUMBER = rf"(?i:\d{{1,9}}(?:\.\d{{1,6}})?|{'|'.join(sorted(NUMBER_WORDS, key=len, reverse=True))})"
FULL_DATE = rf"(?i:{_ISO}|(?:{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH}),? \d{{4}})"
DATE = rf"(?i:{FULL_DATE}|{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH}|{'|'.join(_NEAR_DAYS)})"
WEEKDAY = f"(?i:{'|'.join(WEEKDAYS)})"
PERIOD = r"(?i:(?:last|this|next) (?:week|month|year))"
SPAN = rf"(?i:(?:{NUMBER}|half(?: an?)?)[ -](?:{'|'.join(MINUTES_IN)})s?)"
CLOCK = r"(?i:\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|noon)"
TIME = rf"(?:{CLOCK}|\d\d?)"
MOMENT = re.compile(rf"({_ISO})(?:([ T])(\d\d:\d\d)((?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?))?")
"""A date as tools write it: the day, and perhaps a separator, the time, and what follows the minutes."""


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
    month = next(number for number, name in enumerate(MONTHS, 1) if re.search(rf"\b{name[:3]}", text))
    return date(year, month, int(re.findall(r"\d+", text)[0]))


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
    months = 12 * today.year + today.month - 1 + step
    first, following = (date(one // 12, one % 12 + 1, 1) for one in (months, months + 1))
    return first, following - timedelta(1)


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


def spoken_date(moment: str) -> str:
    day = date.fromisoformat(_parts(moment)[0])
    return f"{MONTHS[day.month - 1].title()} {day.day}, {day.year}"


def spoken_time(moment: str) -> str:
    if not (time := _parts(moment)[2]):
        raise ValueError("needs a date with a time of day")
    hour = int(time[:2])
    return f"{hour % 12 or 12}{time[2:]} {'AM' if hour < 12 else 'PM'}"


def _parts(moment: str) -> tuple[str, ...]:
    if not (match := MOMENT.fullmatch(moment)):
        raise ValueError('needs a date such as "2031-05-06" or "2031-05-06 14:30:00"')
    return match.groups("")
