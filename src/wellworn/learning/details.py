"""Values that may be one person's own, which no number of that person's conversations makes a constant."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass

from wellworn.deciding.situation import Exchange, Situation
from wellworn.language.everyday import names_a_thing
from wellworn.language.names import is_ordinary, names_in
from wellworn.language.words import name_words, stem, text_of, words
from wellworn.learning.groups import is_a_person
from wellworn.messages.results import index, spelled
from wellworn.routines.model import CallTool, Routine
from wellworn.routines.templates import split

_TOKEN = re.compile(r"[^\W_][\w.+-]{0,63}@[\w.-]*\w|[^\W_]+(?:[_-][^\W_]+)*")
_ID = re.compile(r".*@.*|(?!10+$|\d{1,3}$)(?:\D*\d){3}.*")
_LITERAL = re.compile(r"""'[^']*'|"[^"]*"|\b\d+\b""")
_OF_A_PERSON = frozenset({"assignee", "contact", "owner", "payee", "person", "recipient", "to", "user", "who"})
_LONGEST_NAME = 60
_LONGEST_PROSE = 2_000


@dataclass(frozen=True, slots=True)
class Details:
    """As stems. A number that a call was given stands with its argument, as in `amount=950`."""

    identifying: frozenset[str] = frozenset()
    """Addresses, ids, and the names in calls and results."""
    others: frozenset[str] = frozenset()
    """Names in prose, and the rare words and the numbers that the agent wrote although nobody had said them."""

    @property
    def all(self) -> frozenset[str]:
        return self.identifying | self.others


def details_of(whole: Situation) -> Details:
    prose = [one.text.raw for one in (*whole.requests, *whole.replies)]
    values = [text for one in whole.exchanges for text in (*index(one.call.arguments), *one.result.places)]
    identifying = {one for text in (*prose, *values) for one in _tokens(text) if _ID.fullmatch(one)}
    identifying.update(word for text in values if len(text) <= _LONGEST_NAME for word in _names(text))
    others = {word for text in (*prose, *values) for word in _names(text[:_LONGEST_PROSE])}
    said = {word for one in whole.requests for word in one.text.stems}
    for exchange in whole.exchanges:
        for text, places in index(exchange.call.arguments).items():
            if any(not _OF_A_PERSON.isdisjoint(name_words(key)) for place in places for key in place.path[-2:]):
                identifying.update(_rare(text))
        others.update(_unsaid(exchange, said) if exchange.write else ())
    keys = {key for one in whole.exchanges for found in one.result.places.values() for at in found for key in at.path}
    tools = " ".join(f"{one.name} {one.description} {json.dumps(one.parameters)}" for one in whole.tools)
    own = {*_tokens(tools), *text_of(f"{tools} {' '.join(keys)}").stems}
    return Details(frozenset(identifying - own), frozenset(others - own))


def unproven(seen: Iterable[tuple[str, Details]], fewest: int) -> Details:
    """Of groups with their details, those that recur without belonging to as many people who are known to differ."""
    groups: dict[tuple[bool, str], set[str]] = defaultdict(set)
    for group, details in seen:
        for key in (*((True, one) for one in details.identifying), *((False, one) for one in details.others)):
            groups[key].add(group)
    found = [key for key, had in groups.items() if 1 < len(had) > sum(map(is_a_person, had)) < fewest]
    return Details(*(frozenset(one for kind, one in found if kind is wanted) for wanted in (True, False)))


def holds_any(routine: Routine, details: Collection[str]) -> bool:
    """Whether a routine would send, say or wait for one of these."""
    if not details:
        return False
    calls = [step for step in routine.every_step if isinstance(step, CallTool)]
    found = {number for step in calls for number in _numbers(step.arguments)}
    parts = (routine.steps, routine.when, [one.choices or one.default for one in routine.inputs.values()])
    return not (found | terms_in(texts_in(parts))).isdisjoint(details)


def terms_in(texts: Iterable[str]) -> set[str]:
    """Their words and ids, in the forms that details have."""
    return {term for text in texts for term in (*_tokens(text), *text_of(text).stems)}


def texts_in(part: object) -> Iterator[str]:
    """All that stands in a part of a routine as data, in its templates and in their expressions."""
    if isinstance(part, str):
        pieces = split(part) if "${" in part else (part,)
        yield from (*pieces[::2], *(literal for code in pieces[1::2] for literal in _LITERAL.findall(code)))
    elif isinstance(part, int) and not isinstance(part, bool):
        yield str(part)
    elif isinstance(part, dict | list | tuple):
        yield from (text for one in (part.items() if isinstance(part, dict) else part) for text in texts_in(one))
    elif is_dataclass(part):
        yield from texts_in([getattr(part, one.name) for one in fields(part) if one.compare])


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def _names(text: str) -> Iterator[str]:
    return (word for name in names_in(text) if not text[name.start].islower() for word in _rare(name.value))


def _rare(text: str) -> Iterator[str]:
    plain = (word for word in words(text) if word.isalpha() and len(word) > 1)
    return (stem(word) for word in plain if not is_ordinary(word) and not names_a_thing(word))


def _unsaid(write: Exchange, said: Collection[str]) -> Iterator[str]:
    for text, places in index(write.call.arguments).items():
        if isinstance(places[0].value, str):
            yield from (word for word in _rare(text) if word not in said)
            yield from (token for token in _tokens(text) if re.search(r"\d", token) and re.search(r"[a-z]", token))
    yield from (number for number in _numbers(write.call.arguments) if number.partition("=")[2] not in said)


def _numbers(arguments: object) -> Iterator[str]:
    for text, places in index(arguments).items():
        if re.fullmatch(r"\d+(?:\.\d+)?", text) and text not in ("0", "1"):
            yield from (f"{place.path[0]}={spelled(place.value)}" for place in places)
