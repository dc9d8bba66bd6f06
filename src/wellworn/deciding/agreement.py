"""Whether two replies tell the user the same, judged by their figures, questions and words."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from wellworn.deciding.situation import Situation
from wellworn.language import english
from wellworn.language.embeddings import DIMENSIONS, Vector, have_meaning, meaning
from wellworn.language.words import Text, stem, stems

ALIKE = 0.4
"""The cosine between two sentences' words from which they count as making the same point."""
_OFFSET = 0.15
"""How much higher the cosine of two sentences' vectors lies than that of their words."""
_UNRELATED = 0.15
_DETAIL = 1.5
"""Words that one sentence has beyond this multiple of the other's are detail, and do not set them further apart."""
_QUESTION_WEIGHT = 2
_ASKED = 0.35
"""The share of a question's words that the served questions must have."""
_ASKED_IN_PARTS = 0.7
"""The same, where no single sentence is like it."""
_BACKED = 0.5
"""The share of a served reply, by length, that the agent's must back."""
_KEPT = 0.25
"""The share of the agent's reply that a served one must keep."""

_PLEASANT = stems(english.PLEASANTRIES)
_ASKING = stems(english.REQUEST_VERBS)
"""Any two requests share these, whatever they ask for."""
_GOING_ON = stems(english.BACK_REFERENCES)
"""A sentence such as "Alternatively, …" carries on the question before it."""
_SAME = {stem(word): stem(min(alike)) for alike in english.SYNONYMS for word in alike}
_NO_LONGER = Text("no longer")
"""It tells of a change, as in "no longer needed", and denies nothing that was asked."""
_HEDGES = frozenset({*english.CONDITIONS, "hesitat"})
_MARKUP = re.compile(r"[*`]|^\s*(?:[-#]+|\d+\.)\s")
_DIGITS = re.compile(r"\d{2,}")
"""Figures are compared apart, so sentences that differ in nothing else share one vector."""
_NO_FIGURES = frozenset[str]()
_FIGURE = re.compile(r"([$\u00a3\u20ac]?)(\d+(?:,\d{3}\b)*(?:\.\d+)?)")


@dataclass(frozen=True, slots=True, eq=False)
class Point:
    """One sentence."""

    words: frozenset[str]
    length: int
    question: bool
    denial: bool
    courtesy: bool
    text: str

    def likeness(self, other: "Point") -> float:
        """By meaning where the embedding model is at hand, on the scale of `overlap`."""
        ours = meaning(self.text)
        theirs = None if ours is None else meaning(other.text)
        return self.overlap(other) if ours is None or theirs is None else max(float(ours @ theirs) - _OFFSET, 0.0)

    def overlap(self, other: "Point") -> float:
        if self.courtesy and other.courtesy:
            return 1.0
        shared = len(self.words & other.words)
        if not shared:
            return 0.0
        fewer, more = sorted((len(self.words), len(other.words)))
        return float(shared / (fewer * min(more, _DETAIL * fewer)) ** 0.5)


@lru_cache(maxsize=4096)
def point_of(raw: str) -> Point:
    sentence = Text(raw)
    denial = any(
        one.negated and not one.holds(_NO_LONGER) and _HEDGES.isdisjoint(one.sequence) for one in sentence.clauses
    )
    words = sentence.content - english.NEGATIONS
    others = words - _PLEASANT
    wishes = len(words) <= 5 and not english.WISHES.isdisjoint(sentence.words)
    obliging = sentence.raw.startswith(english.OBLIGING) and not denial and "but" not in sentence.words
    courtesy = not figures(sentence.raw) and (wishes or obliging or len(words) >= 2.5 * len(others))
    return Point(
        frozenset({_SAME.get(word, word) for word in words - _ASKING}),
        len(sentence.raw),
        sentence.is_question,
        denial,
        courtesy,
        _DIGITS.sub(lambda digits: "1234567890"[: len(digits[0])], _MARKUP.sub("", sentence.raw)),
    )


@lru_cache(maxsize=16_384)
def points_of(reply: str) -> tuple[Point, ...]:
    return tuple(point_of(one.raw) for one in Text(reply).sentences)


@lru_cache(maxsize=16_384)
def figures(text: str) -> frozenset[str]:
    """Amounts of money and numbers of three digits or more, each in one spelling."""
    found = set()
    for currency, number in _FIGURE.findall(text):
        plain = number.replace(",", "")
        if "." in plain:
            plain = f"{float(plain):.2f}".removesuffix(".00")
        if currency or len(plain) > 2:
            found.add(plain)
    return frozenset(found) if found else _NO_FIGURES


def news(reply: str, situation: Situation) -> frozenset[str]:
    """The figures in a reply that the user had not yet seen."""
    return figures(reply).difference(*(figures(one.text.raw) for one in (*situation.requests, *situation.replies)))


def difference(served: str, recorded: str, situation: Situation) -> str | None:
    """How a served reply differs from the one that the agent gave, or None if it tells the same."""
    if news(recorded, situation) - figures(served):
        return "leaves out a figure"
    unbacked = news(served, situation) - figures(recorded)
    known = (figures(message.text) for message in situation.messages)
    if unbacked and not all(_is_a_sum(one, situation) for one in unbacked.difference(*known)):
        return "states a figure that nothing holds"
    ours, theirs = points_of(served), points_of(recorded)
    data = frozenset[str]().union(*(one.result.wording.content for one in situation.fresh))
    told = frozenset[str]().union(*(point.words for point in ours))
    if any(_swaps_data(one, other, data - told) for one in ours for other in theirs):
        return "contradicts a result"
    return difference_in_points(ours, theirs)


def _is_a_sum(figure: str, situation: Situation) -> bool:
    """Whether a few of the amounts in one of the latest results add up to it."""
    for exchange in situation.fresh:
        amounts = [places[0].value for places in exchange.result.places.values() if isinstance(places[0].value, float)]
        parts = (part for size in range(2, 6) for part in combinations(amounts[:12], size))
        if any(abs(sum(part) - float(figure)) < 0.005 for part in parts):
            return True
    return False


def _swaps_data(ours: Point, theirs: Point, data: frozenset[str]) -> bool:
    """Whether two sentences are the same but for a word that the agent took from a result."""
    lost, added = theirs.words - ours.words, ours.words - theirs.words
    return len(lost) == len(added) == 1 < len(ours.words) and lost <= data and added.isdisjoint(data | _SAME.keys())


def difference_in_points(
    served: tuple[Point, ...], recorded: tuple[Point, ...], *, by_meaning: bool = True
) -> str | None:
    if not served or not recorded:
        return "says something else"
    ours_long, theirs_long = (sum(point.length for point in some) for some in (served, recorded))
    if ours_long > 2 * theirs_long + 150:
        return "says too much"
    if theirs_long > 8 * ours_long + 100:
        return "says too little"
    by_meaning = by_meaning and have_meaning(served[0].text, recorded[0].text)
    if not by_meaning and all(point.courtesy for point in recorded) and served[-1].question != recorded[-1].question:
        return "says something else"  # one takes leave, and the other goes on
    if by_meaning:
        # Most replies differ in what they ask, and their other sentences then need no vectors.
        asked = tuple(point for point in recorded if point.question and not _is_filler(point))
        if asked and float((_vectors(served) @ _vectors(asked).T - _OFFSET).max(axis=0).min()) < ALIKE:
            return "leaves out a question"
        table = (_vectors(served) @ _vectors(recorded).T - _OFFSET).tolist()
    else:
        table = [[one.overlap(other) for other in recorded] for one in served]
    idle = _is_filler if by_meaning else lambda point: point.courtesy
    ours = _substance(served, [max(row) for row in table], idle)
    theirs = _substance(recorded, [max(column) for column in zip(*table, strict=True)], idle)
    if any(
        point.question and not (best >= ALIKE if by_meaning else _is_asked(point, best, served))
        for point, best in theirs
    ):
        return "leaves out a question"
    for one, other in ((ours, recorded), (theirs, served)):
        alike = 0.7 - _OFFSET * by_meaning
        if any(point.denial and best > alike for point, best in one) and not any(point.denial for point in other):
            return "contradicts the agent"
    if _share(ours) < _BACKED or any(best <= _UNRELATED * by_meaning and point.length > 25 for point, best in ours):
        return "says something else"
    return "says too little" if _share(theirs) < _KEPT else None


@lru_cache(maxsize=512)
def _vectors(points: tuple[Point, ...]) -> Vector:
    return np.array(
        [np.zeros(DIMENSIONS) if (one := meaning(point.text)) is None else one for point in points], np.float32
    )


@lru_cache(maxsize=16_384)
def _is_filler(point: Point) -> bool:
    """Whether a sentence only thanks, or offers help. To take leave is more than that."""
    return any(point.likeness(points_of(one)[0]) >= 0.7 - _OFFSET for one in english.FILLERS)


def _is_asked(question: Point, best: float, served: tuple[Point, ...]) -> bool:
    """Whether a served reply asks this, and not just a part of it. `best` is its closest likeness there."""
    if len(question.words) < 2 and not (question.courtesy and question.words):
        # "Could you give me those details?" does not say what it is for
        return any(point.question and point.words == question.words for point in served)
    asking = [point for point in served if point.question or not point.words.isdisjoint(_GOING_ON)] or served
    asked = question.words.intersection(word for point in asking for word in point.words)
    share = len(asked) / len(question.words)
    if len(asked) < 2 and not question.courtesy and not any(point.question for point in served):
        return False  # A statement does not ask a thing by naming one word of it.
    return share >= _ASKED_IN_PARTS or (best >= ALIKE and (question.courtesy or share >= _ASKED))


def _substance(
    points: tuple[Point, ...], best: list[float], idle: Callable[[Point], bool]
) -> list[tuple[Point, float]]:
    """The sentences that are more than courtesy, if any are, each with its closest match in the other reply."""
    pairs = list(zip(points, best, strict=True))
    return [pair for pair in pairs if not idle(pair[0])] or pairs


def _share(pairs: list[tuple[Point, float]]) -> float:
    weighed = [(point.length * (_QUESTION_WEIGHT if point.question else 1), best) for point, best in pairs]
    return sum(weight for weight, best in weighed if best >= ALIKE) / sum(weight for weight, _ in weighed)
