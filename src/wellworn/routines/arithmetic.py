"""Arithmetic as a person does it on JSON numbers: in decimal, with whole and decimal numbers mixing freely."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal

from wellworn.messages.model import Json
from wellworn.routines.values import check_size, describe

INT64 = range(-(2**63), 2**63)
DECIMALS = Context(prec=400, rounding=ROUND_HALF_UP)
"""Wide enough for any float, and independent of the application's own decimal context."""


def to_decimal(value: Json) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"needs a number, not {describe(value)}")
    if not math.isfinite(value):
        raise ValueError("needs a finite number")
    return Decimal(repr(value))


def to_number(value: Decimal) -> int | float:
    """An int if the value is whole, else the nearest float."""
    if not INT64.start <= value < INT64.stop:
        raise ValueError("gives a number too large to hold")
    return int(value) if value == int(value) else float(value)


def add(left: Json, right: Json) -> Json:
    if type(left) is type(right) and isinstance(left, str | list):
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
