"""The lines of a read-back that is a form: the things on each, how they may be named, and which replaces which.

A line holds one thing, or several parted by semicolons.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from wellworn.language import clauses, english
from wellworn.language.clauses import tokens
from wellworn.language.english import word_set
from wellworn.language.terms import Record, is_figure, is_term, root_of, shape_of

_MOST_FIELDS = 60
NEW = word_set("new replacement")
_TO = NEW | word_set("destination receiver recipient target to")
_FROM = word_set("current from old origin sender source")
_MEANS = word_set("means method via way")
_ABSENT = english.NEGATIONS | {"false"}
_SUMS = word_set("amount cost total")
CURRENCIES = "$\u00a3\u20ac"
MORE = frozenset(map(root_of, ("additional", "extra")))
_SIZES = {"s": "small", "m": "medium", "l": "large"}

Side = Literal["from", "to", "means", "sum", ""]


class _Value(NamedTuple):
    kind: Literal["name", "id", "shown", "hidden"]
    keys: frozenset[str] = frozenset()
    """What may stand beside it, as "colour" does beside "red"."""


@dataclass(eq=False)
class Line:
    label: frozenset[str]
    side: Side
    things: list["Thing"] = field(default_factory=list)
    replaces: "Line | None" = None
    is_replaced: bool = False
    has_rival: bool = False
    """Whether another line has a value of the same shape, so that only its label or its role tells them apart."""


@dataclass(eq=False)
class Thing:
    line: Line
    place: int
    parts: list[str]
    values: dict[str, _Value] = field(default_factory=dict)
    """By every spelling."""
    original: bool = False


class Layout:
    """The `object` is the line that the deed is done to. It is empty if no label has any of the `objects`."""

    def __init__(self, lines: dict[str, str], objects: set[str], records: tuple[Record, ...]) -> None:
        self._objects = objects
        self._signs = set("".join(lines.values())).intersection(CURRENCIES)
        self.lines = [_line(label, value, records) for label, value in lines.items()]
        named = [one for one in self.lines if one.label & objects and one.side != "sum"]
        self.object = min(named, key=self._distance, default=None) or _line(" ".join(objects), "", ())
        self.lines += [] if named else [self.object]
        for line in self.lines:
            self._relate(line)
        self.things = [thing for line in self.lines for thing in line.things]
        for thing in self.things:
            self._spell(thing, records)

    def _distance(self, line: Line) -> tuple[bool, int]:
        return line.side == "to", len(line.label - self._objects)

    def _relate(self, line: Line) -> None:
        others = [one for one in self.lines if one is not line]
        if line.side == "to":
            alike = (one for one in others if one.side != "to" and _bare(one.label) == _bare(line.label))
            is_new = not line.label.isdisjoint(NEW)
            old = next(alike, self.object if is_new and not _bare(line.label) and line is not self.object else None)
            if old:
                old.side, old.is_replaced, line.replaces = "from", is_new, old if is_new else None
        if line.side == "sum":
            is_difference = any(not one.label.isdisjoint(NEW) for one in others)
            line.label |= set(map(root_of, {"amount", "difference"} if is_difference else _SUMS))
        rivals = (one for one in others if one.side not in ("sum", "means") and self.object not in (line, one))
        line.has_rival = not _shapes(line).isdisjoint(shape for one in rivals for shape in _shapes(one))

    def _spell(self, thing: Thing, records: Iterable[Record]) -> None:
        """Note the ways in which a thing may be named: by what its line shows, and by the rest of its record."""
        line = thing.line
        record = next((one for one in records if _holds(one, thing.parts)), Record(()))
        thing.original = record.original and line is not self.object
        elsewhere = {root for one in self.lines if one is not line and one.side != "sum" for root in one.label}
        for key, keys, value in _fields_of(record):
            shown = next((part for part in thing.parts if part == value or _is_keyed(part, key, value)), None)
            if shown or (keys.isdisjoint(elsewhere - line.label) and _ABSENT.isdisjoint(value.split())):
                kind: Literal["id", "hidden"] = "id" if keys & english.ID_WORDS else "hidden"
                thing.values[shown or value] = _Value("shown" if shown else kind, keys)
                if kind == "id" and is_figure(value.rpartition(" ")[2]):
                    figure = value.rpartition(" ")[2]
                    for ending in (figure, figure[-4:]) if line.side == "means" else (figure,):
                        thing.values.setdefault(ending, _Value(kind, keys))
                if re.fullmatch(r"\d+\.\d\d", value):
                    thing.values |= {sign + value: _Value("hidden", keys) for sign in self._signs}
        for part in thing.parts:
            keys = thing.values.pop(part, _Value("shown")).keys | (MORE if part.endswith(" more") else set())
            thing.values |= dict.fromkeys(spellings_of(part, line.side), _Value("shown", keys))
        old = line.replaces.things[thing.place :] if line.replaces else []
        # A new thing that is told in fewer parts than the old one has kept its name.
        kept = old[0] if old and len(old[0].parts) > len(thing.parts) else None
        if (named := kept or (thing if line is self.object and line.side != "to" else None)) and named.parts:
            words = named.parts[0].split()
            endings = (" ".join(words[at:]) for at in range(len(words)) if not at or is_term(words[at]))
            thing.values |= dict.fromkeys(endings, _Value("name", frozenset({"id"})))


def _line(label: str, value: str, records: Iterable[Record]) -> Line:
    words = set(tokens(label))
    sides: tuple[tuple[Side, bool], ...] = (
        ("sum", re.match(rf"\W*[{CURRENCIES}]\d", value) is not None),
        ("to", not words.isdisjoint(_TO)),
        ("from", not words.isdisjoint(_FROM)),
        ("means", not words.isdisjoint(_MEANS)),
    )
    line = Line(frozenset(map(root_of, filter(is_term, words))), next((side for side, holds in sides if holds), ""))
    members = [_parts(one) for one in value.split(";")]
    # Commas may part things as well as the features of one, and only a record can tell.
    if len(members) == 1 and members[0] and not any(_holds(one, members[0]) for one in records):
        members = [[part] for whole in members[0] for part in whole.split(" and ")]
    line.things = [Thing(line, place, parts) for place, parts in enumerate(members)]
    return line


def _parts(member: str) -> list[str]:
    parts = (" ".join(tokens(one)).removeprefix("and ").strip(" .") for one in re.split(r", |[()]", member))
    return [part for part in parts if part]


@lru_cache(maxsize=256)
def _fields_of(record: Record) -> list[tuple[str, frozenset[str], str]]:
    """Each field's key, the roots of that, and its value, all spelled as tokens are."""
    fields = ((tokens(key), tokens(value)) for key, value in record.fields[:_MOST_FIELDS])
    return [(" ".join(key), frozenset(map(root_of, filter(is_term, key))), " ".join(value)) for key, value in fields]


@lru_cache(maxsize=256)
def _words_of(record: Record) -> frozenset[str]:
    return frozenset(word for key, _, value in _fields_of(record) for word in f"{key} {value}".split())


def _holds(record: Record, parts: list[str]) -> bool:
    """Whether a record has the first of these parts, and most of the rest."""
    words = _words_of(record)
    held = [words.issuperset(part.split()) for part in parts]
    return bool(held) and held[0] and 2 * sum(held) > len(held)


def _is_keyed(part: str, key: str, value: str) -> bool:
    """Whether a part is a value after its key, as "size 8" is."""
    return part.endswith(f" {value}") and f"{key} ".endswith(part.removesuffix(value))


def spellings_of(part: str, side: Side) -> list[str]:
    """A part is said whole, since "large" is not "extra large". A figure that counts nothing may stand for it."""
    words = part.split()
    if not _ABSENT.isdisjoint(words):
        return []
    figures = [word for word in words if is_figure(word) and not (word.isdigit() and len(word) < 4)]
    if len(words) == 2 and words[0].isalpha():
        # "Size M" is also "medium", and "pages 90" is "90 page".
        figures += [_SIZES[words[1]]] if words[0] == "size" and words[1] in _SIZES else []
        figures += [f"{words[1]} {words[0].removesuffix('s')}"] if words[1].isdigit() else []
    return [part.removesuffix(" yes").removesuffix(" true"), *figures, *(words[-1:] if side == "means" else ())]


def _bare(label: frozenset[str]) -> frozenset[str]:
    return label - set(map(root_of, _TO | _FROM))


def _shapes(line: Line) -> set[str]:
    words = [word for thing in line.things for part in thing.parts for word in part.split()]
    return {
        "time" if word in clauses.TIMES else shape_of(word)
        for word in words
        if word in clauses.TIMES or (is_figure(word) and len(word) > 3)
    }
