"""Counting tokens without a tokenizer."""

import re
from collections.abc import Callable
from typing import TypeAlias

Counter: TypeAlias = Callable[[str], int]

# Each match is taken as one token. Ids and encoded data change case and kind often, and so count high, as they should.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|\d{1,2}|[!-/:-@\[-`{-~]{1,2}|\s{2,8}|[^ ]| (?=\d)")
_WIDE = re.compile(r"[\u0800-\U0010ffff]")
_ASTRAL = re.compile(r"[\U00010000-\U0010ffff]")


def estimate(text: str) -> int:
    """Somewhat more than common tokenizers count, as a rule. docs/benchmarks.md has the measurement."""
    count = _TOKEN.subn("", text)[1]
    if text.isascii():
        return count
    return count + _WIDE.subn("", text)[1] // 2 + 2 * _ASTRAL.subn("", text)[1]


def clipped(text: str, fits: Callable[[str], bool]) -> str:
    """The text, or else its longest start that fits with an ellipsis after it. Empty if there is none."""
    if fits(text):
        return text
    low, high = 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(text[:middle].rstrip() + "…") else (low, middle)
    return text[:low].rstrip() + "…" if low else ""


def line(text: str, longest: int) -> str:
    """The text on one line, cut to that many characters."""
    text = " ".join(text[: 4 * longest].split()) + ("…" if len(text) > 4 * longest else "")
    return text if len(text) <= longest else text[: longest - 1] + "…"
