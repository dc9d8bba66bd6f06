"""Templates for the texts of a chore. What varies between occasions is a placeholder, and equal ones are one."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import regex

from wellworn.language.dates import ISO_DATE
from wellworn.learning.chores.file_changes import shared_start
from wellworn.learning.chores.occasions import Occasion
from wellworn.learning.scopes import UnsettledError
from wellworn.routines.templates import escape

NEARLY_ALL = 0.8
DATE = re.compile(ISO_DATE)
VERSION = re.compile(r"\d+(?:\.\d+)+(?:[-.+]?(?:a|b|rc|alpha|beta|dev|post)\.?\d*(?![^\W_]))?")

_TOKEN = re.compile(rf"v(?=\d+\.\d)|{DATE.pattern}|{VERSION.pattern}|[^\W_]+|.", re.DOTALL)
_JOINS = re.compile(r"[^\W_]+|[-._]")
_PROSE = re.compile(r"[^\W_]+|[ .,!?]")
_MOST_PLACEHOLDERS = 12
_MOST_TOKENS = 4_000
_USUAL_WORDING = 0.5
_FORMS: dict[str, Callable[[str], str]] = {
    "{}": str,
    "upper({})": str.upper,
    "lower({})": str.lower,
    "capitalize({})": str.capitalize,
    '{}.replace("-", "_")': lambda value: value.replace("-", "_"),
}

Values: TypeAlias = Mapping[Occasion, str]


@dataclass(eq=False)
class Placeholder:
    values: Values
    expression: str = ""
    """Set once it is known whether it is an input or comes from a step."""

    @property
    def options(self) -> list[str]:
        """Its values, if they recur so often that it seems to pick among them."""
        values = list(dict.fromkeys(self.values.values()))
        return values if 1 < len(values) < NEARLY_ALL * len(self.values) else []


class Use(NamedTuple):
    placeholder: Placeholder
    form: str = "{}"

    def on(self, occasion: Occasion) -> str | None:
        value = self.placeholder.values.get(occasion)
        return None if value is None else _FORMS[self.form](value)


TextTemplate: TypeAlias = tuple[str | Use, ...]


@dataclass(eq=False)
class Column:
    """One text of one step, as each occasion had it."""

    texts: Values
    label: str = ""
    """What stands before it, or the name of its argument."""
    wording: bool = False
    """Whether the usual way to put it will do for all."""
    one_value: bool = False
    """Whether words that all its texts happen to share are part of what varies."""
    marked: dict[Occasion, TextTemplate] = field(default_factory=dict)
    template: TextTemplate | None = None

    def __post_init__(self) -> None:
        self.marked = {occasion: tokens(text) for occasion, text in self.texts.items()}

    def fits(self, template: TextTemplate) -> int:
        return sum(filled(template, occasion) == text for occasion, text in self.texts.items())

    def usual(self) -> tuple[TextTemplate, int]:
        """The template that gives the most of the texts, and how many it gives."""
        tried = [template for template, _ in Counter(self.marked.values()).most_common(8)]
        return max(((one, self.fits(one)) for one in tried), key=lambda pair: pair[1])

    @property
    def written(self) -> str:
        assert self.template is not None
        return written(self.template)


def tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


def filled(template: TextTemplate, occasion: Occasion) -> str | None:
    parts = [one if isinstance(one, str) else one.on(occasion) for one in template]
    return None if None in parts else "".join(filter(None, parts))


def written(template: TextTemplate) -> str:
    text = plain = ""
    for part in template:
        if isinstance(part, str):
            plain += part
        else:
            dollar = "${'$'}" if plain.endswith("$") else ""  # `$${` would be no expression
            text += escape(plain.removesuffix("$")) + dollar + f"${{{part.form.format(part.placeholder.expression)}}}"
            plain = ""
    return text + escape(plain)


def placeholders_in(template: TextTemplate | None) -> list[Placeholder]:
    return [one.placeholder for one in template or () if isinstance(one, Use)]


def solve(columns: Sequence[Column]) -> list[Placeholder]:
    """Give each column a template that makes all of its texts, byte for byte, from as few placeholders as will do."""
    if any(len(marked) > _MOST_TOKENS for one in columns for marked in one.marked.values()):
        raise UnsettledError("a text is too long to be a template")
    found = list(_never_constant(columns))
    for placeholder in found:
        for column in columns:
            mark(column, placeholder, always=True)
    while unsettled := [one for one in columns if not _settles(one)]:
        if len(found) >= _MOST_PLACEHOLDERS:
            raise UnsettledError("too much differs from one occasion to the next")
        exact = [one for one in unsettled if not one.wording]
        gaps = [(column, gap) for column in exact for gap in _gaps(column)]
        column, gap = max(gaps or [_of_wording(unsettled[0])], key=lambda pair: _worth(pair[0], pair[1], unsettled))
        found.append(placeholder := Placeholder(_values(column, gap)))
        for occasion, (start, end) in gap.items():
            column.marked[occasion] = (
                *column.marked[occasion][:start],
                Use(placeholder),
                *column.marked[occasion][end:],
            )
        for column in columns:
            mark(column, placeholder)
    used = {placeholder for one in columns for placeholder in placeholders_in(one.template)}
    return [one for one in found if one in used]


def mark(column: Column, placeholder: Placeholder, *, always: bool = False) -> None:
    """Put a placeholder wherever its value stands. Where the value is the same in all, that may be chance."""
    own = {placeholder.values.get(one) for one in column.texts}
    if not always and len(own) == 1 and len(column.texts) > 1:
        return
    for form in _FORMS:
        use = Use(placeholder, form)
        marked = {one: _with(template, use, one) for one, template in column.marked.items()}
        holding = sum(use in template or use.on(one) == "" for one, template in marked.items())
        if holding >= (_USUAL_WORDING if column.wording else 1) * len(marked):
            column.marked = marked


def _with(template: TextTemplate, use: Use, occasion: Occasion) -> TextTemplate:
    wanted, found, at = tokens(use.on(occasion) or ""), list[str | Use](), 0
    while at < len(template):
        here = bool(wanted) and template[at] == wanted[0] and template[at : at + len(wanted)] == wanted
        found.append(use if here else template[at])
        at += len(wanted) if here else 1
    return tuple(found)


def _settles(column: Column) -> bool:
    template, count = column.usual()
    enough = max(2, _USUAL_WORDING * len(column.texts)) if column.wording else len(column.texts)
    column.template = template if count >= min(enough, len(column.texts)) else None
    return column.template is not None


def _never_constant(columns: Sequence[Column]) -> Iterator[Placeholder]:
    """A secret, a date, or a figure that each request gave is no constant, though it has never changed."""
    seen: set[str] = set()
    everyone = list(dict.fromkeys(one for column in columns for one in column.texts))
    for secret in sorted(frozenset.intersection(*(one.secrets for one in everyone)) if everyone else ()):
        yield Placeholder(dict.fromkeys(everyone, secret))
    for column in columns:
        first, *others = (tokens(text) for text in column.texts.values())
        for figure in (one for one in first if one not in seen and all(one in other for other in others)):
            asked = VERSION.fullmatch(figure) or (figure.isdigit() and len(figure) > 1)
            if DATE.fullmatch(figure) or (asked and all(figure in tokens(one.request) for one in everyone)):
                seen.add(figure)
                yield Placeholder(dict.fromkeys(everyone, figure))


_Gap: TypeAlias = dict[Occasion, tuple[int, int]]


def _values(column: Column, gap: _Gap) -> Values:
    return {one: filled(column.marked[one][start:end], one) or "" for one, (start, end) in gap.items()}


def _of_wording(column: Column) -> tuple[Column, _Gap]:
    """A message that differs by more than figures is one placeholder."""
    gaps = list(_gaps(column))
    whole = {one: (0, len(marked)) for one, marked in column.marked.items()}
    return column, gaps[0] if gaps and all(_is_figure(column, one) for one in gaps) else whole


def _worth(source: Column, gap: _Gap, columns: Sequence[Column]) -> tuple[int, int]:
    """The placeholder that explains the most places goes first, and of equals the longest."""
    values = _values(source, gap)

    def share(texts: Values) -> float:
        return sum(holds(text, values.get(one, "")) for one, text in texts.items()) / len(texts)

    places = sum(share(one.texts) >= (0.5 if one.wording else 1) for one in columns if one is not source)
    places += all(text.count(values[one]) > 1 and values[one] for one, text in source.texts.items())
    asked = share({one: one.request[:2000] for one in values}) >= NEARLY_ALL
    asked = asked and not _is_half_a_name(source, gap) and not _is_half_a_sentence(source, gap)
    return places + asked, sum(map(len, values.values()))


def _is_half_a_name(column: Column, gap: _Gap) -> bool:
    """As `add` is of `add_users`, where the other half varies too."""
    lefts = {column.marked[one][max(0, start - 2) : start] for one, (start, _) in gap.items()}
    rights = {column.marked[one][end : end + 2][::-1] for one, (_, end) in gap.items()}
    return any(len(side) > 1 and all(one[-1:] in (("_",), ("-",)) for one in side) for side in (lefts, rights))


def _is_half_a_sentence(column: Column, gap: _Gap) -> bool:
    """As its first word is, which seems a placeholder of its own because a space always follows it."""
    return any(
        run != gap
        and all(run[one][0] <= start and end <= run[one][1] for one, (start, end) in gap.items())
        and len({value.count(" ") for value in _values(column, run).values()}) > 1
        for run in _runs(column, _differences(column))
    )


def holds(text: str, value: str) -> bool:
    """Whether a value stands in a text, and not as part of a word or figure."""
    if not value or value.lower() not in text.lower():
        return False
    return "\0{}\0".format("\0".join(tokens(value.lower()))) in "\0{}\0".format("\0".join(tokens(text.lower())))


def _gaps(column: Column) -> Iterator[_Gap]:
    """The stretches that differ: each alone, and with those that only seem apart because they share a space."""
    rows, gaps = column.marked, _differences(column)
    runs = _runs(column, gaps)
    yield from (*gaps[:_MOST_PLACEHOLDERS], *runs[:_MOST_PLACEHOLDERS])
    yield from (_widened(column, one) for one in runs[:_MOST_PLACEHOLDERS] if not _is_figure(column, one))
    if (
        column.one_value
        and not any(map(placeholders_in, rows.values()))
        and not any(_is_figure(column, one) for one in gaps)
    ):
        yield {one: (0, len(row)) for one, row in rows.items()}


def _differences(column: Column) -> list[_Gap]:
    rows = column.marked
    first = next(iter(rows.values()))
    maps = {one: _matches(first, row) for one, row in rows.items()}
    common = [at for at in range(len(first)) if all(at in found for found in maps.values())]
    edges = [dict.fromkeys(rows, -1), *({one: maps[one][at] for one in rows} for at in common)]
    edges.append({one: len(row) for one, row in rows.items()})
    gaps = [{one: (left[one] + 1, right[one]) for one in rows} for left, right in pairwise(edges)]
    return [gap for gap in gaps if any(start < end for start, end in gap.values())]


def _runs(column: Column, gaps: list[_Gap]) -> list[_Gap]:
    runs = gaps[:1]
    for gap in gaps[1:]:
        if _seem_apart(column, runs[-1], gap):
            runs[-1] = {one: (runs[-1][one][0], gap[one][1]) for one in gap}
        else:
            runs.append(gap)
    return runs


def _matches(first: TextTemplate, other: TextTemplate) -> dict[int, int]:
    start = shared_start(first, other)
    end = shared_start(first[start:][::-1], other[start:][::-1])
    blocks = SequenceMatcher(None, first[start : len(first) - end], other[start : len(other) - end], False)
    spans = [(0, 0, start), (len(first) - end, len(other) - end, end)]
    spans += [(start + here, start + there, size) for here, there, size in blocks.get_matching_blocks()]
    return {here + at: there + at for here, there, size in spans for at in range(size)}


def _is_figure(column: Column, gap: _Gap) -> bool:
    return all(VERSION.fullmatch(one) or DATE.fullmatch(one) for one in _values(column, gap).values())


def _is_prose(column: Column, gap: _Gap) -> bool:
    return any(" " in one.strip() for one in _values(column, gap).values())


def _seem_apart(column: Column, left: _Gap, right: _Gap) -> bool:
    occasion = next(iter(left))
    between = column.marked[occasion][left[occasion][1] : right[occasion][0]]
    counted = any(all(map(str.isdigit, _values(column, one).values())) for one in (left, right))
    if placeholders_in(between) or counted or _is_figure(column, left) or _is_figure(column, right):
        return False
    text, prose = "".join(map(str, between)), [_is_prose(column, one) for one in (left, right)]
    if "\n" in text:
        return any(prose) and not re.search(r"[^\W_] *[:=]|#", text)
    return re.fullmatch(r"[-._ ]+" if not any(prose) else r"[\w ,.'-]+", text) is not None


def _widened(column: Column, gap: _Gap) -> _Gap:
    """To the ends of its word, or of its sentence. Notes that all began with "Add" need not."""
    joins, occasion = _PROSE if _is_prose(column, gap) else _JOINS, next(iter(gap))
    row, (start, end) = column.marked[occasion], gap[occasion]

    def reach(step: int, edge: int) -> int:
        count = 0
        while (
            0 <= (at := edge + step * count) < len(row) and isinstance(part := row[at], str) and joins.fullmatch(part)
        ):
            places = {one: span[step > 0] - (step < 0) + step * count for one, span in gap.items()}
            if not all(place >= 0 and column.marked[one][place:][:1] == (part,) for one, place in places.items()):
                break
            count += 1
        while count and row[edge + step * (count - 1)] in (" ", "-", "_", *("." * (step < 0))):
            count -= 1
        return count

    back, forth = reach(-1, start - 1), reach(1, end)
    return {one: (span[0] - back, span[1] + forth) for one, span in gap.items()}


def values_for(texts: Sequence[tuple[TextTemplate, str]]) -> dict[Placeholder, str]:
    """The values with which templates give their texts, as far as any do. The plainest are asked first."""
    found: dict[Placeholder, str] = {}
    for template, text in sorted(texts, key=lambda pair: len(set(placeholders_in(pair[0])))):
        pattern, named = "", list[Placeholder]()
        for part in template:
            if isinstance(part, str):
                pattern += re.escape(part)
            elif part.placeholder in found:
                pattern += re.escape(_FORMS[part.form](found[part.placeholder]))
            elif part.form != "{}" or part.placeholder in named:
                pattern += "(?:.*?)"
            else:
                named.append(part.placeholder)
                shapes = (one for one in (VERSION, DATE) if all(map(one.fullmatch, part.placeholder.values.values())))
                pattern += f"({next((one.pattern for one in shapes), '.*?')})"
        try:
            match = regex.fullmatch(pattern, text, regex.DOTALL, timeout=0.2)
        except TimeoutError:
            continue
        found |= dict(zip(named, match.groups(), strict=True)) if match else {}
    return found
