"""JSON values as routines see them: their types, their size, their arithmetic and how they read in text."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

from wellworn.messages.model import Json
from wellworn.routines.model import InputType

MAX_SIZE = 5_000_000
"""Of a value that a routine builds: its characters, and `ITEM_SIZE` for each item of a list or map."""
ITEM_SIZE = 10
MAX_NESTING = 100
TOO_LARGE = f"the value is too large (the limit is {MAX_SIZE:,} characters or {MAX_SIZE // ITEM_SIZE:,} items)"

_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "list",
    dict: "object",
}


INT64 = range(-(2**63), 2**63)
DECIMALS = Context(prec=400, rounding=ROUND_HALF_UP)
"""Wide enough for any float, and independent of the application's own decimal context."""


def type_of(value: Json) -> str:
    """The narrowest `InputType` of a value, or "null". As in JSON, 3.0 is an integer."""
    if isinstance(value, float) and value.is_integer():
        return "integer"
    return _TYPES.get(type(value)) or next(
        (name for kind, name in _TYPES.items() if isinstance(value, kind)), type(value).__name__
    )


def has_type(value: Json, wanted: InputType) -> bool:
    found = type_of(value)
    return wanted in (found, "any") or (wanted, found) == ("number", "integer")


def with_article(type_name: str) -> str:
    return type_name if type_name == "null" else f"{'an' if type_name[0] in 'aeiou' else 'a'} {type_name}"


def describe(value: Json) -> str:
    """What kind of value this is, for an error. Never the value itself, which may be a user's."""
    return with_article(type_of(value))


def check_size(value: Json) -> int:
    """Its size, or ValueError for a value past the limits. It stops early, however much of the value is shared."""
    size, level = 0, [value]
    for _ in range(MAX_NESTING):
        below: list[Json] = []
        for item in level:
            if isinstance(item, str):
                size += len(item)
            elif isinstance(item, list | dict):
                size += ITEM_SIZE * len(item)
                below.extend(item.values() if isinstance(item, dict) else item)
            if size > MAX_SIZE:
                raise ValueError(TOO_LARGE)
        if not below:
            return size
        level = below
    raise ValueError(f"the value is nested more than {MAX_NESTING} deep")


def as_text(value: Json) -> str:
    """A value as it reads in a sentence. Null raises ValueError: a sentence with a hole in it must not be said."""
    if isinstance(value, str):
        return value
    if value is None:
        raise ValueError("null cannot stand in text; say what to show in its place, as in x == null ? 'none' : x")
    if isinstance(value, list | dict):
        check_size(value)
    return _text(value)


def _text(value: Json, nested: bool = False) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return format(Decimal(repr(value + 0.0)), "f").removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return f"{_text(value.total_seconds())}s"
    if value is None or value in ([], {}):
        return "none"
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_text(item, nested=True)}" for key, item in value.items())
    elif isinstance(value, list):
        text = ("; " if any(isinstance(item, list | dict) for item in value) else ", ").join(map(_text, value))
    else:
        raise ValueError(
            f"{'an infinite or undefined number' if isinstance(value, float) else describe(value)} has no text"
        )
    return f"({text})" if nested else text


# Arithmetic as a person does it on JSON numbers: in decimal, with whole and decimal numbers mixing freely.


def to_decimal(value: Json) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"needs a number, not {describe(value)}")
    if not math.isfinite(value):
        raise ValueError("needs a finite number")
    return Decimal(repr(value))


def to_number(value: Decimal) -> int | float:
    """An int if the value is whole, else the nearest float."""
    if not INT64.start <= value < INT64.stop:
        raise ValueError("gives a number too large to hold: an integer past 64 bits")
    return int(value) if value == int(value) else float(value)


def add(left: Json, right: Json) -> Json:
    if any(isinstance(left, kind) and isinstance(right, kind) for kind in (str, list)):
        joined = left + right
        check_size(joined)
        return joined
    return _calculate(DECIMALS.add, left, right)


def subtract(left: Json, right: Json) -> Json:
    return _calculate(DECIMALS.subtract, left, right)


def multiply(left: Json, right: Json) -> Json:
    return _calculate(DECIMALS.multiply, left, right)


def divide(left: Json, right: Json) -> Json:
    return _calculate(DECIMALS.divide, left, _divisor(right))


def remainder(left: Json, right: Json) -> Json:
    return _calculate(DECIMALS.remainder, left, _divisor(right))


def _divisor(value: Json) -> Json:
    if value == 0:
        raise ValueError("cannot divide by zero")
    return value


def _calculate(operation: Callable[[Decimal, Decimal], Decimal], left: Json, right: Json) -> int | float:
    if type(left) not in (int, float) or type(right) not in (int, float):
        raise ValueError(f"cannot combine {describe(left)} and {describe(right)}")
    return to_number(operation(to_decimal(left), to_decimal(right)))
