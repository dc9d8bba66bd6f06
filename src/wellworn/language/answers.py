"""Whether a message gives values and nothing more, or says nothing at all."""

import re
from collections.abc import Iterable

from wellworn.language import clauses, english
from wellworn.language.names import is_ordinary
from wellworn.language.words import Text, stem, stems, words

_SUGGESTING = re.compile(r"(?i)\b(?:how|what) about\b|\bi (?:already |just )?(?:told you|said)\b")
_OFFERING = frozenset({"for", "is", "its", "mean", "meant", "not", "s", "said", "to"})
_DELAYING = frozenset({"by", "in", "wait"})
_FURTHER = english.INQUIRIES | english.CONDITIONS | {"also", "another", "then", "too", "after", "before"}
_HESITATION = re.compile(r"h+m+|u+[hm]+|e+r+m*|[ao]+h+|well|wait|sorry|oops")
_FRAMING = stems(
    english.FUNCTION_WORDS
    | english.YES_WORDS
    | english.THANKS
    | english.ASSENT
    | english.CHANGES
    | clauses.CHOOSING_VERBS
    | {"actually", "better", "instead", "mean", "meant", "no", "nope", "not", "one", "only", "prefer", "rather"}
)


def holds_only(text: str, spans: Iterable[tuple[int, int]], terms: str) -> bool:
    """Whether all but these stretches are words with which people give a value, or are among the `terms`."""
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    rest = words(_SUGGESTING.sub(" ", text))
    allowed = _FRAMING.union(map(stem, words(terms)))
    return all(word not in _FURTHER and (stem(word) in allowed or _HESITATION.fullmatch(word)) for word in rest)


def stands_out(text: str, start: int) -> bool:
    """Whether what starts here is offered as a value. The last word of "yes, dude" or "yes, in 10" is not."""
    before = "".join(words(text[:start])[-1:])
    if before in _DELAYING:
        return False
    return not text[start].islower() or before in _OFFERING or is_ordinary(words(text[start:])[0])


def is_empty(text: Text) -> bool:
    """Whether a message only hesitates or acknowledges."""
    return all(_HESITATION.fullmatch(word) or word in english.YES_WORDS | english.THANKS for word in text.words)
