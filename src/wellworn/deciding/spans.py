"""Stretches of the user's words that could be the value of an input."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from wellworn.deciding.situation import Situation
from wellworn.language import english
from wellworn.language.kinds import expanded, may_be
from wellworn.language.names import cuts_a_name, is_ordinary
from wellworn.language.words import Stemmer, snowball_stem, words
from wellworn.messages.model import Json
from wellworn.routines.guards import Features
from wellworn.routines.model import Input

MATCH_SECONDS = 0.05
"""A pattern that takes longer on one text raises TimeoutError, and the turn is forwarded.

Matching keeps the interpreter's lock (`concurrent=False`), or the work of other threads would count against it.
"""
RECENT_REQUESTS = 6
MOST_SPANS = 100

_DISOWNED = "denied, or said of another person"
_FAILED = "failed before"
_IN_DOUBT = regex.compile(r"(?i)\b(?:or|maybe|perhaps|possibly|otherwise|might|(?:could|may) (?:also )?be)\b|[/?]")
_NEAR = 40
"""Characters between two values of which one may be offered in the other's place."""
_CLAUSE_END = regex.compile(r"[.,;!?]\s|[\n\u2014]|\s(?:but|so|and)\s")
_SENTENCE_END = regex.compile(r"[.!?]\s")
_TOKEN = regex.compile(r"[\w@'\u2019]+|[^\w\s]")


@dataclass(frozen=True, slots=True)
class Span:
    value: Json
    at: int
    """The position of its message."""
    start: int
    features: Features


def choices_pattern(choices: Mapping[str, Json]) -> str:
    longest_first = sorted(choices, key=lambda phrase: (-len(phrase), phrase))
    return "(?i:" + "|".join(regex.escape(phrase, literal_spaces=True) for phrase in longest_first) + ")"


@lru_cache(maxsize=1024)
def _whole_words(pattern: str) -> "regex.Pattern[str]":
    # Neither end may lie inside a word, an address or a decimal number.
    return regex.compile(rf"(?<![\w@]|\w[.-])(?:{expanded(pattern)})(?![\w@]|[.-]\w)")


def value_of(wanted: Input, text: str) -> Json:
    """What a matched text stands for, or None if it cannot have the input's type."""
    if wanted.choices:
        folded = text.casefold()
        return next((value for phrase, value in wanted.choices.items() if phrase.casefold() == folded), None)
    if wanted.type not in ("integer", "number"):
        return text if may_be(wanted.pattern, text) else None
    if regex.fullmatch(r"-?\d{1,15}", text):
        return int(text)
    return float(text) if wanted.type == "number" and regex.fullmatch(r"-?\d{0,15}\.\d+", text) else None


def matches(wanted: Input, text: str) -> Iterator[tuple[Json, int, int]]:
    """Each value that the input allows in a text, with where it starts and ends."""
    for found, start, end in _matches(choices_pattern(wanted.choices) if wanted.choices else wanted.pattern, text):
        if (value := value_of(wanted, found)) is not None:
            yield value, start, end


@lru_cache(maxsize=8192)
def _matches(pattern: str, text: str) -> tuple[tuple[str, int, int], ...]:
    found = [
        match for match in _whole_words(pattern).finditer(text, timeout=MATCH_SECONDS, concurrent=False) if match[0]
    ]
    if len(found) > MOST_SPANS:
        return ()
    return tuple((match[0], match.start(), match.end()) for match in found)


@lru_cache(maxsize=4096)
def _shape(token: str) -> str:
    if any(character.isdigit() for character in token):
        return "figure"
    if words(token) and english.FUNCTION_WORDS.issuperset(words(token)):
        return "function word"
    return "capital" if token[:1].isupper() else "word" if token[:1].isalpha() else "mark" if token else "nothing"


@lru_cache(maxsize=4096)
def setting(text: str, start: int, end: int, stemmer: Stemmer) -> Features:
    """The words around a span."""
    own = text[start:end]
    before = ["", "", "", *_TOKEN.findall(text[max(0, start - 60) : start])]
    after = [*_TOKEN.findall(text[end : end + 30]), "", ""]
    features = {
        f"is {_shape(own)}": 1.0,
        f"after {_shape(before[-1])}": 1.0,
        f"before {_shape(after[0])}": 1.0,
        f"between {_shape(before[-1])} and {_shape(after[0])}": 1.0,
        f"is: {stemmer(own.lower())}": 1.0,
        f"previous: {before[-1].lower()}": 1.0,
        f"second previous: {before[-2].lower()}": 1.0,
        f"third previous: {before[-3].lower()}": 0.5,
        f"next: {after[0].lower()}": 0.7,
    }
    clause = words(_CLAUSE_END.split(text[max(0, start - 60) : start])[-1])
    features.update((f"clause: {stemmer(word)}", 0.5) for word in clause)
    if not english.NEGATIONS.isdisjoint(clause):
        features[_DISOWNED] = 1.0
    if not english.OTHER_PEOPLE.isdisjoint(words(_SENTENCE_END.split(text[max(0, start - 200) : start])[-1])):
        features[_DISOWNED] = 1.0
    return features


def user_spans(wanted: Input, situation: Situation, stemmer: Stemmer = snowball_stem) -> list[Span]:
    """The candidates for an input in the user's recent messages, in order, but for those denied or said of another."""
    failed = {str(value) for one in situation.exchanges if one.failed for value in one.call.arguments.values()}
    recent = situation.requests[-RECENT_REQUESTS:]
    spans = []
    for number, request in enumerate(recent, 1):
        age = {f"age {min(len(recent) - number, 2)}": 1.0}
        for value, start, end in matches(wanted, request.text.raw):
            around = setting(request.text.raw, start, end, stemmer)
            tried = {_FAILED: 1.0} if str(value) in failed else {}
            if _DISOWNED not in around:
                spans.append(Span(value, request.at, start, {**around, **age, **tried}))
    return spans


def has_another_reading(
    wanted: Input, chosen: Sequence[Span], candidates: Sequence[Span], taken: Sequence[Span], situation: Situation
) -> bool:
    """Whether what an input has `chosen` is only part of a name, or one of several values that the user may mean.

    `taken` is what all inputs have chosen. A guard knows where values usually stand, and not which of two is right.
    """
    texts = {request.at: request.text.raw for request in situation.requests}
    elsewhere = {(one.at, one.start): str(one.value) for one in taken if one not in chosen}
    names = [one for one in elsewhere.values() if one[:1].isalpha() and not regex.search(r"[\d@]", one)]
    rivals = [one for one in candidates if (one.at, one.start) not in elsewhere and _FAILED not in one.features]
    rivals = [one for one in rivals if wanted.choices or not _is_a_plain_word(str(one.value))]
    for span in chosen:
        text, own = texts[span.at], str(span.value)
        if not wanted.choices and cuts_a_name(text, span.start, span.start + len(own), names):
            return True
        for rival in (one for one in rivals if str(one.value).casefold() != own.casefold()):
            first, second = sorted((span, rival), key=lambda one: one.start)
            between = text[first.start + len(str(first.value)) : second.start] if rival.at == span.at else ""
            in_doubt = _IN_DOUBT.search(between) is not None
            # Both of two records may be fetched, but of two people neither.
            if "@" in own and (in_doubt or wanted.type != "list"):
                return True
            if in_doubt and wanted.type != "list" and len(between) <= _NEAR:
                return True
    return False


@lru_cache(maxsize=4096)
def _is_a_plain_word(text: str) -> bool:
    """A pattern for names also fits the first word of any sentence."""
    return not regex.search(r"[\d@]", text) and all(map(is_ordinary, words(text)))
