"""A past reply as sentences, with the stretches that came from data marked as such."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from wellworn.deciding.agreement import Point, news, point_of, points_of
from wellworn.deciding.situation import Exchange
from wellworn.language.words import Text, split_sentences, text_of
from wellworn.learning.episodes import Moment
from wellworn.learning.facts import Facts, facts_of

_FIRST_MARK = 0xE000
"""Slots stand in a sentence as private-use characters, which are neither words nor punctuation."""
MARK = re.compile("[\ue000-\ue0ff]")
_VOCATIVE = re.compile(r"(?:,|(?<=\bHi)|(?<=\bHello)|(?<=\bThanks)) ([A-Z][^\W\d_]+)(?=[.!,])")
_SERIAL_COMMA = re.compile(r"(, [^\s,.]+(?: [^\s,.]+){0,2}), and ")
_LIST_ITEM = re.compile(r"(?:[-*\u2022]|\d+[.)]|#+|\|)\s")
_LONGEST_REPLY = 2_000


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
        point = point_of(self.text)
        return replace(point, courtesy=False) if self.slots else point

    @property
    def gist(self) -> frozenset[str]:
        """What it has in common with sentences that make the same claim. "It is in …" has no word of its own."""
        return self.point.words or frozenset({self.text.raw})

    @cached_property
    def terms(self) -> frozenset[str]:
        """The words and figures that it states as they are."""
        return self.text.content | {word for word in self.text.stems if not word.isalpha()}

    @property
    def literals(self) -> list[str]:
        return MARK.split(self.marked)

    @property
    def in_list(self) -> bool:
        return _LIST_ITEM.match(self.marked) is not None


class Reply:
    """What the agent said at one moment."""

    def __init__(self, moment: Moment, about: Exchange | None = None) -> None:
        self.moment = moment
        self.group = moment.episode.group
        about = about or next(reversed(moment.situation.last_batch), None)
        self.facts = facts_of(about, write=moment.episode.is_write(about.call)) if about else Facts()
        self.plain = _plain(moment)
        self.points = points_of(moment.turn.text)
        self._sentences: dict[frozenset[str], list[Sentence]] = {}
        self.news = news(moment.turn.text, moment.situation)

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
        data = frozenset[str]().union(*(one.result.wording.stems for one in situation.fresh))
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
