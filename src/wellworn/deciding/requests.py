"""Whole requests against the patterns of `when.requests`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import regex

from wellworn.deciding.spans import MATCH_SECONDS, choices_pattern, value_of
from wellworn.language import english
from wellworn.language.kinds import QUOTES, expanded, kind_named
from wellworn.language.words import words
from wellworn.messages.model import JsonObject
from wellworn.routines.model import Input, Routine

LONGEST_REQUEST = 1_000
"""Characters. A longer message fits no pattern."""
GAP = "…"
"""In a pattern, any words or none. Only a routine that does nothing but read may leave words unaccounted for."""

SLOT = regex.compile(r"\{(\w+)\}")
_EITHER = regex.compile(r"\(([\w' ]+(?:\|[\w' ]+)+)\)")
_ONE_WORD = r"[\w#@](?:[\w#@./+-]*\w)?"
_OPENINGS = (*english.OPENING_COURTESIES, "we need to")
_CLOSINGS = (*english.CLOSING_COURTESIES, "(?:can|could|will|would) you (?:please )?do (?:that|this)")
_OPENING = rf"(?i:(?:{'|'.join(_OPENINGS)})[\s,.!]+)*"
_CLOSING = rf"(?i:[\s,.!?]+(?:{'|'.join(_CLOSINGS)}))*[\s.!?]*"
_COURTEOUS = regex.compile(rf"(?s){_OPENING}(.*?){_CLOSING}")
_ANY_WORDS = r"(?:(?<!\w)|(?!\w))(?s:.*?)(?:(?<!\w)|(?!\w))"
_LETTERS = regex.compile(r"[^\W_]+")


def without_courtesies(request: str) -> str:
    """What a pattern must account for."""
    match = _COURTEOUS.fullmatch(_plain(request[:LONGEST_REQUEST]))
    return match[1] if match else request


def slots_of(routine: Routine, request: str) -> JsonObject | None:
    """The slots of a request that the routine's patterns account for in full, and in only one way."""
    assert routine.when is not None
    if len(request) > LONGEST_REQUEST:
        return None
    only_reads = routine.tools is not None and all(effect == "read" for effect in routine.tools.values())
    readings: list[JsonObject] = []
    for pattern in routine.when.requests:
        reading = reading_of(pattern, routine.inputs, request) if only_reads or GAP not in pattern else None
        if reading is not None and reading not in readings:
            readings.append(reading)
    return readings[0] if len(readings) == 1 else None


def reading_of(pattern: str, inputs: Mapping[str, Input], request: str) -> JsonObject | None:
    """The slots of a request that fits one pattern."""
    # Most patterns are never compiled, which would take longer than a decision may.
    if not _fixed_words(pattern) <= _words_of(request):
        return None
    names = SLOT.findall(pattern)
    slots = tuple(_slot_pattern(inputs[name]) for name in names)
    match = _compiled(pattern, slots).fullmatch(_plain(request), timeout=MATCH_SECONDS, concurrent=False)
    if match is None or (GAP in pattern and any(_is_disowned(match.string[: match.start(name)]) for name in names)):
        return None
    if GAP not in pattern and _splits_another_way(match, pattern, slots, [inputs[name] for name in names]):
        return None
    values = {name: value_of(inputs[name], match[name]) for name in names}
    return None if None in values.values() else values


def _splits_another_way(
    match: "regex.Match[str]", pattern: str, slots: tuple[str, ...], inputs: Sequence[Input]
) -> bool:
    """Whether slots that take any number of words get other ones when the request is matched from its end."""
    if sum(not one.choices and kind_named(one.pattern) in ("", "phrase") for one in inputs) < 2:
        return False
    other = _compiled(pattern, slots, regex.REVERSE).fullmatch(match.string, timeout=MATCH_SECONDS, concurrent=False)
    return other is not None and any(other.start(name) != match.start(name) for name in SLOT.findall(pattern)[1:])


def _plain(request: str) -> str:
    return request.strip().replace("\u2019", "'")


def _is_disowned(before: str) -> bool:
    """Whether the value that follows these words is denied, or may be another person's."""
    sentence = words(regex.split(r"[.!?]\s", before)[-1])
    return not english.OTHER_PEOPLE.isdisjoint(sentence) or not english.NEGATIONS.isdisjoint(sentence[-2:])


@lru_cache(maxsize=4096)
def _words_of(text: str) -> frozenset[str]:
    return frozenset(_LETTERS.findall(text.casefold()))


@lru_cache(maxsize=8192)
def _fixed_words(pattern: str) -> frozenset[str]:
    """The words that a fitting request must hold: all but alternatives, and those that touch a slot."""
    return _words_of(regex.sub(r"\w*(?:\{\w+\}\w*)+", " ", _EITHER.sub("{either}", pattern)))


def _slot_pattern(wanted: Input) -> str:
    return choices_pattern(wanted.choices) if wanted.choices else expanded(wanted.pattern) or _ONE_WORD


@lru_cache(maxsize=2048)
def _compiled(pattern: str, slots: tuple[str, ...], flags: int = 0) -> "regex.Pattern[str]":
    parts = SLOT.split(pattern.strip().rstrip(".!?"))
    body = [f"(?P<{part}>{slots[at // 2]})" if at % 2 else _literal(part) for at, part in enumerate(parts)]
    return regex.compile(_OPENING + "".join(body) + _CLOSING, flags)


def _literal(text: str) -> str:
    parts = _EITHER.split(text)
    return "".join(
        f"(?:{'|'.join(map(_fixed, one.split('|')))})" if at % 2 else _fixed(one) for at, one in enumerate(parts)
    )


def _fixed(text: str) -> str:
    stretches = (
        r"\s+".join(regex.escape(word) for word in regex.split(r"\s+", stretch))
        for stretch in regex.split(rf"\s*{GAP}\s*", text)
    )
    return "(?i:" + _ANY_WORDS.join(regex.sub(f"[{QUOTES}]", f"[{QUOTES}]", one) for one in stretches) + ")"
