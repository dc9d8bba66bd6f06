"""What the user has said lately, as guards see it. `deciding/features.py` has the rules for the names of features."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from wellworn.deciding.situation import Situation
from wellworn.language import english
from wellworn.language.options import tokens
from wellworn.language.words import Stemmer, Text, name_words, stem, stems, text_of, united, verb_of
from wellworn.messages.results import spellings

DEEDS = stems(english.DEEDS)
SAME_DEED = {stem(word): "chang" for word in english.CHANGES}

_RECENT_REQUESTS = 8
_ID = re.compile(r"(?<![\w.])(?=[A-Z\d]*\d)(?=\d*[A-Z])[A-Z\d]{6,}(?![\w@])")
_CAPITAL = re.compile(r"(?<=[a-z] )[A-Z][a-z]+")
_NAME = re.compile(r"[a-z,] [A-Z][a-z]+ [A-Z][a-z]+")


def worded(kind: str, found: Iterable[str], weight: float) -> dict[str, float]:
    return {f"{kind}: {word}": weight for word in sorted(found)}


@lru_cache(maxsize=4096)
def tool_stems(name: str) -> frozenset[str]:
    return frozenset(map(stem, name_words(name)))


@lru_cache(maxsize=4096)
def deed_of(tool: str) -> str:
    """The stem of the verb in a tool's name, which is the same for all verbs of changing."""
    verb = stem(verb_of(tool))
    return SAME_DEED.get(verb, verb)


def object_of(tool: str) -> str:
    """The stem of the last word in a tool's name, which is what its deed is done to."""
    return stem("".join(name_words(tool)[-1:]))


@lru_cache(maxsize=4096)
def _wishes(text: str, tool: str, rivals: tuple[str, ...]) -> frozenset[str]:
    deed, verb = deed_of(tool), stem(verb_of(tool))
    own, things = object_of(tool), set(map(object_of, rivals))
    said, found = tokens(text), set()
    for at, token in enumerate(said):
        kind = SAME_DEED.get(token.word, token.word)
        near = {one.word for one in said[at + 1 : at + 7]}
        if kind == deed and token.denied:
            found.add("own deed denied")
        elif kind == deed and own not in near and not near.isdisjoint(things - tool_stems(tool)):
            found.add("rival thing")
        elif kind == deed:
            found |= {"own deed", *["own verb"] * (token.word == verb), *["own deed and thing"] * (own in near)}
        elif not token.denied and any(kind == deed_of(one) for one in rivals):
            found.add("rival deed")
        if token.word == own:
            found.add("own thing")
    return frozenset(found)


@lru_cache(maxsize=256)
def _restemmed(text: Text, stemmer: Stemmer) -> tuple[tuple[str, str], ...]:
    """The stems that carry meaning, each with what a guard's stemmer makes of the same word."""
    return tuple({(stem(word), stemmer(word)) for word in text.words_with(text.content)})


class Talk:
    def __init__(self, situation: Situation, stemmer: Stemmer) -> None:
        self._situation, self._stemmer = situation, stemmer
        self.requests = [request.text for request in situation.requests[-_RECENT_REQUESTS:]]
        self.last = self.requests[-1] if self.requests else Text("")
        self.asked = situation.replies[-1].text if situation.replies else Text("")

    def worded(self, kind: str, found: frozenset[str], weight: float, *texts: Text) -> dict[str, float]:
        """A feature for each of the stems `found` in the `content` of the texts, as the guard's stemmer has it."""
        said = (_restemmed(text, self._stemmer) for text in texts if found)
        return worded(kind, {theirs for pairs in said for ours, theirs in pairs if ours in found}, weight)

    def holds(self, phrase: Text) -> bool:
        return any(text.holds(phrase) for text in self.requests)

    @property
    def stems(self) -> frozenset[str]:
        return united(*(text.stems for text in self.requests))

    @cached_property
    def said(self) -> frozenset[str]:
        return united(*(text.content for text in self.requests))

    @cached_property
    def names(self) -> frozenset[str]:
        """The words that the last message writes with a capital within a sentence."""
        return text_of(" ".join(_CAPITAL.findall(self.last.raw))).content

    @cached_property
    def doable(self) -> frozenset[str]:
        """The words of the tools' names: the things that a user can ask this agent to do."""
        return united(*(tool_stems(tool.name) for tool in self._situation.tools))

    @cached_property
    def deeds(self) -> frozenset[str]:
        return frozenset(SAME_DEED.get(word, word) for word in self.doable & DEEDS)

    @cached_property
    def wanted(self) -> list[frozenset[str]]:
        """The deeds that each recent message of the user names."""
        return [self.deeds_in(text) for text in self.requests]

    def deeds_in(self, text: Text) -> frozenset[str]:
        return self.deeds.intersection(SAME_DEED.get(one, one) for one in text.stems)

    def wishes(self, text: Text, tool: str) -> frozenset[str]:
        """How a text speaks of what a tool does, and of what the other tools that write do."""
        situation = self._situation
        rivals = tuple(one.name for one in situation.tools if one.name != tool and situation.effects.of(one) == "write")
        return _wishes(text.raw, tool, rivals)

    @cached_property
    def loose_ids(self) -> frozenset[str]:
        """Words of letters and digits that the user gave, and that no call has been made with."""
        given = text_of(" ".join(value for one in self._situation.exchanges for value in spellings(one.call.arguments)))
        found = (word.lower() for text in self.requests for word in _ID.findall(text.raw))
        return frozenset(found) - given.stems

    @cached_property
    def state(self) -> dict[str, float]:
        situation = self._situation
        facts = [
            *(f"follows {what}" for what in sorted(situation.follows)),
            *(f"has {tool}" for tool in situation.succeeded),
            *(f"has several {tool}" for tool, found in situation.succeeded.items() if len(found) > 1),
            *(f"failed {one.call.name}" for one in situation.exchanges if one.failed),
            *(f"just did {one.call.name}" for one in situation.fresh),
            f"user turn {min(len(situation.requests), 5)}",
            f"request of size {min(len(self.last.words).bit_length(), 7)}",
        ]
        if "?" in self.last.raw:
            facts.append("request asks")
        if any(not word.isalpha() and len(word) > 3 for word in self.last.stems):
            facts.append("request has a figure")
        if "@" in self.last.raw:
            facts.append("request has an address")
        if _NAME.search(self.last.raw):
            facts.append("request has a name")
        if not english.QUESTION_WORDS.isdisjoint(self.last.words):
            facts.append("request asks for information")
        if not english.ADDITIONS.isdisjoint(self.last.words):
            facts.append("request adds something")
        if any(not english.EVERY.isdisjoint(text.words) for text in self.requests):
            facts.append("talk of all")
        if not english.EVERY.isdisjoint(self.last.words):
            facts.append("request of all")
        if self.last.negated:
            facts.append("request denies")
        if not english.THANKS.isdisjoint(self.last.words):
            facts.append("request thanks")
        facts += [f"deed {word}" for word in sorted(frozenset[str]().union(*self.wanted))]
        facts += [f"deed {word} now" for wanted in self.wanted[-1:] for word in sorted(wanted)]
        if self.wanted and self.wanted[-1]:
            facts.append("request names a deed")
        return dict.fromkeys(facts, 1.0)
