"""Names for routines, inputs and variables that say what they are."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, count

from wellworn.deciding.requests import SLOT
from wellworn.language import dates, english
from wellworn.language.everyday import EVERYDAY
from wellworn.language.words import name_words, stem, text_of
from wellworn.learning.drafts import Draft, deed_phrase, identifier, listed, spaced
from wellworn.learning.segments import Segment
from wellworn.routines.model import Routine, called_tools

_LED = re.compile(r"\b(about|at|by|for|from|in|on|since|to|with) '?\{(\w+)")
_ORDINALS = dates.ORDINALS[1:10]


def fresh(names: Sequence[str], taken: Collection[str]) -> str:
    """The first of the names that is free. Failing that, the first with a word before it: `second_recipient`."""
    counted = (f"{word}_{names[0]}" for word in _ORDINALS)
    others = ("other_" * times + names[0] for times in count(1))
    return next(name for name in chain(names, counted, others) if name not in taken)


def from_its_verb(tool: str) -> list[str]:
    """The words of a tool's name, without the service that stands before its verb."""
    words = name_words(tool) or ["call"]
    verbs = english.DEEDS | english.READ_VERBS
    return words[next((at for at, word in enumerate(words[:-1]) if word in verbs), 0) :]


def job_name(tool: str, taken: Collection[str]) -> str:
    short = [word for word in deed_phrase(tool).split() if word != "the"]
    ways = (identifier(short), identifier([tool]), identifier([tool, "job"]), identifier(["learned", tool]))
    return fresh(ways, taken)


def named_chore(routine: Routine, segments: Sequence[Segment], taken: Collection[str]) -> Routine:
    """By the words that nearly every request has, or else by its first and last tools."""
    counts = Counter(word for one in segments for word in one.request.content)
    idle = english.PLEASANTRIES | english.GREETINGS | english.REQUEST_VERBS
    words = (word for word in segments[0].request.words if word not in idle)
    shared = list(dict.fromkeys(word for word in words if counts[stem(word)] >= 0.9 * len(segments)))[:4]
    tools = called_tools(routine)
    name = fresh([identifier(shared or [tools[0], "to", tools[-1]])], taken)
    return replace(routine, name=name, description=f"The whole job: {listed([spaced(tool) for tool in tools])}.")


def told_apart(drafts: Sequence[Draft], taken: Collection[str]) -> list[Draft]:
    """Where two would share a name, each gets a word from its patterns that the other's lack."""
    marks = [_marks(one.guarded.routine) for one in drafts]
    named: list[Draft] = []
    for draft, own in zip(drafts, marks, strict=True):
        rivals = [its for one, its in zip(drafts, marks, strict=True) if one is not draft and one.name == draft.name]
        hints = [mark for mark in own if not any(mark in other for other in (draft.name, *rivals))]
        names = [
            identifier([draft.name.removesuffix(f"_by_{hint.split()[-1]}"), hint]) for hint in (hints if rivals else ())
        ]
        name = fresh([*names, draft.name, f"{draft.name}_on_request"], [*taken, *(one.name for one in named)])
        named.append(replace(draft, guarded=replace(draft.guarded, routine=replace(draft.guarded.routine, name=name))))
    return named


def _marks(routine: Routine) -> list[str]:
    """Each slot with the word that leads to it, as in `from sender`, then the slots, then the rarer words."""
    patterns = " ".join(routine.when.requests if routine.when else ())
    led = Counter(" ".join(found) for found in _LED.findall(patterns))
    words = Counter(word for word in re.findall(r"\w{3,}", SLOT.sub(" ", patterns)) if text_of(word).content)
    rarest = sorted(words, key=lambda word: (stem(word) in EVERYDAY, -words[word]))
    return [*(mark for mark, _ in led.most_common()), *(f"with {slot}" for slot in SLOT.findall(patterns)), *rarest]
