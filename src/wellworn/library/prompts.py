"""The stable part of a system prompt: what stays the same from one conversation to the next.

It is kept as hashes of runs of words, with gaps between them, so that it quotes nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, dropwhile, takewhile
from typing import NamedTuple, TypeAlias
from zlib import crc32

from wellworn.history.scrubbing import PERSONAL
from wellworn.language import english
from wellworn.messages.model import Message, System

FEWEST_PROMPTS = 3
"""From fewer, a user's name cannot be told from an instruction."""

_MOST_FORMS = 8
_SAME_FORM_RUN = 20
_SHORTEST_RUN = 3
_SLACK, _LATER_SLACK = 10, 1
"""Words. A later instruction gets little room, since a few words in it can forbid a write."""
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_MOMENTS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?T?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d\b",
    r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?(?:Z|[+-]\d\d:?\d\d| (?-i:[A-Z]{1,3}T|UTC)\b)?",
    rf"{_MONTH} +{_DAY}(?:,? \d{{4}})?|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?|{_MONTH} \d{{4}}",
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b",
)
_MOMENT = re.compile(rf"\b(?:{'|'.join(_MOMENTS)})(?:[, ]{{0,2}}(?:{'|'.join(_MOMENTS)}))*", re.IGNORECASE)
# Not the dot of a title, as in "Dr. Li", or of an initial.
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[DJMS][rst])(?<!\bMrs)(?<!\bProf)[.!?](?:\s|$)")
_ZONE = re.compile(r"\b(?:[A-Z][a-z]+(?:/[A-Z][A-Za-z_]+)+|(?:[A-Z][a-z]+ ){2,4}Time(?=\))|UTC|GMT|[A-Z]{1,2}[SDE]T)\b")
_HEADED = re.compile(
    rf"(?im)^(?=.{{3,44}}\n).{{0,30}}(?:{'|'.join(sorted(english.OF_THE_PRESENT - {'it'}))})[^\w\n]{{0,4}}\n"
    r"\s{0,8}[^\n]{1,100}$(?:\n[ \t]{0,8}</\w{1,30}>)?"
)
"""A heading or a tag that speaks of the present, with the line under it."""
_LETTERS = re.compile(r"[^\W\d_]+")
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\S")

Words: TypeAlias = tuple[str, ...]


class PromptPart(NamedTuple):
    """A gap, and the run of stable words after it."""

    gap: int
    """The most words that may stand in the gap."""
    breaks: bool
    """Whether the gap may span sentences. If it never has, a sentence added beside a name is a change."""
    length: int
    first: int
    """A byte of the first word's hash, which spares hashing the run at most places."""
    digest: str


Form: TypeAlias = tuple[PromptPart, ...]
"""One prompt with its variable places. An agent may have several."""


def prompt_of(messages: Sequence[Message]) -> str:
    """The instructions at the start."""
    return "\n".join(one.text for one in takewhile(lambda one: isinstance(one, System), messages))


def later_instructions(messages: Sequence[Message]) -> list[str]:
    """Those that come after the opening prompt, each once. Telling the time is no instruction."""
    later = dropwhile(lambda one: isinstance(one, System), messages)
    return list(dict.fromkeys(one.text for one in later if isinstance(one, System) and _words(one.text)))


def usual_instructions(conversations: Sequence[Sequence[Message]]) -> tuple[Form, ...]:
    """The forms of the later instructions that most conversations have, such as a reminder or the time.

    One that recurs word for word gets no gaps, or a rare "Mode: read-only" would pass for "Mode: normal".
    """
    enough = max(FEWEST_PROMPTS, len(conversations) // 2 + 1)
    given = [{_words(text): text for text in later_instructions(one)} for one in conversations]
    same = [words for words, count in Counter(chain.from_iterable(given)).items() if count >= enough]
    others = [[text for words, text in one.items() if words not in same] for one in given]
    varying = (
        form
        for form in learn_forms(list(chain.from_iterable(others)), slack=_LATER_SLACK)
        if sum(any(fits((form,), text) for text in one) for one in others) >= enough
    )
    return (*(_Draft(list(words)).form() for words in same), *varying)


def without_dates(text: str) -> str:
    return _MOMENT.sub("DATE", text)


@lru_cache(maxsize=64)
def fits(forms: tuple[Form, ...], prompt: str) -> bool:
    """Whether a prompt differs from one of the forms only in its variable places. No forms allow anything."""
    # A form that the first release stored still has the sentences that tell the time.
    return not forms or any(_fits(form, _words(prompt, timed)) for timed in (False, True) for form in forms)


def learn_forms(prompts: Sequence[str], *, slack: int = _SLACK) -> tuple[Form, ...]:
    """The forms that recur among the prompts of some conversations. Empty if there is nothing to go by."""
    drafts: list[_Draft] = []
    for words in map(_words, prompts):
        draft = next((one for one in drafts if _fits(one.form(), words)), None)
        if draft := draft or next((one for one in drafts if one.absorb(words)), None):
            draft.prompts += 1
        else:
            if len(drafts) == _MOST_FORMS:
                drafts.remove(min(drafts, key=lambda one: one.prompts))
            drafts.append(_Draft(list(words)))
    recurring = [one for one in drafts if one.prompts >= FEWEST_PROMPTS]
    return tuple(one.form(slack) for one in recurring) if any(one.items for one in recurring) else ()


@dataclass(frozen=True, slots=True, eq=False)
class _Gap:
    words: int
    breaks: bool


@dataclass(slots=True, eq=False)
class _Draft:
    items: list[str | _Gap]
    prompts: int = 1

    def absorb(self, words: Words) -> bool:
        """Open gaps for whatever this prompt has otherwise, unless it is another prompt altogether."""
        blocks = SequenceMatcher(None, self.items, words).get_matching_blocks()[:-1]
        ends = (len(self.items), len(words))
        blocks = [
            one
            for one in blocks
            if one.size >= _SHORTEST_RUN or (one.a, one.b) == (0, 0) or (one.a + one.size, one.b + one.size) == ends
        ]
        sizes = [one.size for one in blocks]
        if not sizes or (max(sizes) < _SAME_FORM_RUN and 2 * sum(sizes) < sum(isinstance(i, str) for i in self.items)):
            return False
        merged: list[str | _Gap] = []
        ours = theirs = 0
        for a, b, size in (*blocks, (*ends, 0)):
            old, new = self.items[ours:a], words[theirs:b]
            if old or new:
                width = max(len(new), sum(one.words if isinstance(one, _Gap) else 1 for one in old))
                merged.append(
                    _Gap(width, any(one.breaks if isinstance(one, _Gap) else one == "\n" for one in (*old, *new)))
                )
            merged += words[b : b + size]
            ours, theirs = a + size, b + size
        self.items = merged
        return True

    def form(self, slack: int = 0) -> Form:
        """With `slack`, each gap has room for a longer value than any that was seen."""
        return tuple(
            PromptPart(
                2 * gap.words + slack if slack and gap.words else gap.words,
                gap.breaks,
                len(run),
                _first(run),
                _hash(run),
            )
            for gap, run in self._runs()
        )

    def _runs(self) -> Iterator[tuple[_Gap, list[str]]]:
        gap, run = _Gap(0, False), list[str]()
        for item in self.items:
            if isinstance(item, str):
                run.append(item)
            else:
                yield gap, run
                gap, run = item, []
        yield gap, run


def _fits(form: Form, words: Words) -> bool:
    reached = {0}
    for part in form:
        starts: set[int] = set()
        for start in sorted(reached, reverse=True):
            for at in range(start, min(start + part.gap, len(words)) + 1):
                if at in starts:  # a later start has covered the rest
                    break
                starts.add(at)
                if not part.breaks and words[at : at + 1] == ("\n",):
                    break
        reached = {
            at + part.length
            for at in starts
            if not part.length
            or (_first(words[at : at + 1]) == part.first and _hash(words[at : at + part.length]) == part.digest)
        }
    return len(words) in reached


@lru_cache(maxsize=64)
def _words(prompt: str, timed: bool = False) -> Words:
    """Without dates, what scrubbing would have changed and, unless `timed`, the sentences that only tell the time."""
    if not timed:
        prompt = _HEADED.sub(lambda found: "" if _only_tells_the_time(found[0]) else found[0], prompt)
    return tuple(chain.from_iterable(_words_of_line(line, timed) for line in prompt.splitlines()))[:-1]


def _only_tells_the_time(headed: str) -> bool:
    return "DATE" not in without_dates(headed.splitlines()[0]) and _tells_the_time(without_dates(headed))


@lru_cache(maxsize=4096)
def _words_of_line(line: str, timed: bool) -> Words:
    """Most lines come again with every call, even where one of them holds the time."""
    sentences = _SENTENCE_END.split(without_dates(PERSONAL.sub("CONTACT", line)))
    kept = (one for one in sentences if one.strip() and (timed or not _tells_the_time(one)))
    return tuple(word for one in kept for word in (*_WORD.findall(one), "\n"))


def _tells_the_time(sentence: str) -> bool:
    if "DATE" not in sentence:
        return False
    words = set(_LETTERS.findall(_ZONE.sub(" ", sentence.replace("DATE", " ")).lower()))
    return words <= english.TELLING_THE_TIME and not words.isdisjoint(english.OF_THE_PRESENT)


def _first(run: Sequence[str]) -> int:
    return crc32("".join(run[:1]).encode(errors="surrogatepass")) & 0xFF


def _hash(run: Sequence[str]) -> str:
    return blake2b(" ".join(run).encode(errors="surrogatepass"), digest_size=8).hexdigest()
