"""Which of the agent's deeds a text asks for, and of what."""

import re
from dataclasses import dataclass
from functools import lru_cache

from wellworn.deciding.recent_features import SAME_DEED
from wellworn.language import english
from wellworn.language.options import Token, tokens
from wellworn.language.words import Text, stem, stems, text_of

_SENTENCE_END = re.compile(r"[.!?](?=\s|\Z)")
_LONGEST_REACH = 400
"""Characters from a deed to a thing that it is done to, as in a list under a heading."""
_NEAREST = 3
"""Words from a deed to its object."""
_THE_OTHERS = stems(frozenset({"else", "further", "more", "other"}))
_DEFINITE = frozenset({"my", "our", "that", "the", "these", "this", "those", "your"})
_OF_MIND = re.compile(r"(?i) (?:my|our|your|of) (?:mind|heart)| (?:of|in(?: my| our)?) plans?\b")
_STIPULATES = re.compile(
    r"(?i)\b(?:only if|unless|otherwise|as long as|if [^.,?!]{0,40}(?:n['\u2019]t|\bnot|cannot)"
    r"|if (?:that|this|it)(?: is|'s) possible|is that possible|is there any way)\b"
)
_UNDOES = re.compile(
    r"(?i)\b(cancel|dispute|recall|reverse|stop|undo) (?:the|that|this|my|an?)((?: \S*[^\s.,;!?]){1,3})"
)
_PUTS_OFF = re.compile(
    r"(?i)\b(?:re-?think|reconsider|think (?:it over|about (?:it|this|that)(?![,.]? I))|before (?:I )?(?:decid|confirm)"
    r"|hold (?:on|off)|not (?:sure|ready) (?:yet|if|whether|I|about)|never ?mind|(?:want|like|decided) to keep it)"
)


@dataclass(frozen=True, slots=True)
class Deeds:
    """The verbs of a job's writes and of the agent's others, as `deed_of` gives them."""

    own: frozenset[str] = frozenset()
    rivals: frozenset[str] = frozenset()
    thing: str = ""
    """The last word in the name of the job's write."""
    other_things: frozenset[str] = frozenset()
    """The same for the writes that do the job's own deed to something else."""
    since: int = -1
    """The position of the latest of those. What was asked for before it may have been met."""

    def over(self, text: str, start: int, *, listed: bool = False) -> str:
        """Whether what starts here is spoken of under the job's "own" deed, under a "rival" one, or under none.

        That is the deed before it in its sentence, or else the one after it. If things may be `listed`, a line break
        does not end the sentence.
        """
        if not self.rivals:
            return ""
        ends = _ends_in(text, listed)
        since = max([start - _LONGEST_REACH, *(end for end in ends if end <= start)])
        until = min([len(text), *(end for end in ends if end > start)])
        found = [one for one in _deeds_in(text, self.own | self.rivals) if since <= one[0] < until]
        before = [deeds for at, deeds in found if at < start]
        deeds = before[-1] if before else found[0][1] if found and not listed else frozenset()
        return "own" if deeds & self.own else "rival" if deeds else ""

    def is_undone_in(self, text: str) -> bool:
        """Whether a text wants the job's own deed undone."""
        undoing = (one for one in _UNDOES.finditer(text) if stem(one[1].lower()) not in self.own)
        return any(_deeds_in(one[2], self.own) for one in undoing)

    def wanted_in(self, text: str) -> str:
        """Whether a text asks for the job's "own" deed, only for a "rival" one, or for none."""
        asked = [deeds for at, deeds in _deeds_in(text, self.own | self.rivals) if not _is_old_news(text, at)]
        return "own" if any(deeds & self.own for deeds in asked) else "rival" if asked else ""

    def is_declined_in(self, text: str) -> bool:
        """Whether a text names the job's own deed only to say no to it. "Change nothing else" does not."""
        said = tokens(text)
        places = [at for at, one in enumerate(said) if SAME_DEED.get(one.word, one.word) in self.own]
        return bool(places) and all(
            said[at].denied and _THE_OTHERS.isdisjoint(one.word for one in said[at : at + 4]) for at in places
        )

    def is_for_another_thing(self, text: Text, slots: frozenset[str]) -> bool:
        """Whether a text wants the job's own deed done to what another write deals with.

        One of the job's `slots` may be named anywhere, so it counts only as the deed's very object.
        """
        for sentence in text.sentences if self.other_things else ():
            said = tokens(sentence.raw)
            deeds = [at for at, one in enumerate(said) if SAME_DEED.get(one.word, one.word) in self.own]
            for at, one in enumerate(said):
                reach = _NEAREST if one.word in slots else len(said)
                if one.word in self.other_things and not one.denied and any(-1 <= at - it <= reach for it in deeds):
                    return True
        return False


@lru_cache(maxsize=256)
def _ends_in(text: str, listed: bool) -> tuple[int, ...]:
    breaks = () if listed else (one.start() for one in re.finditer("\n", text))
    return *(one.end() for one in _SENTENCE_END.finditer(text)), *breaks


@lru_cache(maxsize=2048)
def _deeds_in(text: str, known: frozenset[str]) -> tuple[tuple[int, frozenset[str]], ...]:
    """Where a text names deeds that it does not deny. Those of "cancel or return" stand together."""
    found: list[tuple[Token, frozenset[str]]] = []
    for token in tokens(text):
        deed = SAME_DEED.get(token.word, token.word)
        if deed in known and not token.denied and not _OF_MIND.match(text, token.end):
            joined = found and text[found[-1][0].end : token.start].strip() in ("or", "/")
            found.append((token, frozenset({deed}).union(found[-1][1] if joined else ())))
    return tuple((token.start, deeds) for token, deeds in found)


def _is_old_news(text: str, start: int) -> bool:
    """Whether a word for a deed points at one that is known, as "the quick return" and "my cancelled order" do."""
    before = text_of(re.split(r"[.,;!?\n]", text[max(0, start - 40) : start])[-1]).words[-2:]
    plain = bool(before) and before[-1] not in english.FUNCTION_WORDS and before[-1] != "please"
    return bool(before) and (before[-1] in _DEFINITE or (plain and before[0] in _DEFINITE))


def asks_anew(message: Text, phrase: Text) -> bool:
    """Whether a message names a deed in any other way than as one that is known."""
    starts = (one.start for one in tokens(message.raw) if phrase.sequence and one.word == phrase.sequence[0])
    return any(not _is_old_news(message.raw, start) for start in starts)


def stipulates(message: Text) -> bool:
    """Whether what a message asks for hangs on a condition, which a read-back would pass over."""
    return _STIPULATES.search(message.raw) is not None


def puts_off(message: Text) -> bool:
    return _PUTS_OFF.search(message.raw) is not None
