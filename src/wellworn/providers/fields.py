"""Reading one field of a body, with an error that names its place."""

import re
from collections.abc import Collection, Iterator

from wellworn.messages.model import Json, JsonObject
from wellworn.providers.errors import WireError, expected

SETS = "the request sets "
UNNAMED = "an unknown parameter"

_MOST_NAMED = 5
_PARAMETER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,39}")


def an_object(value: Json, place: str) -> JsonObject:
    if not isinstance(value, dict):
        raise expected(place, "an object", value)
    return value


def optional_object(value: Json, place: str) -> JsonObject:
    return {} if value is None else an_object(value, place)


def objects(value: Json, place: str) -> Iterator[tuple[JsonObject, str]]:
    """Each object of a list that may be missing, with its place."""
    if not isinstance(value, list | None):
        raise expected(place, "a list", value)
    for at, item in enumerate(value or ()):
        yield an_object(item, f"{place}[{at}]"), f"{place}[{at}]"


def a_text(value: Json, place: str) -> str:
    if not isinstance(value, str):
        raise expected(place, "text", value)
    return value


def optional_text(value: Json, place: str) -> str:
    return "" if value is None else a_text(value, place)


def a_name(value: Json, place: str) -> str:
    if not a_text(value, place):
        raise WireError(place, "is empty")
    return str(value)


def texts(value: Json, place: str) -> tuple[str, ...]:
    """One text or a list of them, without the empty ones."""
    listed = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in listed):
        raise WireError(place, "must be text or a list of texts")
    return tuple(filter(None, listed))


def flag(holder: JsonObject, name: str, *, default: bool = False) -> bool:
    value = holder.get(name)
    if not isinstance(value, bool | None):
        raise expected(name, "true or false", value)
    return default if value is None else value


def whole_number(holder: JsonObject, name: str) -> int | None:
    value = holder.get(name)
    if value is not None and type(value) is not int:
        raise WireError(name, "must be a whole number")
    return value


def count(holder: Json, *path: str) -> int:
    """A number of tokens, or 0 where the provider gave none."""
    for name in path:
        holder = holder.get(name) if isinstance(holder, dict) else None
    return holder if type(holder) is int and holder > 0 else 0


def parameter_obstacle(parameters: JsonObject, harmless: Collection[str], asks_nothing: JsonObject) -> str | None:
    """Any parameter but the harmless is an obstacle, known or not, unless it is null or asks for nothing."""
    asking = (name for name, value in parameters.items() if value not in (None, asks_nothing.get(name)))
    names = dict.fromkeys(
        name if _PARAMETER_NAME.fullmatch(name) else UNNAMED for name in asking if name not in harmless
    )
    return SETS + ", ".join(sorted(names)[:_MOST_NAMED]) if names else None
