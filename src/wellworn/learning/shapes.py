"""From the values that an argument has had to a description of all its likely values."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import regex

from wellworn.learning.episodes import FEWEST_GROUPS
from wellworn.messages.model import Json
from wellworn.messages.results import spelled
from wellworn.routines.model import Input, InputOrigin, InputType

_ENOUGH = 0.9
_MOST_CHOICES = 8
_MOST_PHRASES = 40
_NAME = r"\p{Lu}[\p{L}'-]*\p{Ll}"
_GENERAL = (
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    _NAME,
    rf"{_NAME}(?: {_NAME})+",
    rf"{_NAME}(?: {_NAME})*",
    r"\d+(?:\.\d+)?",
)
_LABEL = re.compile(r"\b(?:[A-Za-z_]+ ){0,2}[A-Za-z_]+[ :=\"'`]+$")
_LAST_RESORTS = (r"[\w-]*\d[\w-]*", r"[\w.-]*[/.][\w./-]*\w", r"\p{L}+")


@dataclass(frozen=True, slots=True)
class Sample:
    group: str
    value: Json
    said: str
    """How the text spelled it."""


@dataclass(frozen=True, slots=True)
class Shape:
    """How to find a value in a text, and how to mend it into the argument."""

    input: Input
    prefix: str = ""
    function: str = ""

    def template(self, variable: str) -> str:
        return self.prefix + (f"${{{self.function}({variable})}}" if self.function else f"${{{variable}}}")


def shape_of(samples: Sequence[Sample], source: InputOrigin) -> Shape | None:
    """None if the values are too various to describe without listing them."""
    kind = _type_of([sample.value for sample in samples])
    if kind is None:
        return None
    if choices := _choices(samples, _MOST_CHOICES):
        return Shape(Input(type=kind, source=source, choices=choices))
    prefix = _added_prefix(samples) if kind == "string" else ""
    values = [spelled(sample.value).removeprefix(prefix) for sample in samples]
    pattern = _pattern(values, [sample.group for sample in samples])
    if pattern is None:
        choices = _choices(samples, _MOST_PHRASES)
        return Shape(Input(type=kind, source=source, choices=choices)) if choices else None
    recased = [value for value, one in zip(values, samples, strict=True) if not one.said.endswith(value)]
    changes = {"upper": str.upper, "lower": str.lower, "title": str.title}
    function = next((name for name, change in changes.items() if all(change(one) == one for one in values)), "")
    if len(recased) < FEWEST_GROUPS or not function:
        return Shape(Input(type=kind, source=source, pattern=pattern), prefix)
    return Shape(Input(type=kind, source=source, pattern=f"(?i:{pattern})"), prefix, function)


def labelled_shape(samples: Sequence[tuple[str, str]]) -> Shape | None:
    """For a secret in each of some prompts: by the words before it, since even its shape would give much away."""
    labels = {_LABEL.search(prompt.partition(value)[0][-80:]) for prompt, value in samples}
    if len(texts := {label[0] if label else "" for label in labels}) != 1 or not (label := texts.pop()):
        return None
    pattern = rf"(?<={regex.escape(label, literal_spaces=True)})\S*[^\s.,;\"'`)]"
    found = all(set(regex.findall(pattern, prompt)) == {value} for prompt, value in samples)
    return Shape(Input(source="prompt", pattern=pattern)) if found else None


def _type_of(values: Sequence[Json]) -> InputType | None:
    kinds = set(map(type, values))
    return "string" if kinds == {str} else "integer" if kinds == {int} else "number" if kinds <= {int, float} else None


def _choices(samples: Sequence[Sample], most: int) -> dict[str, Json]:
    """The values, if they are few, are words, and are each common to several users."""
    groups: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        if isinstance(sample.value, str) and not re.search(r"[\d@]", sample.value):
            groups[sample.value].add(sample.group)
    shared = sorted(value for value, users in groups.items() if len(users) >= FEWEST_GROUPS)
    covered = sum(sample.value in shared for sample in samples)
    return {value: value for value in shared} if len(shared) <= most and covered >= _ENOUGH * len(samples) else {}


def _added_prefix(samples: Sequence[Sample]) -> str:
    """What all values start with and users sometimes leave out, such as `#`."""
    left_out = Counter(one.value[: -len(one.said)] for one in samples if len(one.said) < len(one.value))
    for prefix, count in left_out.most_common():
        if count >= 2 and "$" not in prefix and all(sample.value.startswith(prefix) for sample in samples):
            return str(prefix)
    return ""


def _pattern(values: Sequence[str], groups: Sequence[str]) -> str | None:
    def covers(pattern: str) -> bool:
        return sum(regex.fullmatch(pattern, value) is not None for value in values) >= _ENOUGH * len(values)

    worded = _GENERAL[:-1] if covers(_GENERAL[0]) or not any(map(str.isdigit, "".join(values))) else ()
    return next(filter(covers, (*worded, _by_runs(values, groups), _code(values), *_GENERAL, *_LAST_RESORTS)), None)


def _class_of(character: str) -> str:
    if character.isdigit():
        return r"\d"
    return "[A-Z]" if character.isupper() else "[a-z]" if character.islower() else re.escape(character)


def _repeat(lengths: Sequence[int]) -> str:
    if min(lengths) != max(lengths):
        return "+"
    return "" if lengths[0] == 1 else f"{{{lengths[0]}}}"


def _by_runs(values: Sequence[str], groups: Sequence[str]) -> str:
    """The commonest sequence of runs of capitals, letters, digits and marks. A run that never varies stays as it is."""
    runs = [[(kind, "".join(run)) for kind, run in groupby(value, _class_of)] for value in values]
    outline = Counter(tuple(kind for kind, _ in one) for one in runs).most_common(1)[0][0]
    alike = [at for at, one in enumerate(runs) if tuple(kind for kind, _ in one) == outline]
    shared = len({groups[at] for at in alike}) >= FEWEST_GROUPS and len(outline) > 1
    parts = []
    for position, kind in enumerate(outline):
        texts = [runs[at][position][1] for at in alike]
        fixed = shared and len(set(texts)) == 1 and kind != r"\d"
        parts.append(re.escape(texts[0]) if fixed else kind + _repeat([len(text) for text in texts]))
    return "".join(parts).replace("\\-", "-").replace("\\#", "#").replace("\\ ", " ")


def _code(values: Sequence[str]) -> str:
    return "[A-Z0-9]" + _repeat([len(value) for value in values])
