"""What a guard goes by, in plain words. The names of its features are made in `deciding`, and never change."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from wellworn.language import english
from wellworn.language.words import Stemmer, stem, words
from wellworn.routines.guards import OPENING, REPLY, START, Guard

_Wording: TypeAlias = str | Callable[[re.Match[str]], str]

_SHOWN = 5
_SHAPES = {
    "figure": "a number",
    "function word": "a small word such as “the”",
    "capital": "a capitalised word",
    "word": "an ordinary word",
    "mark": "a punctuation mark",
    "nothing": "the edge of the message",
}
_EVIDENCE = {
    "place": "its number in the list",
    "id": "its id",
    "name": "its name",
    "detail": "one of its details",
    "word": "one of its words",
    "form": "its form, such as that of a date",
    "bare": "a bare answer",
    "all": "a word for all of them",
}
_WISHES = {
    "own deed": "speaks of what this job does",
    "own verb": "has the verb in this job's name",
    "own thing": "names the thing that this job acts on",
    "own deed and thing": "names both what this job does and what it acts on",
    "own deed denied": "says not to do what this job does",
    "rival deed": "speaks of what another job does",
    "rival thing": "wants the same done to something else",
}
_TEXTS = {
    "request": "the user's last message",
    "latest wish": "the user's latest wish",
    "matter": "the talk on this matter",
    "reply": "the agent's last reply",
    "reply's end": "the end of the agent's last reply",
    "read-back": "the agent's last reply",
    "talk": "the user's recent messages",
    "replies": "one of the agent's replies",
}
_SLOTS = {
    "is next": "is the next thing to ask for",
    "unsaid": "has not been given",
    "unclear": "was given, but not clearly",
    "settled by a part": "was named by just one of the things that it holds",
    "by default": "takes its usual value",
    "the only option": "has only one option",
    "named just now": "was given in the last message",
    "named among those left out": "was given as one that is not on offer",
    "settled by the customer": "was given by the user",
    "settled by the model": "was given by the agent",
}
_REQUESTS = {
    "asks": "has a question mark",
    "asks for information": "asks what, when, where or how",
    "adds something": "adds a further request",
    "agrees": "begins with a yes",
    "refuses": "begins with a no",
    "denies": "has a “no” or a “not” in it",
    "thanks": "says thanks",
    "changes its mind": "shows a change of mind",
    "has a condition": "sets a condition",
    "has a figure": "holds a number or an id",
    "has a new figure": "holds a number that the agent had not said",
    "has a new name": "holds a name that no result has held",
    "has a name": "holds a person's name",
    "has an address": "holds an email address",
    "names a deed": "asks for something to be done",
    "of all": "speaks of “all” or “every”",
}
_WORDS = {
    "said": "the user's last message has {}",
    "unprompted": "the user said {} without being asked",
    "once said": "the user has lately said {}",
    "unmet": "the user said {}, which no result has held",
    "wants": "the user has lately said {}, as in a tool's name",
    "wants now": "the user's last message has {}, as in a tool's name",
    "asked": "the agent's last question has {}",
    "open": "the user has lately said {}, and no tool has dealt with that",
    "open now": "the user's last message has {}, and no tool has dealt with that",
    "open in read-back": "the agent's last reply has {}, and no tool has dealt with that",
    "near": "the user said {} in one sentence with the value",
    "wanted for it": "the user said {} of the value",
    "last wanted for it": "the user last said {} of the value",
    "deed for it": "the user wants to {} it",
    "clause": "{} comes earlier in the value's clause",
    "is": "the value is {}",
    "previous": "the value comes right after {}",
    "second previous": "the value comes two words after {}",
    "third previous": "the value comes three words after {}",
    "next": "the value comes right before {}",
    "field": "the latest result has the field {}",
}
_AGES = ("the user's last message", "the user's message before last", "an earlier message of the user's")
_SPEAKERS = {"customer": "the user named the value", "model": "the agent named the value", None: "the value was named"}
_WHOLE = {
    "a known word": "the request has a word that it knows from the history",
    "several known words": "the request has several words that it knows from the history",
    "unknown words": "the request has many words that it does not know",
    "share of unknown words": "much of the request is words that it does not know",
    "doubt about inputs": "it is unsure of its inputs",
    "denied, or said of another person": "the value is denied, or said of another person",
    "the customer's own": "the user calls the value their own",
    "another person's": "the user calls the value someone else's",
    "failed before": "a call with this value has failed before",
    "follows user": "the user has just written",
    "follows consent": "the user has just said yes",
    "job asks": "its first step here would be a question",
    "job reads": "its first step here would be a look-up",
    "job reads back": "it already has all that it needs to read back",
    "job asks after a question for a yes": "it would ask a question, and the agent has just asked for a yes",
    "job reads after a question for a yes": "it would look something up, and the agent has just asked for a yes",
    "job reads back after a question for a yes": "it would read back, and the agent has just asked for a yes",
    "under its own deed, by the customer": "the user named it as what this job is to be done to",
    "under its own deed, by the model": "the agent named it as what this job is to be done to",
    "under its rival deed, by the customer": "the user named it as what another job is to be done to",
    "under its rival deed, by the model": "the agent named it as what another job is to be done to",
    "matter adds something": "the user speaks of more than one thing",
    "matter has a rival deed": "the user has asked for what another job does",
    "matter has a condition": "the user has set a condition",
    "reply asks for a yes": "the agent's last reply asks for a yes",
    "reply denies": "the agent's last reply refuses something",
    "several asked for and one done": "the user asked for several things, and one was done",
    "deed of the request not done": "something that the user asked for has not been done",
    "sum not yet told": "the agent's last reply names no sum of money",
    "another record in the last exchange": "the last exchange also named another record",
    "another of its list named": "the user named another value of the same list",
    "next of its list": "all values before it in its list have been looked up",
    "end of its list": "the value is the last in its list",
    "last of its list": "all other values of its list have been looked up",
    "talk of all": "the user has lately spoken of “all” or “every”",
    "talk has another id": "the user gave another id, which has not been used",
    "talk met": "this tool's results hold much of what the user asked for",
    "talk met just now": "this tool's latest result holds much of what the user asked for",
    "talk met by none": "this tool's results hold nothing that the user asked for",
    "talk met better than before": "this tool's latest result fits the request better than the earlier ones",
}


def _one_of(table: Mapping[str, str]) -> str:
    return f"({'|'.join(map(re.escape, sorted(table, key=len, reverse=True)))})"


def _count(digits: str, cap: int, noun: str) -> str:
    """Features count only up to a cap."""
    number = int(digits)
    return f"{number or 'no'}{' or more' if number >= cap else ''} {noun}{'' if 1 == number < cap else 's'}"


def _length(bits: str, cap: int) -> str:
    least = 2 ** int(bits) // 2
    if int(bits) < 2:
        return _count(bits, cap, "word")
    return f"{least} or more words" if int(bits) >= cap else f"{least} to {2 * least - 1} words"


def _slot(found: re.Match[str]) -> str:
    name = {"the first slot": "the first value that it needs", "a later slot": "a later value that it needs"}
    way = _SLOTS.get(found[3]) or f"was told by {_EVIDENCE.get(found[4], found[4])}"
    return f"{name.get(found[1]) or f'“{found[2]}”'} {way}"


def _subject(name: str) -> str:
    field = name.removeprefix("outer ")
    own = {"value": "the value", "label": "the value's label"}
    return own.get(name) or f"the “{field}” of the {'record' if field == name else 'surrounding record'}"


_SHAPE, _WAY = _one_of(_SHAPES), _one_of(_EVIDENCE)
_FORMS: dict[str, _Wording] = {
    rf"{_one_of(_WISHES)} in the {_one_of(_TEXTS)}": lambda m: f"{_TEXTS[m[2]]} {_WISHES[m[1]]}",
    rf"(the first slot|a later slot|slot (\S+)) ({_one_of(_SLOTS)[1:-1]}|settled by (\w+))": _slot,
    rf"request {_one_of(_REQUESTS)}": lambda m: f"the user's last message {_REQUESTS[m[1]]}",
    r"request of size (\d+)": lambda m: f"the user's last message has {_length(m[1], 7)}",
    r"read-back of size (\d+)": lambda m: f"the agent's last reply has {_length(m[1], 9)}",
    r"user turn (\d+)": lambda m: f"the user has written {_count(m[1], 5, 'message')}",
    r"model has spoken (\d+) times": lambda m: f"the agent has written {_count(m[1], 4, 'message')} on this matter",
    r"matter of (\d+) messages": lambda m: f"the user has written {_count(m[1], 4, 'message')} on this matter",
    r"matter of (\d+) deeds": lambda m: f"the user has asked for {_count(m[1], 3, 'kind')} of action",
    r"talk after (\d+) writes": lambda m: f"the conversation has had {_count(m[1], 2, 'write')}",
    r"job done (\d+) times": lambda m: f"the conversation has had {_count(m[1], 2, 'such job')}",
    r"(job (?:asks|reads back|reads)) just after a slot was named": lambda m: (
        f"the user has just given a value, and {_WHOLE[m[1]]}"
    ),
    r"fresh calls (\d+)": lambda m: f"the last message was followed by {_count(m[1], 3, 'call')}",
    r"called (\d+) times": lambda m: f"this tool has had {_count(m[1], 4, 'call')} so far",
    r"called (\d+) times just now": lambda m: f"this tool has had {_count(m[1], 2, 'call')} since the last message",
    r"age (\d+)": lambda m: "the value is in " + _AGES[min(int(m[1]), 2)],
    r"position (\d+)": lambda m: f"the value has {_count(m[1], 4, 'other')} before it in its list",
    r"one of (\d+)": lambda m: f"the value's list has {_count(m[1], 5, 'item')}",
    r"(\d+) of its list fetched": lambda m: f"it has looked up {_count(m[1], 3, 'other value')} of the list",
    r"(?:follows (\S+) failed)": r"\1 has just failed",
    r"(?:follows|just did) (\S+)": r"\1 has just been called",
    r"has several (\S+)": r"\1 has been called more than once",
    r"has (\S+)": r"\1 has been called",
    r"failed (\S+)": r"a call to \1 has failed",
    rf"is {_SHAPE}": lambda m: f"the value is {_SHAPES[m[1]]}",
    rf"(after|before) {_SHAPE}": lambda m: f"the value comes {m[1]} {_SHAPES[m[2]]}",
    rf"between {_SHAPE} and {_SHAPE}": lambda m: f"the value stands between {_SHAPES[m[1]]} and {_SHAPES[m[2]]}",
    r"after (\w+)": r"the value comes soon after “\1”",
    r"by (\d+) words": lambda m: f"the value was named in {_count(m[1], 4, 'word')}",
    rf"by(?: the (customer|model))?(?:(?:'s)? {_WAY})?": lambda m: (
        _SPEAKERS[m[1]] + (f" by {_EVIDENCE[m[2]]}" if m[2] else "")
    ),
    r"another (\S+) in (read-back|request|talk|replies)": lambda m: f"{_TEXTS[m[2]]} named another “{m[1]}”",
    r"(.+?) is: (.*)": lambda m: f"{_subject(m[1])} is “{m[2]}”",
    r"(.+) in read-back": lambda m: f"the agent's last reply names {_subject(m[1])}",
    r"(.+) named( in part| just now|)": lambda m: f"the user named {_subject(m[1])}{m[2]}",
}


@dataclass(frozen=True, slots=True)
class Explained:
    question: str
    threshold: float
    speaks_for: tuple[str, ...]
    speaks_against: tuple[str, ...]


def explain(guards: Mapping[str, Guard], texts: Iterable[str]) -> list[Explained]:
    """The guard on the start comes first. Features hold stems, and `texts` show which words those stand for."""
    seen = Counter(word for text in texts for word in words(text))
    deeds = sorted(english.DEEDS | english.CHANGES, key=lambda one: (-len(one), one))
    stemmers: dict[Stemmer, None] = dict.fromkeys([stem, *(guard.stemmer for guard in guards.values())])
    known = [*(word for word, _ in reversed(seen.most_common())), *deeds]
    spelled = {stemmer(word): word for word in known for stemmer in stemmers}

    def strongest(guard: Guard, side: int) -> tuple[str, ...]:
        ranked = sorted(
            (name for name, it in guard.weights.items() if it * side > 0), key=lambda name: -side * guard.weights[name]
        )
        return tuple(dict.fromkeys(in_words(name, spelled) for name in ranked[: 3 * _SHOWN]))[:_SHOWN]

    return [
        Explained(_question(key), guard.threshold, strongest(guard, 1), strongest(guard, -1))
        for key, guard in sorted(guards.items(), key=lambda pair: pair[0] != START)
    ]


def in_words(feature: str, spelled: Mapping[str, str]) -> str:
    """A feature that has no wording here keeps its name."""
    kind, colon, word = feature.partition(": ")
    if colon and kind in _WORDS:
        return _WORDS[kind].format(f"“{spelled.get(word, word)}”" if word else _SHAPES["nothing"])
    if feature in _WHOLE:
        return _WHOLE[feature]
    if deed := re.fullmatch(r"deed (\S+)( now)?", feature):
        return f"the user {'now asks' if deed[2] else 'has lately asked'} to {spelled.get(deed[1], deed[1])} something"
    for pattern, wording in _FORMS.items():
        if found := re.fullmatch(pattern, feature):
            return found.expand(wording) if isinstance(wording, str) else wording(found)
    return feature


def _question(key: str) -> str:
    kind, _, name = key.partition(" ")
    if key == OPENING:
        return "Is this job wanted surely enough to open with a question?"
    if key in (START, REPLY):
        return "Is this the job that the user wants?" if key == START else "Would the agent say this now?"
    return f"Would the agent call {name} now?" if kind == "call" else f"Are these the words that give “{name}”?"
