"""Which source owns a statement, and whether it says otherwise. Both go by words, so both err toward leaving it be."""

import logging
import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from wellworn.errors import SourceError
from wellworn.language.english import NEGATIONS
from wellworn.language.words import split_sentences
from wellworn.memory import topics
from wellworn.memory.facts import Fact, Passage
from wellworn.memory.search.terms import terms, words
from wellworn.memory.source_kinds.source import Source, SourceQuestion

if TYPE_CHECKING:
    from wellworn.memory.sources import Sources

_log = logging.getLogger(__name__)
_LINK = re.compile(r" (?:is|are|was|were|has been|have been|has|have|costs?|takes?|lasts?|[=:]) |: ")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?")
_FILLERS = frozenset(terms("now currently still today just already user"))
_DENIALS = frozenset(terms(" ".join(NEGATIONS)))
_SAME_SENTENCE = 0.75
"""The share of their words, figures aside, from which two sentences speak of the same."""


class SourceLookups:
    """The sources, for the length of one write or recall. One that fails is not asked again."""

    def __init__(self, sources: "Sources", user: str | None) -> None:
        self._sources = sources
        self._user = user
        self._failed: set[str] = set()

    @cached_property
    def _all(self) -> list[Source]:
        return self._sources.list()

    def owner(self, text: str, key: str | None, *, standing: bool) -> tuple[str, tuple[Passage, ...]] | None:
        """The source's name, and what it says. A `standing` wish or rule may mention what a source owns."""
        for source in self._all:
            if _claims(source, text, key, standing):
                return source.name, tuple(self._ask(source, text, key, self._user)[:3])
        for source in self._all:
            if source.kind == "folder" and (stated := self._stating(source, text)):
                return source.name, (stated[0][0],)
        return None

    def contradiction(self, fact: Fact) -> Passage | None:
        """What a source says in place of this fact. Silence, or a source that fails, contradicts nothing."""
        standing = fact.kind in ("preference", "convention", "lesson", "correction")
        for source in self._all:
            found = self._stating(source, fact.text) if source.kind == "folder" else []
            if not found and _claims(source, fact.text, fact.key, standing):
                # A fact that several users share is not judged by one user's records.
                answers = self._ask(source, fact.text, fact.key, fact.user and self._user)
                found = [(one, one.text) for one in answers if _concerns(source, fact.text, one.text)]
            if found and not any(_agrees(source, fact.text, said) for _, said in found):
                return found[0][0]
        return None

    def _stating(self, source: Source, text: str) -> list[tuple[Passage, str]]:
        """The sentences of a folder that say this, or say it with another value, each with its passage."""
        return [
            (passage, sentence)
            for passage in self._ask(source, text, None, None)[:10]
            for sentence in split_sentences(passage.text)
            if _same_statement(text, sentence.lstrip("-*+ "))
        ]

    def _ask(self, source: Source, text: str, key: str | None, user: str | None) -> list[Passage]:
        if source.name not in self._failed:
            try:
                return self._sources.answers(source, SourceQuestion(text, user, key))
            except SourceError as error:
                self._failed.add(source.name)
                _log.warning("%s", error)
        return []


def _claims(source: Source, text: str, key: str | None, standing: bool) -> bool:
    if key is not None and any(fnmatchcase(key.casefold(), pattern.casefold()) for pattern in source.owns):
        return True
    whole = f"{key or ''} {text}"
    return not standing and any(_mentions(whole, phrase) for phrase in source.owns if "*" not in phrase)


def _mentions(text: str, phrase: str) -> bool:
    """In any order and form. But "on call" means more than its one term, and must stand as it is."""
    wanted = set(terms(phrase, asking=True))
    if len(wanted) < min(2, len(words(phrase))):
        return f" {' '.join(words(phrase))} " in f" {' '.join(words(text))} "
    return bool(wanted) and wanted <= set(terms(text))


def _same_statement(text: str, sentence: str) -> bool:
    if topics.attribute(text) is not None and topics.topic(text) == topics.topic(sentence):
        return not topics.plain(text).startswith(("my ", "i ", "call me"))  # A document's "I" is someone else.
    if _subject_codes(text) != _subject_codes(sentence):
        return False
    ours, theirs = ({term for term in terms(one) if not term[0].isdigit()} - _DENIALS for one in (text, sentence))
    if len(ours) < 2 or len(ours & theirs) < _SAME_SENTENCE * len(ours | theirs):
        return False
    return ours <= theirs or theirs <= ours  # Where each has a word of its own, it may speak of something else.


def _halves(text: str) -> tuple[str, str]:
    """What a sentence speaks of, and what it says of that. Without a verb that links them, all of it is the latter."""
    parts = _LINK.split(text, maxsplit=1)
    return (parts[0], parts[1]) if len(parts) == 2 else ("", text)


def _subject_codes(text: str) -> set[str]:
    return {term for term in terms(_halves(text)[0]) if any(map(str.isdigit, term))}


def _concerns(source: Source, text: str, said: str) -> bool:
    """A record is about the same thing if it has the ids and names in the fact's subject.

    A function, or a query that was given the question, has chosen its answer and need not repeat them.
    """
    if source.kind == "function" or re.search(r":(?:query|key)\b", source.query or ""):
        return True
    subject, held = _halves(text)[0] or text, set(terms(said))
    named = set(terms(subject)) - set(terms(" ".join((source.name, *source.owns)))) - _FILLERS
    if source.kind == "folder":
        return set(terms(subject)) - _FILLERS <= held
    if codes := {term for term in named if any(map(str.isdigit, term))}:
        return codes <= held if _halves(text)[0] else not codes.isdisjoint(held)
    return named <= held


def _agrees(source: Source, text: str, said: str) -> bool:
    value = _halves(text)[1]
    if figures := _figures(value):
        if not figures <= _figures(said):
            return False
        if _halves(text)[0]:
            return True
    held, claimed = set(terms(said)), set(terms(value)) - set(terms(" ".join(source.owns))) - _FILLERS
    if source.kind == "folder" and bool(claimed & _DENIALS) != bool(held & _DENIALS):
        return False
    if source.kind != "folder" and claimed & _DENIALS:
        return True  # Words cannot tell whether a record bears out a denial.
    claimed = {term for term in claimed - _DENIALS if not term[0].isdigit()}
    return 2 * len(claimed & held) >= len(claimed)


def _figures(text: str) -> set[float]:
    return {float(found.replace(",", "")) for found in _NUMBER.findall(text)}
