"""What a tool returned, as data: whether it failed, and where each value stands in it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from http import HTTPStatus
from itertools import islice

from wellworn.language import english
from wellworn.language.words import Text
from wellworn.messages.model import Json, JsonObject
from wellworn.messages.python_values import read_printed

LONGEST_RESULT = 1_000_000
"""Characters. A longer result stays plain text."""
MOST_VALUES = 5_000
DEEPEST = 12
"""How much of one result is searched for values."""

_LONGEST_CACHED = 30_000
_HTTP_FAILURES = frozenset(f"{code.value} {code.phrase.lower()}" for code in HTTPStatus if code >= 400)
_FIELD_NAME = re.compile(r"[a-z_@$][A-Za-z_ /-]*\d?|[A-Z][A-Za-z]*")


@dataclass(frozen=True, slots=True)
class Place:
    """Where a value stands."""

    path: tuple[str, ...]
    """Keys from the top, with `*` for an element of a list or of a map that is keyed by ids or names."""
    value: Json
    records: tuple[JsonObject, ...]
    """The objects that hold it, the innermost last."""
    peers: tuple[Json, ...] = ()
    """The elements of the innermost `*`."""
    position: int = 0
    label: str = ""
    """Its key at the innermost `*`, if that is a map."""


class Returned:
    """A tool's result. The value is shared between requests and must not be changed."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def value(self) -> Json:
        """The object, list or quoted string in the text, as JSON or as Python prints it, or else the text.

        A bare `0042` must keep its zeros.
        """
        text = self.text.strip()
        if len(text) <= LONGEST_RESULT:
            if text[:1] in ("{", "[", '"'):
                with suppress(ValueError, RecursionError):
                    return json.loads(text)
            with suppress(ValueError):
                return read_printed(text)
        return text

    @cached_property
    def failed(self) -> bool:
        return _is_failure(self.value)

    @cached_property
    def places(self) -> dict[str, list[Place]]:
        return index(self.value)

    @cached_property
    def wording(self) -> Text:
        """The strings in it, without its keys."""
        return Text(" . ".join(value for value in self.places if not value.isdigit()))


def _is_failure(value: Json) -> bool:
    if isinstance(value, dict):
        if any(value.get(key) for key in ("error", "errors", "isError")):
            return True
        if any(value.get(key) is False for key in ("ok", "success")):
            return True
        # A whole record can have the status "failed", as a payment does, and still be what was asked for.
        if len(value) > 4 and value.get("status") != "error":
            return False
        codes = [value.get(key) for key in ("status", "statusCode", "status_code", "code")]
        notes = [value.get(key) for key in ("status", "detail", "message")]
        return any(isinstance(code, int) and 400 <= code < 600 for code in codes) or any(
            isinstance(note, str) and _is_failure(note) for note in notes
        )
    if not isinstance(value, str):
        return False
    start = value[:120].lower()
    return (
        start.startswith(english.FAILURE_OPENINGS)
        or start.split(":")[0].endswith(("error", "exception"))
        or (len(value) <= 120 and any(phrase in start for phrase in english.FAILURE_PHRASES))
        or start in _HTTP_FAILURES
    )


_cached = lru_cache(maxsize=2048)(Returned)


def returned(text: str) -> Returned:
    """The analysis of a result, shared by the many requests that send it again."""
    return _cached(text) if len(text) <= _LONGEST_CACHED else Returned(text)


def spelled(value: Json) -> str:
    """One spelling for a scalar, the same for 7, 7.0 and "7"."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)


def call_identity(tool: str, arguments: JsonObject) -> str:
    """Equal for two calls that mean the same."""
    return tool + json.dumps(_whole(arguments), sort_keys=True)


def _whole(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _whole(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_whole(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def index(value: Json) -> dict[str, list[Place]]:
    """The places of each scalar in a value, by its spelling."""
    found: dict[str, list[Place]] = {}
    for place in islice(_scalars(Place((), value, ())), MOST_VALUES):
        found.setdefault(spelled(place.value), []).append(place)
    return found


def _scalars(at: Place) -> Iterator[Place]:
    value = at.value
    if not isinstance(value, dict | list):
        yield at
    elif len(at.path) >= DEEPEST:
        return
    elif isinstance(value, dict) and not is_keyed_by_data(value):
        for key, inner in value.items():
            yield from _scalars(Place((*at.path, key), inner, (*at.records, value), at.peers, at.position, at.label))
    else:
        labels = list(value) if isinstance(value, dict) else [""] * len(value)
        peers = tuple(value.values() if isinstance(value, dict) else value)
        for position, (label, inner) in enumerate(zip(labels, peers, strict=True)):
            yield from _scalars(Place((*at.path, "*"), inner, at.records, peers, position, label))


def is_keyed_by_data(value: JsonObject) -> bool:
    odd_keys = sum(_FIELD_NAME.fullmatch(key) is None for key in value)
    return 3 * odd_keys > len(value) and len({type(inner) for inner in value.values()} - {type(None)}) == 1


def follow(value: Json, path: str) -> list[Json]:
    """All that a dotted path leads to. `*` is every element of a list or value of a map. Dead ends give nothing."""
    found = [value]
    for key in path.split(".") if path else ():
        if key == "*":
            groups = (one.values() if isinstance(one, dict) else one for one in found if isinstance(one, dict | list))
            found = [inner for group in groups for inner in group]
        else:
            found = [one[key] for one in found if isinstance(one, dict) and key in one]
    return found
