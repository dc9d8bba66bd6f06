"""Where the arguments of a past call could have come from."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from wellworn.deciding.situation import Exchange, Situation
from wellworn.deciding.spans import RECENT_REQUESTS
from wellworn.learning.episodes import Moment
from wellworn.messages.model import Json
from wellworn.messages.results import follow, spelled

_LONGEST_VALUE = 200
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True, order=True, slots=True)
class Origin:
    source: Literal["result", "arguments", "prompt", "user", "constant"]
    tool: str = ""
    path: tuple[str, ...] = ()
    constant: str = ""
    """The value as JSON."""

    @property
    def loop(self) -> tuple[str, ...]:
        """The part of the path that leads to each element of the innermost list, if it passes through one."""
        return self.path[: len(self.path) - self.path[::-1].index("*")] if "*" in self.path else ()


USER = Origin("user")
PROMPT = Origin("prompt")


@dataclass(frozen=True, eq=False)
class Use:
    """A call that the agent made, with every origin that explains each of its arguments."""

    moment: Moment
    exchange: Exchange
    origins: dict[str, frozenset[Origin]]

    @property
    def tool(self) -> str:
        return self.exchange.call.name

    @property
    def group(self) -> str:
        return self.moment.episode.group

    def value(self, argument: str) -> Json:
        return self.exchange.call.arguments[argument]


def uses_of(moment: Moment) -> list[Use]:
    return [
        Use(moment, one, {name: origins_of(value, moment.situation) for name, value in one.call.arguments.items()})
        for one in moment.exchanges
    ]


def origins_of(value: Json, situation: Situation) -> frozenset[Origin]:
    found = set()
    # A date that happens to be the same all through a history would be wrong on the day after it.
    if len(written := json.dumps(value, sort_keys=True)) <= _LONGEST_VALUE and not _DATE.search(written):
        found.add(Origin("constant", constant=written))
    if isinstance(value, list) and value and not isinstance(value[0], dict | list):
        for exchange, place in situation.places_of(spelled(value[0])):
            above = place.path[:-1]
            if "*" not in above and follow(exchange.value, ".".join(above)) == [value]:
                found.add(Origin("result", exchange.call.name, above))
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and value != "":
        found.update(_scalar_origins(value, situation))
    return frozenset(found)


def _scalar_origins(value: str | float, situation: Situation) -> set[Origin]:
    text = spelled(value)
    found = {
        Origin("result", exchange.call.name, place.path)
        for exchange, place in situation.places_of(text)
        if isinstance(place.value, str) == isinstance(value, str) and not any("." in key for key in place.path)
    }
    for tool, exchanges in situation.succeeded.items():
        given = exchanges[-1].call.arguments
        found.update(Origin("arguments", tool, (name,)) for name in given if given[name] == value and "." not in name)
    if len(text) <= _LONGEST_VALUE:
        if as_said(text, situation) is not None:
            found.add(USER)
        if any(character.isdigit() for character in text) and any(find(text, one) for one in situation.prompt):
            found.add(PROMPT)
    return found


def find(value: str, text: str) -> str | None:
    """`value` as a text spells it, as whole words in any case."""
    span = locate(value, text)
    return span and text[slice(*span)]


def locate(value: str, text: str) -> tuple[int, int] | None:
    folded, wanted = text.lower(), value.lower()
    start = folded.find(wanted) if wanted and len(folded) == len(text) else -1
    while start >= 0:
        end = start + len(wanted)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            return start, end
        start = folded.find(wanted, start + 1)
    return None


def as_said(value: str, situation: Situation) -> str | None:
    """How the user wrote a value, which may be in another case or without the prefix that the agent added."""
    recent = [request.text.raw for request in reversed(situation.requests[-RECENT_REQUESTS:])]
    figure = re.sub(r"^\D+(?=\d{3,}$)", "", value)
    for form in dict.fromkeys((value, re.sub(r"^\W+", "", value), figure)):
        for text in recent:
            if found := find(form, text):
                return found
    return None
