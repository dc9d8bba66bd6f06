"""Where each argument of a request's calls came from, as a template over marks for slots and earlier results."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from wellworn.deciding.requests import without_courtesies
from wellworn.language import dates
from wellworn.learning.drafts import access, identifier
from wellworn.learning.origins import CASES, Nameable, first_name, templates_for
from wellworn.learning.request_wording import Wording, slots_in, wording_of
from wellworn.learning.segments import Segment
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.results import spelled
from wellworn.routines.model import Input
from wellworn.routines.templates import escape

MARK = re.compile("\ue000([sri])(\\d+)\ue001")
"""Stands in a template for a slot (`s`), a call's result (`r`), or the record taken from that result's list (`i`)."""
TODAY = Input(source="prompt", pattern="<today>")

Argument = tuple[str, str]
"""A tool, and the name of one of its arguments."""

_LONGEST_WORDING = 500
_MOST_CALLS = 30
_RECASED = re.compile(rf'"\$\{{(?:{"|".join(CASES)})\(({MARK.pattern})\)\}}"')
_AS_SAID = re.compile('"\\$\\{(\ue000s\\d+\ue001)\\}"')


def mark(role: str, number: int) -> str:
    return f"\ue000{role}{number}\ue001"


def table_for(argument: str) -> str:
    """The variable that turns a phrase into this argument's code."""
    return identifier([argument, "codes"])


@dataclass(frozen=True, order=True)
class CallForm:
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

    def named(self, names: Mapping[str, str]) -> "CallForm":
        """With each mark replaced."""
        return replace(
            self, text=MARK.sub(lambda found: json.dumps(names[found[0]], ensure_ascii=False)[1:-1], self.text)
        )

    def only(self, wanted: re.Pattern[str]) -> "CallForm":
        """With just the arguments whose templates hold this."""
        texts = {name: json.dumps(term, ensure_ascii=False) for name, term in self.arguments.items()}
        kept = {name: json.loads(text) for name, text in texts.items() if wanted.search(text)}
        return replace(self, text=json.dumps(kept, ensure_ascii=False))

    @property
    def caseless(self) -> "CallForm":
        return self if self.write else replace(self, text=_RECASED.sub(r'"${\1}"', self.text))

    def spellings(self) -> list["CallForm"]:
        """A read with the user's words as they were written, and in each letter case."""
        plain = self.caseless
        return [plain, *(replace(self, text=_AS_SAID.sub(rf'"${{{case}(\1)}}"', plain.text)) for case in CASES)]


class Request:
    """A segment's message as a wording, and an action for each call. `codes` has the phrases that settle arguments."""

    def __init__(self, segment: Segment, codes: Mapping[Argument, str]) -> None:
        self.segment, self.group, self.said = segment, segment.group, segment.request.raw
        self.today: JsonObject = {"today": str(day)} if (day := segment.situation.today) else {}
        """The input `today`, if the prompt gives it."""
        text = without_courtesies(self.said)
        self.teaches = _is_a_whole_job(segment, text)
        """Any other can only speak against a routine."""
        self.slots = slots_in(text, segment, codes.values())
        self.wording: Wording = wording_of(text, self.slots)
        self.lists: dict[int, tuple[str, ...]] = {}
        """For each call from whose result a record is taken, the path to the list."""
        self.actions: list[CallForm] = []
        self._codes = codes
        for exchange in segment.calls if self.teaches else ():
            tool, arguments = exchange.call.name, exchange.call.arguments
            try:
                terms = {name: self._term((tool, name), value) for name, value in arguments.items()}
                written = json.dumps(terms, sort_keys=True, ensure_ascii=False)
            except (LookupError, RecursionError):
                written = ""
            self.actions.append(CallForm(tool, exchange.write, written))

    @cached_property
    def twins(self) -> list[tuple[int, int]]:
        """Slots with the same text as an earlier one. The history cannot show which of the two an argument takes."""
        texts = [(slot.kind, slot.text.lower()) for slot in self.slots]
        return [(texts.index(text), at) for at, text in enumerate(texts) if texts.index(text) < at]

    def _term(self, argument: Argument, value: Json) -> Json:
        """Raises LookupError if nothing explains the value."""
        if isinstance(value, list):
            return [self._term(argument, item) for item in value]
        if isinstance(value, dict):
            return {key: self._term((argument[0], key), item) for key, item in value.items()}
        if value is None or isinstance(value, bool) or value == "":
            return value
        phrase, table = self._codes.get(argument), table_for(argument[1])
        said = [
            Nameable(mark("s", at), one.text, one.kind, table if one.text.lower() == phrase else "")
            for at, one in enumerate(self.slots)
        ]
        returned = list(self._returned(argument, value))
        known = [*said, *(one for one, _ in returned)]
        if found := next(templates_for(value, known, self.today.get("today", "")), None):
            self.lists |= next((lists for one, lists in returned if re.search(_whole(one.expression), found)), {})
            return found
        if dates.MOMENT.search(spelled(value)) or "\ue000" in spelled(value):
            raise LookupError(argument)
        return escape(value) if isinstance(value, str) else value

    def _returned(self, argument: Argument, value: Json) -> Iterator[tuple[Nameable, dict[int, tuple[str, ...]]]]:
        """What earlier results hold that may have given a value, each with the list that it lies in.

        A value is there by chance if a table settles it, if it is a small number, or if the call was a first try or
        knew nothing of the person named. Another time may have been moved by a span.
        """
        (tool, name), text = argument, spelled(value)
        named = [at for at, one in enumerate(self.slots) if one.kind == "word" and one.text.lower() == first_name(text)]
        is_telling = argument not in self._codes and (isinstance(value, str) or abs(value) > 9)
        for number, exchange in reversed(list(enumerate(self.segment.calls[: len(self.actions)]))):
            knew = not named or named[0] in self.actions[number].marks("s")
            places = exchange.result.places
            meant = places.get(text, []) if is_telling and knew and exchange.call.name != tool else []
            times = filter(dates.MOMENT.fullmatch, places) if dates.MOMENT.fullmatch(text) else ()
            found = [one for one in meant if one.value == value]
            found += [one for time in times if time != text for one in places[time]]
            for place in sorted(found, key=lambda one: (name not in one.path, len(one.path), one.path)):
                path, above = place.path, place.path[: (*place.path, "*").index("*")]
                if above == path:
                    yield Nameable(access(mark("r", number), path), place.value), {}
                elif path.count("*") == 1 and not place.label and self.lists.get(number, above) == above:
                    yield Nameable(access(mark("i", number), path[len(above) + 1 :]), place.value), {number: above}


def _whole(expression: str) -> str:
    return rf"{re.escape(expression)}[,}}]"


def _is_a_whole_job(segment: Segment, text: str) -> bool:
    return (
        segment.teaches
        and (bool(segment.writes) or len(segment.moment.episode.whole.requests) == 1)
        and len(segment.calls) <= _MOST_CALLS
        and len(text) <= _LONGEST_WORDING
        and not any(mark in text for mark in "{}|…\ue000\ue002")
        and not any(one.failed or one.call.malformed is not None for one in segment.calls)
    )
