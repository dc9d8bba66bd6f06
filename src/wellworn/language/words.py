"""Text as words and sentences.

Stored guards name their features by the stems made here, so a change to `_WORD` or to either stemmer silently weakens
guards that users have learned. New guards use `snowball_stem`, and those that name no stemmer were fitted with `stem`.

`stem` is the lighter one. It also matches the word lists, such as the verbs of deeds and the words of a yes, and makes
memory's search terms.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import compress
from typing import TypeAlias

from wellworn.language import english

Stemmer: TypeAlias = Callable[[str], str]

LONGEST_TEXT = 20_000
"""Characters of one message that are analysed. Serving forwards a turn that follows a longer one."""

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_WORD = re.compile(r"[^\W_]+")
_CONTRACTED_NOT = re.compile(r"n['\u2019]t\b|(?<=\bdo)nt\b")
_SENTENCE_END = re.compile(r"(?:(?<=[.!?])|(?<=[.!?][\"*]))(?<!\b\d\.)[ \t]+(?![a-z])|\s*\n\s*")
_CLAUSE_END = re.compile(r"[,;:]\s|\sbut\s")
_SUFFIXES = (
    ("ication", "y"),
    ("ation", ""),
    ("ies", "y"),
    ("ied", "y"),
    ("ing", ""),
    ("ed", ""),
    ("ss", "ss"),
    ("s", ""),
)


def name_words(name: str) -> list[str]:
    """The words of an identifier in any of the usual styles, in lower case."""
    return [word.lower() for word in _NAME_WORD.findall(name)]


def verb_of(name: str) -> str:
    """The word of a tool's name that says what it does."""
    found = name_words(name) or [name]
    kinds = (english.WRITE_VERBS, english.READ_VERBS, english.WRITE_VERBS_OR_NOUNS)
    return (
        found[0]
        if any(found[0] in kind for kind in kinds)
        else next((one for kind in kinds for one in found if one in kind), found[0])
    )


def words(text: str) -> list[str]:
    """The words of a text in lower case. `don't` gives `do` and `not`."""
    return list(map(sys.intern, _WORD.findall(_CONTRACTED_NOT.sub(" not", text.lower()))))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """What the forms of a word share: `ship` for ships, shipped and shipping.

    It cuts little, and so it is what word lists are matched by: "useful" must not pass for "use".
    """
    if _stays_whole(word):
        return word
    for suffix, replacement in _SUFFIXES:
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            word = word.removesuffix(suffix) + replacement
            break
    if len(word) > 3 and (word[-1] == "e" or (word[-1] == word[-2] and word[-1] != "s")):
        return word[:-1]
    return word


@lru_cache(maxsize=50_000)
def snowball_stem(word: str) -> str:
    """A word's stem by Snowball's rules for English, in the version that the project pins."""
    # `snowballstemmer.stemmer()` would hand over to any version of PyStemmer that is installed.
    from snowballstemmer.english_stemmer import EnglishStemmer

    # A stemmer keeps its word as state, so threads cannot share one.
    return word if _stays_whole(word) else str(EnglishStemmer().stemWord(word))


def _stays_whole(word: str) -> bool:
    return len(word) < 4 or not word.isalpha() or word in english.FUNCTION_WORDS or word in english.NEGATIONS


def stems(vocabulary: frozenset[str]) -> frozenset[str]:
    return frozenset(map(stem, vocabulary))


class Text:
    """A piece of text, analysed as far as it is asked about.

    Learning holds one for every sentence of a history, so a set of its words is made only where a set is asked for.
    """

    def __init__(self, raw: str) -> None:
        self.raw = raw[:LONGEST_TEXT]

    @cached_property
    def words(self) -> list[str]:
        return words(self.raw)

    @cached_property
    def sequence(self) -> tuple[str, ...]:
        """The stems in order."""
        return tuple(map(stem, self.words))

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(self.sequence)

    @cached_property
    def content(self) -> frozenset[str]:
        """The stems that carry meaning: no function words and no figures."""
        return frozenset({word for word in self.sequence if word.isalpha()} - english.FUNCTION_WORDS)

    def words_with(self, some: frozenset[str]) -> Iterator[str]:
        """The words that have one of these stems."""
        return compress(self.words, map(some.__contains__, self.sequence))

    @cached_property
    def _joined(self) -> str:
        return f" {' '.join(self.sequence)} "

    @cached_property
    def sentences(self) -> list["Text"]:
        return [self._part(part) for part in split_sentences(self.raw) if _WORD.search(part)]

    @property
    def clauses(self) -> list["Text"]:
        return [one._part(part) for one in self.sentences for part in _CLAUSE_END.split(one.raw)]

    def _part(self, raw: str) -> "Text":
        return self if raw == self.raw else Text(raw)

    @property
    def negated(self) -> bool:
        return not english.NEGATIONS.isdisjoint(self.sequence)

    @property
    def is_question(self) -> bool:
        return self.raw.rstrip(' *"').endswith("?")

    def holds(self, phrase: "Text") -> bool:
        """Whether the phrase's words stand here in a row, whatever their case, endings and punctuation."""
        return bool(phrase.sequence) and phrase._joined in self._joined

    def affirms(self, phrase: "Text") -> bool:
        """Whether the phrase stands here, and never in a clause that is negated."""
        return self.holds(phrase) and not any(phrase._joined in clause for clause in self._negated_clauses)

    @cached_property
    def _negated_clauses(self) -> tuple[str, ...]:
        return tuple(clause._joined for clause in self.clauses if clause.negated)


@lru_cache(maxsize=256)
def united(*some: frozenset[str]) -> frozenset[str]:
    """One set of all these words, shared by the turns that have the same texts behind them."""
    return frozenset(set[str]().union(*some))


def split_sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text) if part]


def text_of(raw: str) -> Text:
    """The analysis of a text, shared by the many requests that send it again."""
    return _analysed(raw[:LONGEST_TEXT])


_analysed = lru_cache(maxsize=8192)(Text)
