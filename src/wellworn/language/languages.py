"""Which language a text is in, as far as its script and its commonest words show.

Statistical detectors guess wildly on the two or three words of a chat message. This one gives no answer instead.
"""

import re
from collections import Counter, defaultdict
from functools import cache, lru_cache
from unicodedata import name

from stop_words import AVAILABLE_LANGUAGES, get_stop_words

from wellworn.language import english
from wellworn.language.everyday import EVERYDAY
from wellworn.language.words import stem, stems, words

ENGLISH = frozenset({"english"})

_READ = 1000
"""Characters."""
_BORROWED = english.word_set("bye d hello hey hi m no ok okay re s sorry t")
"""These are written in many languages."""
_ENGLISH = (
    EVERYDAY
    | stems(english.FUNCTION_WORDS | english.NEGATIONS | english.DEEDS | english.YES_WORDS | english.ASSENT)
    | stems(english.PLEASANTRIES | english.THANKS | english.RESERVATIONS | english.EVERY)
) - _BORROWED
_VALUE = re.compile(r"(?<![!-~])[!-~]*?[\d@_/][!-~]*")
_NAME = re.compile(r"(?<=[^\s.!?])[ ,]+[A-Z][a-z]\w*|\b[A-Z][a-z]\w*(?= [A-Z][a-z])")


@lru_cache(maxsize=8192)
def plain_words(text: str) -> tuple[str, ...]:
    """The words of a text's start that belong to a language: no ids, addresses or names."""
    return tuple(one for one in words(_NAME.sub(" ", _VALUE.sub("\n", text[:_READ]))) if one not in _BORROWED)


@lru_cache(maxsize=8192)
def languages_of(text: str) -> frozenset[str]:
    """Those that it may be in, since close ones share many words. Empty if nothing shows."""
    said = plain_words(text)
    in_english = sum(stem(one) in _ENGLISH for one in said)
    votes = Counter(language for one in said for language in _commonest().get(one, ()))
    most = max(votes.values(), default=0)
    scripts = Counter(name(one, "?").split()[0] for word in said if not word.isascii() for one in word)
    foreign = scripts.total() - scripts["LATIN"]
    if foreign > 2 * in_english and not most:
        return frozenset(scripts) - {"LATIN"}
    if 2 * most > 3 * in_english and len(said) > 1:
        return frozenset(one for one, count in votes.items() if 2 * count > most).union(scripts) - {"LATIN"}
    # Several languages have an "a" or an "in", so a few English words do not make a long text English.
    return ENGLISH if in_english >= max(1, most, len(said) / 4) else frozenset()


@cache
def _commonest() -> dict[str, list[str]]:
    """The languages other than English in which each word is among the commonest."""
    found = defaultdict(list)
    for language in set(AVAILABLE_LANGUAGES) - ENGLISH:
        for word in set(get_stop_words(language)):
            found[word].append(language)
    return dict(found)
