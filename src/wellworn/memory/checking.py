"""What callers give, checked at the door."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar

from wellworn.errors import FactError
from wellworn.memory.facts import JsonRecord, Scope
from wellworn.store.columns import now

LONGEST_FACT = 20_000
LONGEST_EVIDENCE = 20_000
LONGEST_NAME = 500
LONGEST_QUERY = 20_000
MOST_RESULTS = 1000
_EARLIEST_UNIX_TIME = 1e8
"""A smaller number is a year, or a date without its dashes."""

_Choice = TypeVar("_Choice", bound=str)


@dataclass(frozen=True, slots=True)
class OfferedFact(JsonRecord):
    """A fact that is on offer."""

    text: str
    author: str
    scope: Scope = "user"
    key: str | None = None
    source: str | None = None
    kind: str | None = None
    conversation: str | None = None
    evidence: str | None = None
    confidence: float = 1.0
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    expected_version: int | None = None
    force: bool = False


def statement(**given: Any) -> OfferedFact:
    """A `OfferedFact` from the values of all its fields, as a caller or the queue has them."""
    given["text"] = text("A fact", given["text"], LONGEST_FACT).strip()
    if not given["text"]:
        raise FactError("A fact cannot be empty.")
    for field in ("key", "source", "conversation", "author"):
        given[field] = name(field, given[field])
    if given["author"] is None:
        raise FactError("A fact needs an author, but by is empty.")
    if given["evidence"] is not None:
        text("The evidence", given["evidence"], LONGEST_EVIDENCE)
    if given["kind"] is not None:
        given["kind"] = kind(given["kind"])
    sure = given["confidence"]
    if isinstance(sure, bool) or not isinstance(sure, int | float) or not 0 <= sure <= 1:
        raise FactError(f"confidence is {sure!r}, but must be a number from 0 to 1.")
    if given["expected_version"] is not None:
        given["expected_version"] = number("expected_version", given["expected_version"])
    start = given["valid_from"] = moment("valid_from", given["valid_from"])
    end = given["valid_until"] = moment("valid_until", given["valid_until"], end=True)
    if end is not None and end <= max(start or now(), now()):
        raise FactError(f"valid_until is {end:%Y-%m-%d %H:%M} UTC, but must be in the future and after valid_from.")
    return OfferedFact(**given)


def queued_statement(stored: str) -> OfferedFact | None:
    """None if its validity has ended while it waited."""
    try:
        return statement(**json.loads(stored))
    except FactError:
        return None


def text(what: str, value: object, longest: int) -> str:
    if not isinstance(value, str):
        raise FactError(f"{what} must be text, but is of type {type(value).__name__}.")
    if len(value) > longest:
        raise FactError(f"{what} may have up to {longest:,} characters, but has {len(value):,}. Shorten or split it.")
    return value


def name(what: str, value: object) -> str | None:
    """An id or a label, which may be given as a whole number. An empty one is none."""
    if value is None:
        return None
    named = text(what, str(value) if type(value) is int else value, LONGEST_NAME)
    return named if named.strip() else None


def kind(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", lowered := value.lower()):
        raise FactError(f"{value!r} cannot be a kind. Use one word, such as preference, convention or lesson.")
    return lowered


def query(value: object) -> str:
    return text("A query", value, LONGEST_QUERY)


def limit(value: object) -> int:
    if type(value) is not int or not 1 <= value <= MOST_RESULTS:
        raise FactError(f"limit is {value!r}, but must be a whole number from 1 to {MOST_RESULTS:,}.")
    return value


def number(what: str, value: object) -> int:
    if isinstance(value, str | int) and re.fullmatch(r"[0-9]{1,18}", str(value)):
        return int(value)
    raise FactError(f"{what} is {value!r}, but must be a whole number, as Wellworn gave it.")


def one_of(what: str, value: object, choices: Sequence[_Choice]) -> _Choice:
    for choice in choices:
        if choice == value:
            return choice
    raise FactError(f"{what} is {value!r}, but must be one of: {', '.join(choices)}.")


def moment(what: str, value: object, *, end: bool = False) -> datetime | None:
    """A time, in UTC unless it has a zone. A bare date is the start of that day or, with `end`, its last moment."""
    try:
        if isinstance(value, int | float) and not isinstance(value, bool) and value > _EARLIEST_UNIX_TIME:
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        if isinstance(value, str):
            value = date.fromisoformat(value) if len(value) <= 10 else datetime.fromisoformat(value)
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        if isinstance(value, date):
            return datetime.combine(value, time.max if end else time.min, UTC)
        if value is None:
            return None
    except (ValueError, OverflowError, OSError):
        pass
    raise FactError(f"{what} is {value!r}, but must be a date or time such as 2026-03-31 or 2026-03-31T14:00+01:00.")
