"""Regular expressions from a routine's author: their limits, and those of `matches`, which CEL defines by RE2."""

import re
from functools import lru_cache

import regex

MAX_LENGTH = 10_000
MAX_REPEATS = 10_000
"""Of the product of a pattern's least counts, as in `(a{100}){100}`. Compiling takes memory by that product."""

_LEAST_COUNT = re.compile(r"(\)?)\{([0-9]+)(?:,[0-9]*)?\}")
_PART = re.compile(
    r"\\Q(?P<literal>.*?)(?:\\E|\Z)|\\x\{(?P<code>[0-9a-fA-F]{1,6})\}|(?P<group>\\[dswDSW]|\[:\^?[a-z]+:\])"
    r"|(?P<flags>\(\?[imsU-]+[:)])|\\[pP]\{[^{}]*\}|\\.|\{\d+(?:,\d*)?\}|.",
    re.DOTALL,
)
_WORD = "[0-9A-Z_a-z]"
_EDGE = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"
_OUTSIDE_SETS = {r"\b": _EDGE, r"\B": f"(?!{_EDGE})", r"\z": r"\Z", "{": r"\{"}
_SPACES = {r"\s": r"[\t\n\f\r ]", r"\S": r"[^\t\n\f\r ]"}  # without the vertical tab
_BY_LINE = re.compile(r"\(\?[isU]*m")


def compiled(pattern: str) -> "regex.Pattern[str]":
    """Raises ValueError with words that follow "a pattern that"."""
    _check_size(pattern)
    return _compile(pattern)


@lru_cache(maxsize=512)
def compiled_as_re2(pattern: str) -> "regex.Pattern[str]":
    r"""In RE2, `\d`, `\w`, `\s` and `\b` know ASCII alone, and `$` does not match before a last line break."""
    _check_size(pattern)
    outside = _OUTSIDE_SETS | ({} if _BY_LINE.search(pattern) else {"$": r"\Z"})
    parts: list[str] = []
    first = None  # where the members of the open set start
    after_group = False
    for found in _PART.finditer(pattern):
        part = found[0]
        if found["literal"] is not None:
            part = regex.escape(found["literal"])
        elif found["code"]:
            part = rf"\U{found['code']:0>8}"
        elif found["group"] and (first is not None or part[0] == "\\"):
            part = f"[{_members(part)}]" if first is None else _members(part)
        elif found["flags"] and first is None:  # U makes repeats lazy, which cannot change whether a text matches
            part = re.sub(r"U|-U*(?=[:)])", "", part).replace("(?)", "")
        elif first is None:
            first = len(parts) + 1 if part == "[" else None
            part = outside.get(part, part)
        elif part == "]" and parts[first:] not in ([], ["^"]):
            first = None
        elif part == "-" and after_group:  # as in [\w-.], where it starts no range
            part = r"\-"
        parts.append(part)
        after_group = bool(found["group"])
    return _compile("".join(parts))


def _members(group: str) -> str:
    r"""What `\d` or `[:alpha:]` stands for within a set."""
    within = _compile(_SPACES.get(group, f"(?a)[{group}]"))
    members = "".join(rf"\x{code:02x}" for code in range(128) if within.match(chr(code)))
    return members + (r"\x80-\U0010ffff" if group.isupper() or "^" in group else "")


def _compile(pattern: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise ValueError(f"is no regular expression: {error}") from None


def _check_size(pattern: str) -> None:
    """The repeats are an upper bound, which takes every counted group to lie inside every other."""
    groups = single = 1
    for bracket, digits in _LEAST_COUNT.findall(pattern[:MAX_LENGTH]):
        count = max(int(digits[:9]), 1)
        groups, single = (groups * count, single) if bracket else (groups, max(single, count))
    if len(pattern) > MAX_LENGTH or groups * single > MAX_REPEATS:
        raise ValueError(f"is too large (the limits are {MAX_LENGTH:,} characters and {MAX_REPEATS:,} repeats)")
