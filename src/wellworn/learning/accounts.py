"""What a past reply said about one of the writes before it, as sentences that can stand alone."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from wellworn.deciding.situation import Exchange
from wellworn.language import english
from wellworn.language.words import split_sentences, text_of
from wellworn.learning.episodes import Moment
from wellworn.learning.facts import facts_of
from wellworn.learning.wording import MARK, Reply, Sentence
from wellworn.routines.functions import kind_of

_LABEL = re.compile(r"^(?:[-*\u2022]|\d+[.)]|#+)\s+(?:[^:.]{1,60}:\s+)?")
KINDS = "kinds"
_MOST_WRITES = 8
_KIND = re.compile(r"(?:[a-z]{3,}[_-])+")
_ASIDE = re.compile(r" \([^()]*\)(?!['\"])")
_LEAD_IN = re.compile(rf"^(?i:{'|'.join(sorted(english.LEAD_INS))}),? ([A-Za-z])")
_PHRASE = re.compile(rf",? (?:{'|'.join(sorted(english.PREPOSITIONS))}) |,? and (?:should|will|may) |, which ")
_STATEMENT = re.compile(r"(?:\b(?:has|have|will|was|is)|'ve|'ll) .*\b(?:\w+ed|sent|made|receive \w+ \w+)\b")


class Account(Reply):
    """A reply as far as it speaks of one call. Where it reports several, that is the sentences with this one's data."""

    def __init__(self, moment: Moment, exchange: Exchange, others: list[Exchange]) -> None:
        super().__init__(moment, exchange)
        self.tool = exchange.call.name
        self.arguments = exchange.call.arguments
        self.alone = not others
        self.kinds: dict[str, str] = {}
        """The words of an id such as `club_card_12`, and what the reply calls a thing of that kind."""
        for field, case in self.facts.cases.items():
            if "startsWith" in case.test and _KIND.fullmatch(case.wording):
                spaced = kind_of(f"{case.wording}0")
                called = re.search(rf"(?<=your )(?i:{spaced})(?: account)?\b", self.plain)
                self.kinds[spaced] = called[0] if called else spaced
                self.facts.add(f"kind({field}, {KINDS})", self.kinds[spaced], ())
        if others:
            theirs = {text for other in others for text in facts_of(other, write=True).texts.values()}
            own = [text for text in self.facts.texts.values() if text not in theirs and len(text) > 3]
            own = [text for text in own if text not in self.kinds.values()]
            lines = [_LABEL.sub("", line.strip()) for line in self.plain.splitlines()]
            parts = [part for line in lines for part in split_sentences(line) if part.endswith(".")]
            self.plain = " ".join(part for part in parts if any(text in part for text in own))

    @cached_property
    def terms(self) -> frozenset[str]:
        return text_of(self.plain).stems

    def _marked(self, slotted: frozenset[str]) -> list[Sentence]:
        whole = [one for one in super()._marked(slotted) if not one.in_list and one.marked[-1] in ".!?"]
        return [form for sentence in whole for form in _forms(sentence) if self.alone or form.slots]


def _forms(sentence: Sentence) -> Iterator[Sentence]:
    """A sentence, and what is left of it without its asides and its last phrases: less is said, and nothing else."""
    slots = dict(zip(MARK.findall(sentence.marked), sentence.slots, strict=True))
    whole = _LEAD_IN.sub(lambda found: found[1].upper(), sentence.marked)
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
    return paired and not last.isdigit() and last.lower() not in english.FUNCTION_WORDS


def accounts_of(moment: Moment) -> list[Account]:
    """One for each write that a reply comes straight after, if they all went well."""
    fresh = moment.situation.fresh
    writes = [one for one in fresh if moment.episode.is_write(one.call)]
    if moment.turn.calls or not writes or writes[-1] is not fresh[-1] or any(one.failed for one in writes):
        return []
    if len(writes) > _MOST_WRITES:
        return []
    return [Account(moment, one, [other for other in writes if other is not one]) for one in writes]
