"""How the templates write numbers, times and code. Each gives plain text, which the template then escapes."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from datetime import datetime

from wellworn.store.columns import now

_YAML = re.compile(r"(?P<key>^[\w.-]+:(?= |$))|(?P<remark>^#.*)|(?P<value>\$\{[^}]*\})|.[^$]*")
_AGES = ((86_400, "day"), (3600, "hour"), (60, "minute"))
_DIFF = {"+": "added", "-": "removed", "@": "remark"}


def number(value: float) -> str:
    return f"{round(value):,}"


def short(value: float) -> str:
    """For a figure that is only an estimate."""
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.3g}{letter}"
    return number(value)


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min"), (1, "s")):
        if seconds >= size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def age(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    if abs(seconds) >= 30 * 86_400:
        return f"{moment:%Y-%m-%d}"
    span = next((counted(int(abs(seconds) // size), unit) for size, unit in _AGES if abs(seconds) >= size), None)
    return "just now" if span is None else f"{span} ago" if seconds > 0 else f"in {span}"


def is_ahead(moment: datetime) -> bool:
    return moment > now()


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"


def sentence(text: str) -> str:
    """With a full stop, and a capital unless it starts with a name from code."""
    first = text.partition(" ")[0].rstrip(":,")
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    return text if not text or text[-1] in ".?!" else f"{text}."


def inline(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def indented(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2, default=str)


def shell_word(text: str) -> str:
    return shlex.quote(text)


def kind(value: object) -> str:
    return type(value).__name__


def yaml_lines(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each line's indent, under which it wraps, and the rest of it in pieces, each with the kind that colours it."""
    for line in text.rstrip().split("\n"):
        rest = line.lstrip(" -")
        pieces = [(found.lastgroup or "", found[0]) for found in _YAML.finditer(rest)]
        yield line[: len(line) - len(rest)], pieces


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Without the two lines that name the files."""
    lines = diff.splitlines()
    return ((_DIFF.get(line[:1], ""), line) for line in (lines[2:] if diff.startswith("---") else lines))


FILTERS: dict[str, Callable[..., object]] = {
    one.__name__: one
    for one in (
        number,
        short,
        counted,
        percent,
        duration,
        age,
        is_ahead,
        clipped,
        sentence,
        inline,
        indented,
        shell_word,
        kind,
        yaml_lines,
        diff_lines,
    )
}
