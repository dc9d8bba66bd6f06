"""A past reply as sentences, with the stretches that came from data marked as such."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from wellworn.deciding.agreement import Point, difference, difference_in_points, news, point_of, points_of
from wellworn.deciding.situation import Exchange
from wellworn.language import english
from wellworn.language.words import Text, split_sentences, text_of, united
from wellworn.learning.episodes import Moment
from wellworn.learning.facts import Facts, facts_of
from wellworn.messages.model import JsonObject
from wellworn.routines.templates import split, value_or_none

_FIRST_MARK = 0xE000
"""Slots stand in a sentence as private-use characters, which are neither words nor punctuation."""
MARK = re.compile("[\ue000-\ue0ff]")
_VOCATIVE = re.compile(r"(?:,|(?<=\bHi)|(?<=\bHello)|(?<=\bThanks)) ([A-Z][^\W\d_]+)(?=[.!,])")
_SERIAL_COMMA = re.compile(r"(, [^\s,.]+(?: [^\s,.]+){0,2}), and ")
_LIST_ITEM = re.compile(r"(?:[-*\u2022]|\d+[.)]|#+|\|)\s")
_ASIDE = re.compile(r" \([^()]*\)(?![.,]?['\"])")
_LEAD_IN = re.compile(rf"^(?i:{'|'.join(sorted(english.LEAD_INS))}),? ([A-Za-z])")
_PHRASE = re.compile(rf",? (?:{'|'.join(sorted(english.PREPOSITIONS))}) |,? and (?:should|will|may) |, which ")
_STATEMENT = re.compile(r"(?:\b(?:has|have|will|was|is)|'ve|'ll) .*\b(?:\w+ed|sent|made|receive \w+ \w+)\b")
_LONGEST_REPLY = 2_000
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,15}(?:,\d{3})*(?:\.\d+)?(?!\d)")
_LABEL = re.compile(r"(?:^|(?<=\. ))[A-Z][a-z]*(?: [a-z]+)*: ")


@dataclass(frozen=True)
class Sentence:
    marked: str
    """The sentence with a mark in place of each slot."""
    slots: tuple[tuple[str, ...], ...]
    """For each mark, the expressions that would have given its text."""
    gap: str
    """The white space before it."""

    @cached_property
    def text(self) -> Text:
        return Text(MARK.sub("\u2026", _LIST_ITEM.sub("", self.marked, count=1) if self.in_list else self.marked))

    @cached_property
    def point(self) -> Point:
        point = point_of(self.text.raw)
        return replace(point, courtesy=False) if self.slots else point

    @property
    def gist(self) -> frozenset[str]:
        """What it has in common with sentences that make the same claim. "It is in …" has no word of its own."""
        return self.point.words or frozenset({self.text.raw})

    @cached_property
    def terms(self) -> frozenset[str]:
        """The words and figures that it states as they are."""
        return self.text.content | {word for word in self.text.sequence if not word.isalpha()}

    @property
    def literals(self) -> list[str]:
        return MARK.split(self.marked)

    @property
    def in_list(self) -> bool:
        return _LIST_ITEM.match(self.marked) is not None


def shortened(sentence: Sentence) -> Iterator[Sentence]:
    """A sentence, and what is left of it without its asides and its last phrases: less is said, and nothing else."""
    slots = dict(zip(MARK.findall(sentence.marked), sentence.slots, strict=True))
    whole = _LEAD_IN.sub(lambda found: found[1].upper(), sentence.marked)
    whole += "" if whole[-1] in ".!?" else "."
    texts = [whole, _ASIDE.sub("", whole)]
    for text in texts[:] if whole.endswith(".") else ():
        for phrase in _PHRASE.finditer(text):
            kept, lost = text[: phrase.start()], text_of(text[phrase.start() :])
            qualifies = lost.negated or not english.CONDITIONS.isdisjoint(lost.words)
            if _STATEMENT.search(kept) and _is_finished(kept) and not qualifies:
                texts.append(f"{kept}.")
    for text in dict.fromkeys(texts):
        yield replace(sentence, marked=text, slots=tuple(slots[mark] for mark in MARK.findall(text)))


def _is_finished(text: str) -> bool:
    last = text.split()[-1]
    paired = text.count("(") == text.count(")") and text.count('"') % 2 == 0
    return paired and not last.isdigit() and not last.endswith("ing") and last.lower() not in english.FUNCTION_WORDS


class Reply:
    """What the agent said at one moment."""

    def __init__(self, moment: Moment, facts: Facts | None = None) -> None:
        """Without `facts`, it is read against the call that it came after."""
        self.moment = moment
        self.group = moment.episode.group
        self.facts = facts or (facts_of(self.about, write=self.about.write) if moment.situation.last_batch else Facts())
        self.plain = _plain(moment)
        self.points = points_of(moment.turn.text)
        self._sentences: dict[frozenset[str], list[Sentence]] = {}
        self.news = news(moment.turn.text, moment.situation)
        self._meanings: dict[str, bool] = {}
        self._agreements: dict[tuple[str, ...], bool] = {}

    @property
    def about(self) -> Exchange:
        """The call that it came straight after."""
        return self.moment.situation.last_batch[-1]

    @property
    def tool(self) -> str:
        return self.about.call.name

    @property
    def arguments(self) -> JsonObject:
        return self.about.call.arguments

    def filled(self, template: str) -> str:
        """A template as it would have read in this reply's place."""
        return "".join(self.facts.texts.get(part, "") if at % 2 else part for at, part in enumerate(split(template)))

    def means(self, template: str) -> bool:
        """Whether a template makes this reply's points. The answer is kept, since each fold asks again."""
        if template not in self._meanings:
            self._meanings[template] = difference_in_points(points_of(self.filled(template)), self.points) is None
        return self._meanings[template]

    def agrees_with(self, templates: tuple[str, ...]) -> bool:
        """Whether these sentences would have passed for this reply in the proof. This too is kept."""
        if templates not in self._agreements:
            text = " ".join(map(self.filled, templates))
            self._agreements[templates] = difference(text, self.moment.turn.text, self.moment.situation) is None
        return self._agreements[templates]

    def holds(self, condition: str) -> bool:
        scope = {"inputs": {"result": self.about.value, "sent": self.arguments}}
        return value_or_none(f"${{{condition}}}", scope) is True

    @cached_property
    def stated(self) -> dict[str, list[str]]:
        """Each stretch of the reply that is the text of some expressions."""
        found: dict[str, list[str]] = {}
        for expression, text in self.facts.texts.items():
            if text in self.plain and _standing_alone(text).search(self.plain):
                found.setdefault(text, []).append(expression)
        return found

    def sentences(self, slotted: frozenset[str]) -> list[Sentence]:
        """The reply with slots for those of its stated texts that are in `slotted`."""
        if slotted not in self._sentences:
            too_odd = len(self.plain) > _LONGEST_REPLY or MARK.search(self.plain)
            self._sentences[slotted] = [] if too_odd else self._marked(slotted)
        return self._sentences[slotted]

    def _marked(self, slotted: frozenset[str]) -> list[Sentence]:
        marked = self.plain
        texts = sorted(slotted, key=lambda text: (-len(text), text))[:256]
        for number, text in enumerate(texts):
            marked = _standing_alone(text).sub(chr(_FIRST_MARK + number), marked)
        sentences, end = [], 0
        for part in split_sentences(marked):
            start = marked.index(part, end)
            slots = tuple(tuple(self.stated[texts[ord(mark) - _FIRST_MARK]]) for mark in MARK.findall(part))
            sentences.append(Sentence(part, slots, "\n" * min(marked.count("\n", end, start), 2) or " "))
            end = start + len(part)
        return sentences

    @cached_property
    def grounds(self) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
        """The stems that the reply may be echoing: the user's, the agent's last, and those of the latest results."""
        situation = self.moment.situation
        data = united(*(one.result.wording.stems for one in situation.fresh))
        return situation.said, situation.replies[-1].text.stems if situation.replies else frozenset(), data

    @cached_property
    def terms(self) -> frozenset[str]:
        return text_of(self.moment.turn.text).stems


def _standing_alone(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$#-])(?<!\d[.,]){re.escape(text)}(?![\w-]|[.,]\d)")


def _plain(moment: Moment) -> str:
    """The reply without emphasis, and without calling the user by name."""

    def unless_name(match: re.Match[str]) -> str:
        known = moment.situation.places_of(match[1]) or text_of(match[1]).stems <= moment.situation.said
        in_a_series = re.search(r"\b[A-Z]\w*$", match.string[: match.start()]) and match[0].startswith(",")
        return "" if known and not in_a_series else match[0]

    text = moment.turn.text.replace("**", "").replace("\r\n", "\n").strip()
    text = _SERIAL_COMMA.sub(r"\1 and ", text)
    return _VOCATIVE.sub(unless_name, text)


def says_no_more(said: str, agent: str) -> bool:
    """Whether each word and figure of a text is the agent's too, and neither denies the other.

    A text that only lists values is judged without its labels, which are not the agent's.
    """
    lists = _LABEL.match(said) is not None
    ours, theirs = _evened(_LABEL.sub("", said) if lists else said), _evened(agent)
    words = ours.stems - english.FUNCTION_WORDS
    return (
        bool(said)
        and words <= theirs.stems
        and _has_figures(theirs, ours)
        and (lists or ours.negated == theirs.negated)
    )


def asks_the_same(said: str, agent: str) -> bool:
    """A question may be worded otherwise. That it means the same shows in how its answer is used."""
    ours, theirs = _evened(said), _evened(agent)
    return bool(said) and _has_figures(theirs, ours) and 3 * len(ours.content & theirs.content) >= len(ours.content)


def _evened(text: str) -> Text:
    """12.0 and 12 are one figure."""
    return text_of(_NUMBER.sub(lambda found: f"{float(found[0].replace(',', '')):.12g}", " ".join(text.split())))


def _has_figures(text: Text, other: Text) -> bool:
    return set(_NUMBER.findall(other.raw)) <= set(_NUMBER.findall(text.raw))
