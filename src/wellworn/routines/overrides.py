"""The parts of CEL that are replaced: where it keeps whole and decimal numbers apart, has no bound, or no order."""

from wellworn.messages.model import Json
from wellworn.routines import values
from wellworn.routines.functions import Function, comparable, expect, keys
from wellworn.routines.values import MAX_SIZE, TOO_LARGE, as_text, check_size

MAX_ITEMS = 2_000
"""That a macro goes over. The library takes time and memory by the square of it."""


def _range(count: Json) -> list[int]:
    if not 0 <= (length := expect(count, int)) <= MAX_ITEMS:
        raise ValueError(f"needs a number from 0 to {MAX_ITEMS:,}")
    return list(range(length))


def _replace(text: Json, old: Json, new: Json, count: Json = -1) -> str:
    whole, limit = expect(text, str), expect(count, int)
    found = whole.count(expect(old, str))
    if len(whole) + (found if limit < 0 else min(found, limit)) * (len(expect(new, str)) - len(old)) > MAX_SIZE:
        raise ValueError(TOO_LARGE)
    return whole.replace(old, new, limit)


def _join(items: Json, separator: Json = "") -> str:
    check_size(items)
    if len(expect(items, list)) * len(expect(separator, str)) > MAX_SIZE:
        raise ValueError(TOO_LARGE)
    return str(separator).join(map(as_text, items))


def _sort(items: Json) -> list[Json]:
    return sorted(comparable(items))


def _ranks(sort_keys: Json) -> list[int]:
    """Distinct integers in the order of the keys, so that `sortBy` is stable and takes mixed numbers."""
    order = sorted(range(len(sort_keys)), key=comparable(sort_keys).__getitem__)
    return sorted(range(len(order)), key=order.__getitem__)


def _bounded(value: Json) -> Json:
    check_size(value)
    return value


def _rounds(collection: Json) -> Json:
    """What a macro goes over: a list, or the keys of a map in order."""
    items = keys(collection) if isinstance(collection, dict) else expect(collection, list)
    if len(items) > MAX_ITEMS:
        raise ValueError(f"takes at most {MAX_ITEMS:,} items, not {len(items):,}")
    return _bounded(items)


OPERATORS: dict[str, Function] = {
    "_+_": values.add,
    "_-_": values.subtract,
    "_*_": values.multiply,
    "_/_": values.divide,
    "_%_": values.remainder,
    "lists.range": _range,
    "string": as_text,
}
METHODS: dict[str, Function] = {"replace": _replace, "join": _join, "sort": _sort}
MACRO_PARTS: dict[str, Function] = {"sortBy": _ranks, "optMap": _bounded, "macro": _rounds}
"""Named as an error should call them."""
