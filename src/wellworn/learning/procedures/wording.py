"""Templates for what the agent asked and told, and whether a text says no more than the agent did."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wellworn.language import english
from wellworn.language.words import Text, name_words
from wellworn.learning.drafts import listed
from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.learning.procedures.cursors import ENOUGH, MISSING, Cursor, best_of, is_number
from wellworn.learning.procedures.traces import users
from wellworn.messages.model import Json
from wellworn.routines.templates import escape
from wellworn.routines.values import as_text

_NUMBER = re.compile(r"(?<![\w.])-?\d{1,15}(?:,\d{3})*(?:\.\d+)?(?!\d)")
_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_MOST_WORDINGS = 8
_MOST_LISTED = 8
_LONGEST = 4_000


@dataclass(frozen=True, slots=True)
class Slot:
    start: int
    text: str
    expressions: Sequence[str]


@dataclass(frozen=True)
class Spoken:
    """A text, with the stretches of it that are values."""

    cursor: Cursor
    text: str
    slots: Sequence[Slot]

    @property
    def frame(self) -> tuple[str, ...]:
        """The text between the slots."""
        ends = [0, *(slot.start + len(slot.text) for slot in self.slots)]
        starts = [*(slot.start for slot in self.slots), len(self.text)]
        return tuple(self.text[end:start] for end, start in zip(ends, starts, strict=True))

    def by(self, template: str) -> str | None:
        """What a template would have said in its place."""
        value = self.cursor.value_of(f" {template}")  # the space keeps a lone expression a text
        return None if value is MISSING else str(value[1:])

    def is_worded(self, template: str) -> bool:
        said = self.by(template)
        return said is not None and _evened(said) == _evened(self.text)


def spoken(cursor: Cursor, text: str) -> Spoken:
    text = text.strip()[:_LONGEST]
    texts: dict[str, list[str]] = defaultdict(list)
    figures: dict[float, list[str]] = defaultdict(list)
    for expression, value in cursor.facts.items():
        if is_number(value):
            for shown, figure in _as_figures(expression, value):
                figures[figure].append(shown)
        for shown, phrase in _as_phrases(expression, value):
            if phrase.strip() and phrase in text:
                texts[phrase].append(shown)
    found = [
        Slot(match.start(), phrase, expressions)
        for phrase, expressions in texts.items()
        for match in re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", text)
        if not _NUMBER.fullmatch(phrase)
    ]
    for match in _NUMBER.finditer(text):
        expressions = figures.get(float(match[0].replace(",", "")), [])
        if re.search(r",|\.\d0$", match[0]):
            expressions = [one for one in expressions if one.startswith("money(")]
        elif not re.search(r"\.\d\d$", match[0]):
            expressions = [one for one in expressions if not one.startswith("money(")]
        found.append(Slot(match.start(), match[0], [*expressions, *texts.get(match[0], ())]))
    slots: list[Slot] = []
    for slot in sorted(found, key=lambda one: (one.start, -len(one.text))):
        if not slots or slot.start >= slots[-1].start + len(slots[-1].text):
            slots.append(slot)
    return Spoken(cursor, text, slots)


def _as_figures(expression: str, value: float) -> Iterator[tuple[str, float]]:
    yield expression, value
    yield f"money({expression})", round(value, 2)
    if value < 0:
        yield f"abs({expression})", -value
    scaled = [(expression, value), *([(f"({expression} * 100)", value * 100)] if abs(value) <= 2 else [])]
    for shown, figure in scaled:
        yield f"round({shown})", round(figure + 1e-9)
        yield f"round({shown}, 1)", round(figure + 1e-9, 1)


def _as_phrases(expression: str, value: Json) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield expression, value
    elif isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        yield expression, as_text(value)
        yield f"listing({expression})", listed(value)


def _evened(text: str) -> str:
    """12.0 and 12 are one figure."""
    return _NUMBER.sub(lambda found: f"{float(found[0].replace(',', '')):.12g}", " ".join(text.split()))


def wordings(texts: Sequence[Spoken]) -> list[str]:
    """Templates, the commonest first. Each value in one is bound to data, or is the same for several users."""
    frames: dict[tuple[str, ...], list[Spoken]] = defaultdict(list)
    used_by: dict[str, set[str]] = defaultdict(set)
    for one in texts:
        frames[one.frame].append(one)
        for word in Text(one.text).stems:
            used_by[word].add(one.cursor.trace.group)
    found = []
    for frame, alike in sorted(frames.items(), key=lambda pair: -len(pair[1]))[: 3 * _MOST_WORDINGS]:
        if all(len(used_by[word]) >= FEWEST_GROUPS for word in Text(" ".join(frame)).stems):
            fillings = [_filling([one.slots[at] for one in alike], alike) for at in range(len(frame) - 1)]
            if all(fillings):
                found.append("".join(escape(text) + slot for text, slot in zip(frame, [*fillings, ""], strict=True)))
    return list(dict.fromkeys(found))[:_MOST_WORDINGS]


def _filling(slots: Sequence[Slot], alike: Sequence[Spoken]) -> str:
    expression, count = best_of([slot.expressions for slot in slots])
    text, repeats = Counter(slot.text for slot in slots).most_common(1)[0]
    if count >= max(repeats, ENOUGH * len(slots)):
        return f"${{{expression}}}"
    shared = users(one.cursor.trace for one in alike) >= FEWEST_GROUPS
    return escape(text) if shared and repeats >= ENOUGH * len(slots) else ""


def names_nobody(template: str, texts: Sequence[Spoken]) -> bool:
    """Several users can share a first name, but hardly half of them."""
    return all(2 * sum(name in one.text for one in texts) > len(texts) for name in _CAPITALISED.findall(template))


def stated_values(texts: Sequence[Spoken]) -> dict[str, str]:
    """Label → expression, for the values that nearly every text states, however it is worded."""
    left, found = [list(one.slots) for one in texts], dict[str, str]()
    while len(found) < _MOST_LISTED:
        offered = [dict.fromkeys(one for slot in slots for one in slot.expressions) for slots in left]
        expression, count = best_of(offered)
        if count < ENOUGH * len(texts):
            break
        left = [[slot for slot in slots if expression not in slot.expressions] for slots in left]
        label = " ".join(name_words(re.findall(r"[A-Za-z_]\w*", expression)[-1])).capitalize()
        found.setdefault(label, expression)
    return found


def claims_no_more(said: str, agent: str, labels: frozenset[str] = frozenset()) -> bool:
    """Whether each word and figure of a text, but for `labels`, is the agent's too, and neither denies the other."""
    ours, theirs = Text(_evened(said)), Text(_evened(agent))
    words = ours.stems - english.FUNCTION_WORDS - labels
    return (
        words <= theirs.stems
        and _figures(ours) <= _figures(theirs)
        and (bool(labels) or ours.negated == theirs.negated)
    )


def asks_the_same(said: str, agent: str) -> bool:
    """A question may be worded otherwise. That it means the same shows in how its answer is used."""
    ours, theirs = Text(_evened(said)), Text(_evened(agent))
    return _figures(ours) <= _figures(theirs) and 3 * len(ours.content & theirs.content) >= len(ours.content)


def _figures(text: Text) -> set[str]:
    return set(_NUMBER.findall(text.raw))
