"""Getting at JSON whose writers agree on little: a field has several names, and a value may be JSON inside text."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import strict_json

_MAX_SECONDS = 1e11
_MAX_DIGITS = 9


def first(data: Mapping[str, Json], *names: str) -> Json:
    """The first of these fields that is neither missing, null nor empty text."""
    for name in names:
        if (value := data.get(name)) is not None and value != "":
            return value
    return None


def decoded(value: Json) -> Json:
    """The object or list that `value` spells, even if it was encoded more than once. Anything else is left alone."""
    inner = value
    while isinstance(inner, str) and inner.lstrip()[:1] in ("{", "[", '"'):
        try:
            inner = strict_json.loads(inner)
        except ValueError:
            break
    return inner if isinstance(inner, (dict, list)) else value


def unquoted(value: Json) -> Json:
    """The text that `value` spells in JSON's quotation marks. Anything else is left alone."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            return strict_json.loads(value)
    return value


def as_object(value: Json) -> JsonObject:
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    """A list as it is, nothing as an empty list, and anything else as a list of one."""
    value = decoded(value)
    return value if isinstance(value, list) else [] if value is None or value == "" else [value]


def objects(value: Json) -> list[JsonObject]:
    return [item for item in map(decoded, as_list(value)) if isinstance(item, dict)]


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def label(data: Mapping[str, Json], *names: str) -> str:
    """The first of these fields that can be a name or an id. Empty if there is none."""
    for name in names:
        if (value := data.get(name)) != "" and type(value) in (str, int):
            return str(value)
    return ""


def seconds(value: Json) -> float:
    """A time since 1970, given as a date or as a count of anything from seconds to nanoseconds. Otherwise 0."""
    if isinstance(value, list) and len(value) == 2 and type(value[1]) is int:  # JavaScript's seconds and nanoseconds
        return seconds(value[0]) + value[1] % 10**9 / 1e9
    try:
        count = float(value)
    except (TypeError, ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (TypeError, ValueError):
            return 0.0
    if not math.isfinite(count):
        return 0.0
    while count > _MAX_SECONDS:
        count /= 1000
    return count


def flattened(data: JsonObject, prefix: str = "") -> JsonObject:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`. Each object also stays whole under its own name."""
    flat = {}
    for name, value in data.items():
        flat[prefix + name] = value
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{name}.")
    return flat


def indexed(attributes: JsonObject, prefix: str) -> list[JsonObject]:
    """The objects that attributes such as `prefix.0.role` spell out, in order, each with the rest of its names flat."""
    found: dict[int, JsonObject] = {}
    start = prefix + "."
    for name, value in attributes.items():
        if name.startswith(start):
            index, _, rest = name[len(start) :].partition(".")
            if index.isdecimal() and len(index) <= _MAX_DIGITS:
                found.setdefault(int(index), {})[rest] = value
    return [found[index] for index in sorted(found)]
