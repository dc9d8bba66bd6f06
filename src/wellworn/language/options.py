"""Which of a list of options a text names: by its place in the list, by an id, or by some of its label's words."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, TypeAlias

from wellworn.language import dates, english
from wellworn.language.words import stem, stems, text_of

Evidence: TypeAlias = Literal["place", "id", "name", "detail", "word"]
"""From the surest to the weakest. A `name` is the first part of a label in words, and a `detail` any other part."""

_EVIDENCE: tuple[Evidence, ...] = ("place", "id", "name", "detail", "word")
_TOKEN = re.compile(r"[^\W_]+(?:(?:\.(?=\d)|['\u2019](?=t\b))[^\W_]+)?|[.,;:!?()\n\u2014]")
_JOINED_ID = re.compile(r"\b[A-Za-z]{1,12}[-_]\d{3,}\b")
_MEASURE = re.compile(r"\d{1,4}0[a-z]{1,3}")
_PART_END = re.compile(r"[,;:()]\s*|\s[-\u2013\u2014]\s")
_ORDINALS = dates.ORDINALS[:10]
_COUNT = rf"(?:\d\d?|{'|'.join(dates.NUMBER_WORDS)})"
_PLACES = re.compile(
    rf"(?:\b(?:numbers?|options?|choices?|nos?\.|nr\.?) ?#?|(?<!\w)#)"
    rf"(?P<counts>{_COUNT}(?:(?:,? and |, ?| ?& ?)\d\d?)*)(?![\w.]\w|\w)"
    rf"|\b(?P<ordinal>{'|'.join(_ORDINALS)}|last|former|latter|\d\d?(?:st|nd|rd|th))\b"
    r"(?! (?:of all|four|time|week|month))"
)
_OWNER = r"(?:his|her|their|(?:(?-i:[A-Z])\w* )?[^\W\d_]+['\u2019]s?)"
_OWNED = re.compile(rf"(?i)\b{_OWNER} ")
_DIRECTED = re.compile(rf"(?i)\b(?P<way>from|out of|into|onto|to) (?:(?:the|a|an|my|our|{_OWNER}) )?\Z")
_CLAUSE_START = re.compile(r"[.,;!?] ")
_BARE_COUNTS = re.compile(rf"{_COUNT}(?: {_COUNT})*")
_CARRIERS = english.FUNCTION_WORDS | english.ASSENT | english.THANKS | {"just", "only", "take", "ok", "okay", "yes"}
_DENIALS = english.NEGATIONS | {"except", "besides", "instead", "keep", "keeping", "forget", "skip", "leave", "than"}
_EVERY = frozenset({"all", "both", "everything", "entire", "whole"})
_EVERY_STEMS = stems(_EVERY)
_IDLE = english.FUNCTION_WORDS | english.NEGATIONS | {"one", "yes"}
_DENIAL_REACH = 6
"""Words."""


@dataclass(slots=True)
class Token:
    """Shared between callers, and never changed. It is not frozen, since that would treble the cost of making one."""

    word: str
    """Its stem."""
    start: int
    end: int
    denied: bool


@dataclass(frozen=True, slots=True)
class Naming:
    """What a text says of one option."""

    option: int
    start: int
    end: int
    evidence: Evidence
    words: frozenset[str] = frozenset()
    denied: bool = False
    """Whether it is named as what is not wanted."""


@dataclass(frozen=True, slots=True)
class _Label:
    parts: tuple[tuple[str, ...], ...]
    words: frozenset[str]
    ids: frozenset[str]
    """Its ids, also as people shorten them: to their digits, or to the last four."""
    negative: bool


@lru_cache(maxsize=1024)
def tokens(text: str, root: Callable[[str], str] = stem) -> tuple[Token, ...]:
    found, reach, opening, excepting = list[Token](), 0, True, False
    for match in _TOKEN.finditer(text):
        word = match[0].lower()
        if word == "because" and found and text[found[-1].start : match.start()].lower() == "not ":
            continue
        if not word[0].isalnum() or word in ("but", "so", "because"):
            reach, opening = 0, True
            continue
        if excepting and word in ("from", "in") and reach < _DENIAL_REACH - 1:  # "all except the lid from box 7"
            reach = 0
        found.append(Token(root(word), match.start(), match.end(), reach > 0))
        denies = word in _DENIALS or word.endswith(("n't", "n\u2019t")) or word == "dont"
        if word == "instead":  # "the red one instead" denies nothing
            denies = text[match.end() : match.end() + 3].lower() == " of"
        reach = _DENIAL_REACH if denies and not (opening and word == "no") else reach - 1
        opening, excepting = False, word in ("except", "besides") if denies else excepting
    return tuple(found)


@lru_cache(maxsize=8192)
def _root(word: str) -> str:
    """Less is cut off than for a stem, since a verb such as "park" does not name the option "parking"."""
    word = re.sub(r"(?:(?<=l)|(?<=[eo]a))ves$", "f", word)
    return (
        word
        if len(word) < 4 or word in _IDLE
        else stem(word)
        if not word.removesuffix("s").endswith("ing")
        else word.removesuffix("s")
    )


def is_denied(text: str, start: int) -> bool:
    """Whether what starts here stands after a "not", an "instead of" or the like."""
    return next((token.denied for token in tokens(text) if token.end > start), False)


def direction_of(text: str, start: int) -> str:
    """Whether what starts here is said to be "from" or "to". The "to" of "change it to" or "want to" is neither."""
    found = _DIRECTED.search(text[max(0, start - 80) : start])
    if found is None:
        return ""
    way = found["way"].lower()
    before = text_of(_CLAUSE_START.split(text[: start - len(found[0])])[-1]).words
    changes = not english.CHANGES.isdisjoint(before) and not _OWNED.search(found[0])
    return "" if changes else english.DIRECTIONS.get(way, "from")


def is_id(word: str) -> bool:
    digits = sum(map(str.isdigit, word)) >= 4 - 2 * (word[0].isalpha() and len(word) > 2)
    return digits and "." not in word and not _MEASURE.fullmatch(word)


@lru_cache(maxsize=4096)
def _label(text: str) -> _Label:
    parts = tuple(found for part in _PART_END.split(text) if (found := tuple(one.word for one in tokens(part, _root))))
    words = frozenset(word for part in parts for word in part)
    ids = {word for word in words if is_id(word)}
    ids |= {short for word in ids for digits in re.findall(r"\d{5,}$", word) for short in (digits, digits[-4:])}
    negative = len(parts) == 1 and len(words) > 1 and not english.NEGATIONS.isdisjoint(words)
    return _Label(parts, words, frozenset(ids), negative)


@lru_cache(maxsize=4096)
def namings(labels: tuple[str, ...], text: str, *, asked: bool) -> tuple[Naming, ...]:
    """The options that a text names, without those that it only names by words which fit another one better.

    Where it answers the question that listed them, a place in the list or any one word will do.
    """
    options, said = [_label(label) for label in labels], tokens(text, _root)
    said = tuple(_respelled(said, options))
    if asked:
        if placed := _by_place(text, options):
            # "The lid and number 3" names two. "Number 3, the blue one" names one, however many are blue.
            taken = {one.option for one in placed}
            names = {options[at].parts[:1] for at in taken}
            further = (
                one
                for one in namings(labels, text, asked=False)
                if one.option not in taken
                and (one.evidence == "id" or (one.evidence == "name" and options[one.option].parts[:1] not in names))
                and not any(it.start < one.end and one.start < it.end for it in placed)
            )
            return (*placed, *further)
        said = _as_answer(said, options)
    shared = frozenset.intersection(*(one.words | one.ids for one in options)) if len(options) > 1 else frozenset()
    present = {token.word for token in said}
    found = [
        naming
        for number, label in enumerate(options)
        if not present.isdisjoint((label.words | label.ids) - shared)
        for naming in _named(number, label, said, shared, asked=asked)
    ]
    return tuple(one for one in found if not any(one.words < it.words for it in found if it.denied == one.denied))


def _respelled(said: Sequence[Token], options: Sequence[_Label]) -> Iterator[Token]:
    """With "tablecloth" for a "table cloth", and "cloth" for a "tablecloth"."""
    names = [one.parts[0] for one in options if one.parts] + [
        part for one in options if one.ids for part in one.parts[1:]
    ]
    own = frozenset[str]().union(*(one.words for one in options))
    joined = {"".join(name): name for name in names if len(name) == 2}
    ends = {name[-1][at:]: name[-1:] for name in names if name[-1].isalpha() for at in range(4, len(name[-1]) - 4)}
    for token in said:
        words = token.word not in own and (joined.get(token.word) or ends.get(token.word))
        yield from (replace(token, word=word) for word in words) if words else (token,)


def names_all(text: str) -> bool:
    """Whether a text asks for every option."""
    said = tokens(text)
    return any(
        token.word in _EVERY_STEMS
        and not token.denied
        and not (at and said[at - 1].word in ("s", "is", "be", "of", "are"))
        for at, token in enumerate(said)
    )


@lru_cache(maxsize=8192)
def names_another(labels: tuple[str, ...], text: str) -> bool:
    """Whether a text has an id of the form that the options have, which is none of theirs."""
    own = {word for label in labels for word in _label(label).words if is_id(word)}
    forms = {_form(word) for word in own if not word.isdigit()}
    if any(token.word not in own and _form(token.word) in forms and not token.denied for token in tokens(text)):
        return True
    own = {found.lower() for label in labels for found in _JOINED_ID.findall(label)}
    forms = set(map(_form, own))
    others = (found for found in _JOINED_ID.finditer(text) if found[0].lower() not in own)
    return any(_form(found[0].lower()) in forms and not is_denied(text, found.start()) for found in others)


@lru_cache(maxsize=8192)
def _form(word: str) -> str:
    return re.sub(r"\d", "0", word)


def _by_place(text: str, options: Sequence[_Label]) -> tuple[Naming, ...]:
    found: list[tuple[int, int, int]] = []
    lowered = text.lower()
    own = frozenset[str]().union(*(one.words for one in options))
    for match in _PLACES.finditer(lowered):
        if match["counts"]:
            found += [
                (int(dates.number_of(one)), *match.span()) for one in re.findall(rf"\b{_COUNT}\b", match["counts"])
            ]
        elif _root(word := match["ordinal"]) not in own:
            named = {"last": len(options), "former": 1, "latter": len(options)}
            place = int(word[:-2]) if word[0].isdigit() else named.get(word) or _ORDINALS.index(word) + 1
            found.append((place, *match.span()))
    bare = [word for word in re.findall(r"[^\W_]+(?:\.\d+)?", lowered) if word not in _CARRIERS]
    # A bare number is a place unless an option goes by it, as "Room 2" does. "One" alone is more often "that one".
    names = {word for one in options for part in one.parts[:1] if len(part) <= 2 for word in part}
    if not found and _BARE_COUNTS.fullmatch(" ".join(bare)) and names.isdisjoint(bare) and bare != ["one"]:
        found = [(int(dates.number_of(word)), 0, len(text)) for word in bare]
    if not all(1 <= place <= len(options) for place, _, _ in found):
        return ()
    return tuple(Naming(place - 1, start, end, "place", denied=is_denied(text, start)) for place, start, end in found)


def _as_answer(said: Sequence[Token], options: Sequence[_Label]) -> tuple[Token, ...]:
    """With slips of the finger mended. A "no" that a label has denies nothing."""
    own = frozenset[str]().union(*(one.words for one in options))
    literal = any(len(one.parts) > 1 and not english.NEGATIONS.isdisjoint(one.words) for one in options)
    literal = literal and not any(token.word in _DENIALS - own or "'" in token.word for token in said)
    spelled = sorted(word for word in own if word.isalpha() and len(word) > 3)
    mended = []
    for token in said[:200]:
        unknown = token.word not in own and token.word.isalpha() and len(token.word) > 3 and token.word not in _IDLE
        close = get_close_matches(token.word, spelled, 1, 0.82) if unknown else ()
        mended.append(replace(token, word=close[0] if close else token.word, denied=token.denied and not literal))
    return tuple(mended)


def _named(
    number: int, label: _Label, said: Sequence[Token], shared: frozenset[str], *, asked: bool
) -> Iterator[Naming]:
    hits = sorted(_hits(label, said, shared, asked=asked), key=lambda hit: _EVIDENCE.index(hit[0]))
    for denied in (False, True):
        own = [(evidence, found) for evidence, found in hits if (found[0].denied and not label.negative) == denied]
        words = frozenset(token.word for _, found in own for token in found) - shared
        if words - _IDLE or (words and asked and len(label.parts) > 1):
            # Each time that a plain value is named may be for another slot.
            again = [hit for hit in own if hit[0] == "name"] if len(label.parts) == 1 and own[0][0] == "name" else []
            for evidence, found in again or own[:1]:
                yield Naming(number, found[0].start, found[-1].end, evidence, words, denied)


def _is_its_head(label: _Label, part: tuple[str, ...], token: Token) -> bool:
    return part[-1] == token.word and len(token.word) > 2 and (token.denied or not label.negative)


def _shortens(part: tuple[str, ...], said: Sequence[Token], at: int) -> bool:
    """Whether a name's first word stands for it, as "the vacuum" does. "For my office" is a place, and no chair."""
    if part[0] != said[at].word or len(part[0]) < 5 or not all(map(str.isalpha, part)):
        return False
    way, article = ("", "", *(one.word for one in said[max(0, at - 2) : at]))[-2:]
    ends = all(one.word in _IDLE or one.start > said[at].end + 1 for one in said[at + 1 : at + 2])
    return ends and article in ("the", "my") and way not in english.PREPOSITIONS


def _hits(
    label: _Label, said: Sequence[Token], shared: frozenset[str], *, asked: bool
) -> Iterator[tuple[Evidence, Sequence[Token]]]:
    parts = (
        tuple(word for word in part if not is_id(word)) if part[0].isalpha() and is_id(part[-1]) else part
        for part in label.parts
    )
    worded = [part for part in parts if not shared.issuperset(part) and not all(map(is_id, part))]
    for at, token in enumerate(said):
        if token.word in label.ids:
            if token.word not in shared:
                yield "id", (token,)
        elif token.word in label.words:
            for part in worded:
                run = said[at : at + len(part)]
                if part[0] == token.word and part == tuple(one.word for one in run):
                    yield "name" if part is worded[0] else "detail", run
                elif _is_its_head(label, part, token) or (label.ids and _shortens(part, said, at)):
                    yield "word", (token,)
            if asked and token.word not in shared:
                yield "word", (token,)
