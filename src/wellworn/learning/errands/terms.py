"""Where each argument of an errand's calls came from, as a template over marks for slots and earlier results."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from wellworn.language import dates
from wellworn.learning.drafts import access, identifier
from wellworn.learning.errands.errand import Errand
from wellworn.learning.errands.wording import TEXTS, Slot, Wording, first_name, slots_in, wording_of
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import Place, spelled
from wellworn.routines.expressions import ExpressionError
from wellworn.routines.templates import escape, render

MARK = re.compile("\ue000([sri])(\\d+)\ue001")
"""Stands in a template for a slot (`s`), a call's result (`r`), or the record taken from that result's list (`i`)."""
HOURS, ADDRESSES = "hours", "addresses"
"""Variables that a routine sets from the whole history."""

_CASES = ("title", "capitalize", "lower", "upper")
_RECASED = re.compile(rf'"\$\{{(?:{"|".join(_CASES)})\(({MARK.pattern})\)\}}"')
_AS_SAID = re.compile('"\\$\\{(\ue000s\\d+\ue001)\\}"')
_UNITS = ("minutes", "hours", "days", "weeks")


def mark(role: str, number: int) -> str:
    return f"\ue000{role}{number}\ue001"


def table_for(argument: str) -> str:
    """The variable that turns a phrase into this argument's code."""
    return identifier([argument, "codes"])


def value_of(template: Json, scope: JsonObject) -> Json:
    """None where the routine would fail."""
    try:
        return render(template, scope)
    except ExpressionError:
        return None


@dataclass(frozen=True, order=True)
class Action:
    """A call with the particulars taken out."""

    tool: str
    write: bool
    text: str
    """The templates of its arguments as JSON, or nothing if one has no known origin."""

    @property
    def arguments(self) -> JsonObject:
        return dict(json.loads(self.text))

    def marks(self, roles: str) -> list[int]:
        return list(dict.fromkeys(int(number) for role, number in MARK.findall(self.text) if role in roles))

    def named(self, names: Mapping[str, str]) -> "Action":
        """With each mark replaced."""
        return replace(
            self, text=MARK.sub(lambda found: json.dumps(names[found[0]], ensure_ascii=False)[1:-1], self.text)
        )

    def only(self, wanted: re.Pattern[str]) -> "Action":
        """With just the arguments whose templates hold this."""
        texts = {name: json.dumps(term, ensure_ascii=False) for name, term in self.arguments.items()}
        kept = {name: json.loads(text) for name, text in texts.items() if wanted.search(text)}
        return replace(self, text=json.dumps(kept, ensure_ascii=False))

    @property
    def caseless(self) -> "Action":
        return self if self.write else replace(self, text=_RECASED.sub(r'"${\1}"', self.text))

    def spellings(self) -> list["Action"]:
        """A read with the user's words as they were written, and in each letter case."""
        plain = self.caseless
        return [plain, *(replace(self, text=_AS_SAID.sub(rf'"${{{case}(\1)}}"', plain.text)) for case in _CASES)]


class Trace:
    """An errand's wording, and an action for each of its calls. `codes` maps arguments to phrases that settle them."""

    def __init__(self, errand: Errand, codes: Mapping[tuple[str, str], str]) -> None:
        self.errand = errand
        self.slots = slots_in(errand, codes.values())
        self.wording: Wording = wording_of(errand.request, self.slots)
        self.lists: dict[int, tuple[str, ...]] = {}
        """For each call from whose result a record is taken, the path to the list."""
        self.actions: list[Action] = []
        self._codes = codes
        for exchange in errand.exchanges if errand.teaches else ():
            self._tool = exchange.call.name
            try:
                terms = {name: self._term(name, value) for name, value in exchange.call.arguments.items()}
                text = json.dumps(terms, sort_keys=True, ensure_ascii=False)
            except (LookupError, RecursionError):
                text = ""
            self.actions.append(Action(self._tool, exchange in errand.writes, text))

    @cached_property
    def twins(self) -> list[tuple[int, int]]:
        """Slots with the same text as an earlier one. The history cannot show which of the two an argument takes."""
        texts = [(slot.kind, slot.text.lower()) for slot in self.slots]
        return [(texts.index(text), at) for at, text in enumerate(texts) if texts.index(text) < at]

    def _term(self, name: str, value: Json) -> Json:
        """Raises LookupError if nothing explains the value."""
        if isinstance(value, list):
            return [self._term(name, item) for item in value]
        if isinstance(value, dict):
            return {key: self._term(key, item) for key, item in value.items()}
        if value is None or isinstance(value, bool) or value == "":
            return value
        if found := next((one for one in self._from_request(value) if self._gives(one, value)), None):
            return found
        if found := next(self._from_elsewhere(name, value), None):
            return found
        if found := next((one for one in self._at_a_fixed_time(value) if self._gives(one, value)), None):
            return found
        if dates.MOMENT.search(spelled(value)) or "\ue000" in spelled(value):
            raise LookupError(name)
        return escape(value) if isinstance(value, str) else value

    def _slots(self, *kinds: str) -> list[tuple[str, Slot]]:
        return [(mark("s", at), slot) for at, slot in enumerate(self.slots) if slot.kind in kinds]

    def _gives(self, template: str, value: Json, **scope: Json) -> bool:
        scope |= {f"s{at}": slot.text for at, slot in enumerate(self.slots)}
        if (moment := dates.MOMENT.fullmatch(spelled(value))) and moment[3]:
            scope[HOURS] = [int(moment[3][:2])]
        elif re.match(r"\d\d:\d\d", spelled(value)):
            scope[HOURS] = [int(value[:2])]
        found = value_of(MARK.sub(r"\1\2", template), {"inputs": self.errand.today, **scope})
        return bool(found == value)

    def _from_request(self, value: Json) -> Iterator[str]:
        text, is_text = spelled(value), isinstance(value, str)
        for at, slot in self._slots(*TEXTS, "number", "date", "weekday", "time"):
            if slot.text.lower() == text.lower() and is_text and not dates.MOMENT.fullmatch(text):
                yield from (f"${{{at}}}", *(f"${{{case}({at})}}" for case in _CASES))
            elif slot.kind in ("code", "number") and re.sub(r"^[^\w$]+", "", text) == slot.text and is_text:
                yield f"{text.removesuffix(slot.text)}${{{at}}}"
        if re.fullmatch(r"[\d.]+", text):
            amounts = [f"number({at})" for at, _ in self._slots("number", "code")]
            amounts += [f"span_in({at}, '{unit}')" for at, _ in self._slots("span") for unit in _UNITS]
            yield from (f"${{string({one})}}" if is_text else f"${{{one}}}" for one in amounts)
        times = [f"${{clock({at}, {HOURS})}}" for at, _ in self._slots("time")]
        if re.fullmatch(r"\d\d:\d\d(:00)?", text):
            yield from (one + text[5:] for one in times)
        if moment := dates.MOMENT.fullmatch(text):
            _, separator, time, rest = moment.groups("")
            for day, hour in product(self._days(), times if time else [""]):
                yield f"${{{day}}}{separator}{hour}{rest}"

    def _at_a_fixed_time(self, value: Json) -> Iterator[str]:
        if (moment := dates.MOMENT.fullmatch(spelled(value))) and moment[3]:
            yield from (f"${{{day}}}{value[moment.end(1) :]}" for day in self._days())

    def _days(self) -> Iterator[str]:
        today = ", inputs.today" if self.errand.today else ""
        yield from (f"date({at}{today})" for at, _ in self._slots("date", "period"))
        if today:
            yield from (f"end_date({at}{today})" for at, _ in self._slots("period"))
            yield from (
                f"date({at}{today}, '{side}')" for at, _ in self._slots("weekday") for side in ("past", "future")
            )
            yield from (
                f"{way}(date(inputs.today), {at})" for at, _ in self._slots("span") for way in ("earlier", "later")
            )
            yield from ("date(inputs.today)", f"date('yesterday'{today})", f"date('tomorrow'{today})")
        for (day, _), (span, _) in product(self._slots("date"), self._slots("span")):
            yield f"later(date({day}{today}), {span})"

    def _from_elsewhere(self, name: str, value: Json) -> Iterator[str]:
        """A result comes before a table, unless it is there by chance: its call knew nothing of the person named."""
        text = spelled(value)
        people = [(at, slot) for at, slot in self._slots("word") if slot.text.lower() == first_name(text)]
        phrase = self._codes.get((self._tool, name))
        earlier = list(enumerate(self.errand.exchanges[: len(self.actions)]))[::-1]
        for number, exchange in earlier:
            places = [one for one in exchange.result.places.get(text, ()) if one.value == value]
            knew = not people or people[0][0] in self.actions[number].text
            is_retry = exchange.call.name == self._tool
            if knew and not phrase and not is_retry and (isinstance(value, str) or abs(value) > 9):
                yield from self._paths(number, name, places)
        for at, slot in people:
            ending = text[len(slot.text) :]
            yield f"${{lower({at})}}{ending}" if ending[0] == "@" else f"${{{ADDRESSES}[lower({at})]}}"
        for at, slot in self._slots("word", "phrase"):
            if slot.text.lower() == phrase:
                yield f"${{{table_for(name)}[lower({at})]}}"
        if dates.MOMENT.fullmatch(text):
            for (at, _), way, (number, exchange) in product(self._slots("span"), ("later", "earlier"), earlier):
                for known, places in exchange.result.places.items():
                    if len(known) == len(text) and self._gives(f"${{{way}(known, {at})}}", value, known=known):
                        yield from (f"${{{way}({one[2:-1]}, {at})}}" for one in self._paths(number, name, places))

    def _paths(self, number: int, name: str, places: list[Place]) -> Iterator[str]:
        paths = {one.path for one in places if one.path.count("*") <= 1 and not one.label}
        for path in sorted(paths, key=lambda one: (name not in one, len(one), one)):
            if "*" not in path:
                yield f"${{{access(mark('r', number), path)}}}"
            elif self.lists.setdefault(number, above := path[: path.index("*")]) == above:
                yield f"${{{access(mark('i', number), path[len(above) + 1 :])}}}"
