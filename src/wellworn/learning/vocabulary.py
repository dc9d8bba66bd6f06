"""Which words many users share, and which may be someone's details. Only the first kind may enter a routine."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wellworn.language import english
from wellworn.language.words import Text, snowball_stem, stem, text_of
from wellworn.learning.episodes import FEWEST_GROUPS, Episode
from wellworn.messages.results import index

_WITHIN_SENTENCE = re.compile(r"(?<=[a-z,] )[^\W\d_]+")
_TOKEN = re.compile(r"[^\s,;:!?()\"]*[^\s,;:!?()\".]")


@dataclass(frozen=True, slots=True)
class Usage:
    """The stems of one conversation."""

    spoken: frozenset[str]
    names: frozenset[str]
    """Those that it only writes with a capital, or that the user gave as the argument of a read."""
    returned: frozenset[tuple[str, str]]
    """Tools with words of the names in their results, as guards have them."""
    variants: frozenset[str]
    """The words that guards have by another stem."""


def usage_of(episode: Episode) -> Usage:
    whole = episode.whole
    texts = [utterance.text for utterance in (*whole.requests, *whole.replies)]
    within = {word for text in texts for word in _WITHIN_SENTENCE.findall(text.raw)}
    capitalised = {word.lower() for word in within if word[0].isupper()} - within
    given = {
        word
        for exchange in whole.exchanges
        if not episode.is_write(exchange.call)
        for value in index(exchange.call.arguments)
        for word in text_of(value).content & whole.said
    }
    returned = {
        (exchange.call.name, snowball_stem(word))
        for exchange in whole.exchanges
        for value in exchange.result.places
        if value[:1].isupper() and len(value) < 40
        for word in text_of(value).words_with(text_of(value).content)
    }
    spoken = frozenset({word for text in texts for word in text.sequence})
    variants = {word for text in texts for word in text.words if snowball_stem(word) != stem(word)}
    return Usage(spoken, frozenset(map(stem, capitalised)) | given, frozenset(returned), frozenset(variants))


class Vocabulary:
    def __init__(self, usages: Sequence[tuple[str, Usage]], personal: Collection[str] = ()) -> None:
        """`usages` pairs each conversation's group with its words. The stems in `personal` count as names."""
        by_group: dict[str, set[str]] = defaultdict(set)
        for group, usage in usages:
            by_group[group] |= usage.spoken
        self._groups = Counter(word for spoken in by_group.values() for word in spoken)
        seen = {(group, pair) for group, usage in usages for pair in usage.returned}
        self._returned = Counter(pair for _, pair in seen)
        spoken = Counter(word for _, usage in usages for word in usage.spoken)
        named = Counter(word for _, usage in usages for word in usage.names)
        # Many users can share a first name, but hardly half of them: such a word is the business's own.
        self._names = {
            word
            for word, count in named.items()
            if 2 * count > spoken[word] and 2 * self._groups[word] <= len(by_group)
        }.union(personal) - english.FUNCTION_WORDS
        variants = set[str]().union(*(usage.variants for _, usage in usages))
        self._guarded_names = self._names.union(snowball_stem(one) for one in variants if stem(one) in self._names)
        self._weighable: dict[str, bool] = {}

    def is_personal(self, text: str) -> bool:
        """Whether a text holds a name, a figure or an address."""
        return "@" in text or any(word in self._names or not word.isalpha() for word in Text(text).stems)

    def may_weigh(self, word: str) -> bool:
        """Whether the word or value in a guard's feature is nobody's own."""
        if word not in self._weighable:
            self._weighable[word] = word not in self._guarded_names and not self.is_personal(word)
        return self._weighable[word]

    def is_shared(self, word: str) -> bool:
        """Whether a stem is common to several users and is nobody's name."""
        return self._groups[word] >= FEWEST_GROUPS and word not in self._names

    def returned_by(self, tool: str) -> frozenset[str]:
        """Words of the names that a tool gives to many users: things that a user may be asking about."""
        found = (word for (name, word), users in self._returned.items() if name == tool and users >= FEWEST_GROUPS)
        return frozenset(word for word in found if word not in self._guarded_names and len(word) > 2)

    def masked(self, text: str) -> str:
        """The text with an ellipsis for whatever is not shared."""

        def mask(token: re.Match[str]) -> str:
            safe = not self.is_personal(token[0]) and all(map(self.is_shared, Text(token[0]).stems))
            return token[0] if safe else "…"

        return re.sub(r"…(?: …)+", "…", _TOKEN.sub(mask, text))
