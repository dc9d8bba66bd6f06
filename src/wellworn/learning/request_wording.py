"""A request as fixed words and slots, and what its fixed words say of the job."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from wellworn.deciding.requests import SLOT
from wellworn.language import dates, english
from wellworn.language.kinds import INPUT_KINDS, NOT_IN_A_NAME, QUOTES
from wellworn.language.words import Text, name_words, stem, stems
from wellworn.learning.origins import first_name
from wellworn.learning.segments import Segment
from wellworn.messages.results import index

_CUES = {
    "each": r"all|every|each|any",
    "earliest": r"first|earliest|oldest|soonest",
    "next": r"next",
    "latest": r"last|latest|newest|most recent",
    "least": r"cheapest|lowest|smallest|shortest|least(?! recent)|fewest",
    "most": r"dearest|highest|largest|biggest|longest|most(?! recent)",
}
_CUE = re.compile(rf"\b(?:{'|'.join(f'(?P<{name}>{cue})' for name, cue in _CUES.items())})\b(?! \{{span\}})")
CUE_WORDS = stems(frozenset(re.findall(r"[a-z]+", " ".join(_CUES.values()))))
_SYNONYMS = {"earliest": "first|earliest", "latest": "last|latest|most recent"}
_LONGEST_VERB = 4
_CONDITIONS = english.CONDITIONS | {"otherwise", "else", "except", "depending", "case"}
_COMPARISONS = frozenset({"best", "better", "than", "top", "whichever", "whoever", "worse", "worst"})
_VERBS = stems(english.DEEDS)


def _apart(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(rf"(?<![\w@]|\w[.:-])(?:{pattern})(?![\w@]|[.:-]\w)")


_QUOTED = regex.compile(rf"(?<=(?<!\w)[{QUOTES}]){INPUT_KINDS['quoted']}(?=[{QUOTES}](?!\w))")
_BY_LOOK = {kind: _apart(INPUT_KINDS[kind]) for kind in ("address", "date", "weekday", "period", "span")} | {
    "time": _apart(rf"{dates.CLOCK}|(?<=\b(?:at|before|after|until) )\d\d?"),
    "number": _apart(r"\d{1,3}(?:\.\d+)?"),
    "code": _apart(r"[\w-]*\d[\w-]*"),
}


@dataclass(frozen=True, slots=True)
class WordingSlot:
    kind: str
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Wording:
    text: str
    """In lower case, with the kind of each slot in braces."""

    @cached_property
    def fixed(self) -> Text:
        return Text(SLOT.sub(" ", self.text))

    @property
    def is_conditional(self) -> bool:
        return not _CONDITIONS.isdisjoint(self.fixed.words)

    @property
    def names_a_deed(self) -> bool:
        return not _VERBS.isdisjoint(self.fixed.stems)

    @property
    def cue(self) -> str:
        """Which of several records it asks for, or `only` if it does not say, or says two things."""
        found = {str(match.lastgroup) for match in _CUE.finditer(self.text)}
        return found.pop() if len(found) == 1 else "only"

    @property
    def compares(self) -> bool:
        return any(match.lastgroup != "each" for match in _CUE.finditer(self.text)) or not _COMPARISONS.isdisjoint(
            self.fixed.words
        )

    def qualifiers(self, tools: Collection[str]) -> frozenset[str]:
        """The words after the cue in its sentence, which may narrow what is meant: all *unread* letters."""
        sentences = (re.split(r"[.!?] ", self.text[cue.end() :])[0] for cue in _CUE.finditer(self.text))
        own = {stem(word) for tool in tools for word in name_words(tool)}
        return Text(SLOT.sub(" ", " ".join(sentences))).content - own - _VERBS

    def pattern(self, names: Sequence[str]) -> str:
        """With the name of an input in each slot."""
        remaining = iter(names)
        return SLOT.sub(lambda _: f"{{{next(remaining)}}}", self.text)


def interchanged(wordings: Iterable[Wording]) -> set[frozenset[str]]:
    """The first few words of one job's wordings, where all the rest is the same: *call off* and *scrap*."""
    starts: dict[str, set[str]] = defaultdict(set)
    for words in (wording.text.split() for wording in wordings):
        for size in range(1, min(_LONGEST_VERB + 1, len(words))):
            start = " ".join(words[:size])
            if start.replace(" ", "").isalpha() and not _CUE.search(start):
                starts[" ".join(words[size:])].add(start)
    return {frozenset(found) for found in starts.values() if len({one.split()[-1] for one in found}) > 1}


def loosened(pattern: str, cue: str, verbs: Iterable[frozenset[str]]) -> str:
    """With alternatives for its verb, and for the word that says which records are meant."""
    if cue in _SYNONYMS:
        pattern = re.sub(rf"(?<!\S)(?:{_SYNONYMS[cue]})(?= )", f"({_SYNONYMS[cue]})", pattern, count=1)
    known = [(verb, others) for others in verbs for verb in others if pattern.startswith(f"{verb} ")]
    own = max((verb for verb, _ in known), key=len, default="")
    alike = sorted({one for verb, others in known if verb == own for one in others})
    return f"({'|'.join(alike)}){pattern.removeprefix(own)}" if own else pattern


def wording_of(request: str, slots: Sequence[WordingSlot]) -> Wording:
    text, end = "", 0
    for slot in slots:
        text, end = f"{text}{request[end : slot.start].lower()}{{{slot.kind}}}", slot.end
    return Wording(re.sub(f"[{QUOTES}]", "'", " ".join((text + request[end:].lower()).split())))


def slots_in(request: str, segment: Segment, phrases: Collection[str]) -> list[WordingSlot]:
    """The stretches of the request that look like values, that the calls use, or that are among `phrases`."""
    found = [WordingSlot("quoted", match.start(), match[0]) for match in _QUOTED.finditer(request)]
    others = [
        WordingSlot(kind, one.start(), one[0]) for kind, look in _BY_LOOK.items() for one in look.finditer(request)
    ]
    others += [replace(slot, kind="phrase") for text in sorted(phrases) for slot in _located(text, request)]
    others += [slot for text in sorted(set(_used(segment))) for slot in _located(text, request)]
    for slot in sorted(others, key=lambda one: -len(one.text)):
        if not any(slot.start < other.end and other.start < slot.end for other in found):
            found.append(slot)
    return sorted(found, key=lambda slot: slot.start)


def _used(segment: Segment) -> Iterator[str]:
    for exchange in segment.calls:
        for value in index(exchange.call.arguments):
            yield re.sub(r"^\W+", "", value)
            yield first_name(value)
            yield from (word for word, number in dates.NUMBER_WORDS.items() if str(number) == value)
        yield from (first_name(value) for value in exchange.result.places if "@" in value)


def _located(text: str, request: str) -> Iterator[WordingSlot]:
    counts = text in dates.NUMBER_WORDS
    if len(text) < 2 or text.lower() not in request.lower() or (text.lower() in NOT_IN_A_NAME and not counts):
        return
    kind = "phrase" if " " in text else "word" if regex.fullmatch(INPUT_KINDS["word"], text) else "code"
    for match in re.finditer(rf"(?i)(?<![\w@-]){re.escape(text)}(?![\w@-])", request):
        yield WordingSlot("number" if counts else kind, match.start(), match[0])
