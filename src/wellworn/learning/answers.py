"""What a routine keeps of an answer: all of it, or the words in it that have a certain shape."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from wellworn.deciding.spans import matches
from wellworn.learning.drafts import identifier
from wellworn.learning.scopes import ENOUGH, Scope, calls_in
from wellworn.learning.segments import Speech
from wellworn.learning.shapes import Sample, shape_of
from wellworn.messages.model import Json
from wellworn.messages.results import spelled
from wellworn.routines.model import AskUser, Collect, Input, SetVar, Step, Verify

_WORDS = "({} + ' ').replace('. ', ' ').replace(', ', ' ').split(' ')"


def asking(question: str, answers: Sequence[tuple[Scope, str]], taken: set[str]) -> list[Step]:
    """The steps that ask a question and take later arguments from its answer. Each scope gets the variables.

    `collect` takes one value from an answer. Several, such as a first and a last day, are picked out by their order.
    """
    whole, parts = _uses(answers)
    by_shape: dict[str, list[str]] = defaultdict(list)
    for name, samples in parts.items():
        if shape := shape_of([Sample(at.group, value, value) for at, value in samples], "user"):
            pattern = shape.input.pattern or "|".join(map(re.escape, shape.input.choices))
            by_shape[pattern].append(name)
    if len(parts) == len(by_shape) == 1 and not whole and _can_collect(pattern := min(by_shape), answers):
        variable = _named(parts, taken)
        for scope, answer in answers:
            scope.set(variable, collected(pattern, answer))
        return [Collect(variable, pattern, question)]
    variable = _named(whole[:1] or [" and ".join(list(parts)[:3]) if len(parts) > 1 else _label(answers)], taken)
    for scope, answer in answers:
        scope.set(variable, answer)
    steps: list[Step] = [AskUser(question, variable)]
    for pattern, names in by_shape.items():
        steps += _picking(variable, pattern, {name: parts[name] for name in names}, [at for at, _ in answers], taken)
    return steps


def collected(pattern: str, answer: str) -> Json:
    """What `collect` takes from an answer, or None if it would ask again."""
    found = {value for value, _, _ in matches(Input(pattern=pattern), answer)}
    return found.pop() if len(found) == 1 else None


def _can_collect(pattern: str, answers: Sequence[tuple[Scope, str]]) -> bool:
    """Not if an earlier answer holds such a value, since `collect` would take that and not ask."""
    earlier = (one for scope, _ in answers for one in scope.segment.acts if one not in scope.left)
    if any(isinstance(one, Speech) and any(matches(Input(pattern=pattern), one.answer)) for one in earlier):
        return False
    return sum(collected(pattern, answer) is not None for _, answer in answers) >= ENOUGH * len(answers)


def _label(answers: Sequence[tuple[Scope, str]]) -> str:
    """The word with which the agent later introduces the answer, as in "Cause: …"."""
    labels = {
        found[1].lower() if (found := re.search(rf"([A-Za-z]+): {re.escape(answer)}", last.text)) else ""
        for scope, answer in answers
        if isinstance(last := scope.left[-1], Speech)
    }
    return (labels.pop() if len(labels) == 1 else "") or "answer"


def _uses(answers: Sequence[tuple[Scope, str]]) -> tuple[list[str], dict[str, list[tuple[Scope, str]]]]:
    """The later arguments that are the whole answer, and those that are a word of it, with their values."""
    found: dict[str, list[tuple[Scope, str]]] = defaultdict(list)
    seen: dict[str, int] = defaultdict(int)
    for scope, answer in answers:
        words = {answer, *f"{answer} ".replace(". ", " ").replace(", ", " ").split(" ")}
        firsts: dict[str, str] = {}
        for exchange in calls_in(scope.left):
            for name, value in _scalars(exchange.call.arguments):
                firsts.setdefault(name, value)
        for name, value in firsts.items():
            seen[name] += 1
            if value in words and value not in scope.known.values():
                found[name].append((scope, value))
    said = dict(answers)
    used = {name: samples for name, samples in found.items() if len(samples) >= ENOUGH * seen[name]}
    whole = [name for name, samples in used.items() if all(value == said[at] for at, value in samples)]
    return whole, {name: samples for name, samples in used.items() if name not in whole}


def _scalars(arguments: dict[str, Json]) -> Iterator[tuple[str, str]]:
    for name, value in arguments.items():
        if isinstance(value, dict):
            yield from _scalars(value)
        elif type(value) in (str, int, float) and value != "":
            yield name, spelled(value)


def _picking(
    variable: str, pattern: str, parts: dict[str, list[tuple[Scope, str]]], scopes: Sequence[Scope], taken: set[str]
) -> list[Step]:
    matches = f"${{{_WORDS.format(variable)}.filter(word, word.matches({_quoted(f'^(?:{pattern})$')}))}}"
    found = {scope: scope.value(matches) for scope in scopes}
    if any(words is None for words in found.values()):
        return []
    positions: dict[int, str] = {}
    for name, samples in parts.items():
        for position in range(len(parts)):
            if sum(found[at][position : position + 1] == [value] for at, value in samples) >= ENOUGH * len(samples):
                positions.setdefault(position, name)
    count = len(positions)
    if not count or max(positions) >= count or sum(len(one) == count for one in found.values()) < ENOUGH * len(found):
        return []
    listed = _named(["given"], taken)
    names = [_named([positions[position]], taken) for position in range(count)]
    for scope in (one for one in scopes if len(found[one]) == count):
        for name, value in zip(names, found[scope], strict=True):
            scope.set(name, value)
    return [
        SetVar({listed: matches}),
        Verify(f"size({listed}) == {count}", f"The answer must give {' and '.join(names)}, in the form {pattern}"),
        SetVar({name: f"${{{listed}[{position}]}}" for position, name in enumerate(names)}),
    ]


def _quoted(pattern: str) -> str:
    return json.dumps(pattern) if "'" in pattern else f"r'{pattern}'"


def _named(parts: Collection[str], taken: set[str]) -> str:
    taken.add(name := identifier(parts, taken))
    return name
