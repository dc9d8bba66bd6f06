"""What a reply could say about a call, and the cases that a call can fall into, as expressions."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import regex

from wellworn.deciding.situation import Exchange
from wellworn.language import dates
from wellworn.learning.drafts import access, identifier
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.functions import kind_of, listing, money, total
from wellworn.routines.templates import value_or_none

RESULT, SENT, ERROR = "inputs.result", "inputs.sent", "inputs.error"
_AMOUNT = re.compile(r"[1-9]\d{0,11}(?:\.\d\d?)?")
_KIND = re.compile(r"(?:[a-z]{3,}[_-])+(?=\d)")
_WORDED = re.compile(r"([A-Za-z][^\d@]{2,60} )(\d.{0,60})")
"""A sentence that ends in its data, such as "Your code is 1234"."""
_CURRENCIES = "$\u00a3\u20ac"
_LONGEST_TEXT = 120
_MOST_FIELDS = 60
_DAY = regex.compile(rf"(?<![\w/_-])(?!(?i:today|tomorrow|yesterday))(?:{dates.WEEKDAY}, )?({dates.DATE})(?![\w/-])")
TIME = regex.compile(rf"(?<![\w:])(\d\d:\d\d(?=:00)|{dates.CLOCK})(?::00)?(?![\w:])")
_SPAN = regex.compile(rf"\b{dates.SPAN}\b")
_NUMBER = re.compile(r"\d{1,15}(?:,\d{3})*(?:\.\d+)?")
_FIGURES = ("{}", *(f'money({{}}, "{sign}")' for sign in _CURRENCIES), "money({})", "abs({})", '"#" + string({})')
_ROUNDED = ("round({})", "round({}, 1)", "round({} * 100)", "round({} * 100, 1)")


@dataclass(frozen=True, slots=True)
class FieldCase:
    """One of the few ways that a field can be."""

    test: str
    """An expression that is true in this case alone."""
    wording: str = ""
    """The text that the field then has or starts with."""


@dataclass(slots=True)
class Facts:
    texts: dict[str, str] = field(default_factory=dict)
    """Expression → how it reads for this call."""
    cases: dict[str, FieldCase] = field(default_factory=dict)
    """Field → its case for this call."""
    ties: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Expression → the fields whose case gives it its meaning, such as the sign of an amount."""
    variables: dict[str, str] = field(default_factory=dict)
    """Names that the expressions use, each with the expression that it stands for."""
    kinds: set[str] = field(default_factory=set)
    """The words of each id such as `club_card_12`."""

    def _scalar(self, expression: str, value: Json, ties: tuple[str, ...] = ()) -> None:
        if isinstance(value, str) and len(value) <= _LONGEST_TEXT and (len(value) > 1 or value.isupper()):
            self.add(expression, value, ties)
            for symbol in _CURRENCIES if _AMOUNT.fullmatch(value) else ():
                self.add(f'money({expression}, "{symbol}")', money(value, symbol), ties)
            spoken = ("say_date({})", "say_day({})", "say_time({})") if dates.MOMENT.fullmatch(value) else ()
            for form in ("person({})",) if "@" in value else spoken:
                if text := _shown(form, value):
                    self.add(form.format(expression), text, ties)
            if _KIND.match(value):
                self.kinds.add(kind_of(value))
                self.add(f"kind({expression})", kind_of(value), ties)
        elif isinstance(value, int | float) and not isinstance(value, bool) and 0 < abs(value) < 1e15:
            positive = expression if value > 0 else f"-{expression}"
            if value == int(value) > 0:
                self.add(expression, str(int(value)), ties)
            ties = (*ties, expression)
            for symbol in _CURRENCIES:
                self.add(f'money({positive}, "{symbol}")', money(abs(value), symbol), ties)
            if value == int(value):
                for symbol in _CURRENCIES:
                    self.add(f'"{symbol}" + string({positive})', f"{symbol}{int(abs(value))}", ties)
            else:
                self.add(f"money({positive})", money(abs(value)), ties)

    def add(self, expression: str, text: str, ties: tuple[str, ...]) -> None:
        self.texts[expression] = text
        self.ties[expression] = ties

    def _case(self, expression: str, value: Json) -> None:
        if isinstance(value, str):
            start = re.split(r"[\d@]", value[:_LONGEST_TEXT], maxsplit=1)[0]
            if start == value:
                self.cases[expression] = FieldCase(f"{expression} == {json.dumps(value)}", value)
            elif len(start) > 3:
                self.cases[expression] = FieldCase(f"{expression}.startsWith({json.dumps(start)})", start)
        elif isinstance(value, bool) or value is None:
            self.cases[expression] = FieldCase(f"{expression} == {json.dumps(value)}")
        elif isinstance(value, int | float):
            self.cases[expression] = FieldCase(f"{expression} {'>' if value > 0 else '<' if value < 0 else '=='} 0")
        elif isinstance(value, list):
            self.cases[expression] = FieldCase(
                f"size({expression}) {'>' if len(value) > 1 else '=='} {min(len(value), 1)}"
            )

    def describe(self, expression: str, value: Json, *, depth: int = 0, history: bool = False) -> None:
        """Add a value and what lies in it. With `history`, the last record of a list is taken to be the newest."""
        if len(self.texts) > 5 * _MOST_FIELDS:
            return
        if depth <= 1:
            self._case(expression, value)
        if isinstance(value, dict) and depth < 3:
            for key, inner in list(value.items())[:_MOST_FIELDS]:
                self.describe(access(expression, [key]), inner, depth=depth + 1, history=history)
        elif isinstance(value, list) and value and all(isinstance(one, str) for one in value):
            self.add(f"listing({expression})", listing(value[:20]), (expression,))
        elif (
            isinstance(value, list)
            and value
            and isinstance(value[-1], dict)
            and (history or (depth and len(value) == 1))
        ):
            self._record(f"last({expression})", value[-1], (expression,), len(value) == 1)
        else:
            self._scalar(expression, value)
        if not depth and not history and isinstance(value, list) and value and isinstance(value[0], dict):
            self.add(f"size({expression})", str(len(value)), (expression,) if len(value) == 1 else ())
            for key, inner in list(value[0].items())[:_MOST_FIELDS]:
                self._scalar(access(f"{expression}[0]", [key]), inner)

    def _record(self, expression: str, record: JsonObject, single: tuple[str, ...], only: bool) -> None:
        fields = {access(expression, [key]): value for key, value in record.items()}
        for name, value in fields.items():
            self._case(name, value)
        kinds = tuple(name for name, value in fields.items() if isinstance(value, str) and value.isalpha())
        for name, value in fields.items():
            if not isinstance(value, str):
                self._scalar(name, value, kinds)
            elif only:  # the name of the last of several would pass for the name of them all
                self._scalar(name, value, single)

    def select(self, records: list[JsonObject], where: str, chosen: list[Json], how: str) -> None:
        """Add the names and totals of the records whose ids the call was given."""
        for key in records[0]:
            picked = [record for record in records if record.get(key) in chosen]
            if len(picked) != len(chosen):
                continue
            selection = identifier([where.removeprefix(RESULT), "by", how.removeprefix(SENT)])
            self.variables[selection] = f"{where}.filter(x, {access('x', [key])} in {how})"
            self.cases[selection] = FieldCase(f"size({selection}) == size({how})")
            for other in picked[0]:
                values = [record.get(other) for record in picked]
                column = f"{selection}.map(x, {access('x', [other])})"
                if other != key and all(isinstance(value, str) for value in values):
                    self.add(f"listing({column})", listing(values), (selection,))
                    if listing(values) != listing(values).lower():
                        self.add(f"lower(listing({column}))", listing(values).lower(), (selection,))
                elif all(type(value) in (int, float) and abs(value) < 1e15 for value in values):  # type: ignore[arg-type]
                    self._scalar(f"sum({column})", total(values), (selection,))


def facts_of(exchange: Exchange, *, write: bool) -> Facts:
    facts = Facts()
    if exchange.failed:
        facts.describe(ERROR, exchange.result.text.strip())
        return facts
    arguments, result = exchange.call.arguments, exchange.value
    facts.describe(SENT, arguments)
    facts.describe(RESULT, result, history=write)
    if isinstance(result, str) and (worded := _WORDED.fullmatch(result)):
        facts.texts[rest := f"{RESULT}.substring({len(worded[1])})"] = worded[2]
        facts.ties[rest] = (RESULT,)
    for name, chosen in arguments.items():
        if isinstance(result, dict) and isinstance(chosen, list) and chosen:
            for key, records in result.items():
                if isinstance(records, list) and records and all(isinstance(one, dict) for one in records):
                    facts.select(records, access(RESULT, [key]), chosen, access(SENT, [name]))
    return facts


def facts_in(text: str, known: Mapping[str, Json], names: Collection[str] = ()) -> Facts:
    """What a text states of a job's variables, each as the text spells it. `names` are said with a capital."""
    facts, figures = Facts(), [float(one.replace(",", "")) for one in _NUMBER.findall(text)]
    today = known.get("inputs.today")
    for expression, value in known.items():
        plain = []
        for form in _forms(value, figures, names):
            shown = _shown(form, value)
            zero = r"(?:\.0(?!\d))?" if is_number(value) else ""
            if shown.strip() and shown.lower() in text.lower():
                stated = re.search(rf"(?i)(?<![\w@/]){re.escape(shown)}{zero}(?![\w@]|\.\w)", text)
                plain += [(form, stated[0])] if stated else []
        # Of two forms with the same text the first is taken, and a date in the user's words may lack its year.
        is_exact, moments = isinstance(value, str) and dates.MOMENT.fullmatch(value), _moments(text, value, today)
        found = plain + moments if is_exact else moments + plain
        for form, spelling in found if expression != "inputs.today" else ():
            facts.add(form.format(expression), spelling, ())
    return facts


def is_number(value: Json) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15


def _shown(form: str, value: Json, today: Json = None) -> str:
    return str(value_or_none(f" ${{{form.format('x')}}}", {"x": value, "inputs": {"today": today}}) or "")[1:]


def _forms(value: Json, figures: Collection[float], names: Collection[str]) -> tuple[str, ...]:
    """The ways in which a value may stand in a text that has these figures."""
    if is_number(value):
        near = any(abs(one - abs(value) * scale) <= 0.5 for one in figures for scale in (1, 100))
        return (*_FIGURES, *_ROUNDED[: 4 if abs(value) <= 2 else 2]) if near else ()
    if isinstance(value, str):
        return ("title({})",) if value.lower() in names else ("{}", "person({})")[: 1 + ("@" in value)]
    is_texts = isinstance(value, list) and bool(value) and all(isinstance(one, str) for one in value)
    return ("{}", "listing({})") if is_texts else ()


def _moments(text: str, value: Json, today: Json) -> list[tuple[str, str]]:
    """The forms that give a day, a time or a span of the text, however it is worded there."""
    if not isinstance(value, str) or len(value) > _LONGEST_TEXT:
        return []
    if _SPAN.fullmatch(value):
        spans = (one[0] for one in _SPAN.finditer(text) if dates.minutes_of(value) == dates.minutes_of(one[0]))
        return [("say_span({})" if one.endswith("s") else "{}", one) for one in spans]
    day, found = "date({}, inputs.today)" if today else "date({})", []
    for form in _days(value, day):
        moment = _shown(form, value, today)
        days = (one[0] for one in _DAY.finditer(text) if moment and _shown(day, one[1], today) == moment[:10])
        times = (one[0] for one in TIME.finditer(text) if moment[11:16] in dates.times_of(one[1]))
        found += [*((f"say_date({form})", one) for one in days), *((f"say_time({form})", one) for one in times)]
    return found


def _days(value: str, day: str) -> Iterator[str]:
    if dates.MOMENT.fullmatch(value):
        yield "{}"
    elif value.lower() in dates.WEEKDAYS:
        yield from (f"{day[:-1]}, '{side}')" for side in ("past", "future"))
    elif re.fullmatch(dates.DATE, value):
        yield day
