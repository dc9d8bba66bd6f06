"""What a tool returned, as data: whether it failed, and where each value stands in it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cached_property, lru_cache
from http import HTTPStatus
from itertools import islice
from math import isfinite
from zoneinfo import ZoneInfo

from wellworn.language import english
from wellworn.language.words import Text
from wellworn.messages.model import Json, JsonObject

_LONGEST_RESULT = 1_000_000
"""Characters. A longer result stays plain text."""
_MOST_VALUES = 5_000
_DEEPEST = 12
"""How much of one result is searched for values."""

_LONGEST_CACHED = 30_000
_HTTP_FAILURES = frozenset(f"{code.value} {code.phrase.lower()}" for code in HTTPStatus if code >= 400)
_sorted_json = json.JSONEncoder(sort_keys=True).encode
_FIELD_NAME = re.compile(r"[a-z_@$][A-Za-z_ /-]*\d?|[A-Z][A-Za-z]*")

_ESCAPE = r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})"""
_TOKEN = re.compile(
    rf"""\s*+(?:(?P<text>b?(?:'(?:[^'\\\n]++|{_ESCAPE})*+'|"(?:[^"\\\n]++|{_ESCAPE})*+"))"""
    r"|(?P<number>-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:e[+-][0-9]++)?)(?!\w)"
    r"|(?P<field>[^\W\d]\w*+)=|(?P<made>[^\W\d](?:[\w.]|<locals>|\[[\w, .]*+\])*+)\("
    r"|(?P<member><[\w.|]++: )|(?P<opaque><[^<>]*+>)|(?P<name>-?[\w.]++)|(?P<mark>[][(){}:,>])|(?P<end>\Z))"
)
_NAMES: JsonObject = {"None": None, "True": True, "False": False, "nan": None, "inf": None, "-inf": None}
_NAMES |= {"datetime.timezone.utc": "UTC", "UTC": "UTC"}
_MOMENTS: dict[str, Json] = {"datetime.date": date, "datetime.datetime": datetime, "datetime.time": time}
_FAILURE = re.compile(r"Error|Exception|Failure")
_REMARK = re.compile(r"\([^,]+\)|[\w.]++\(\)")  # "(3)" is no tuple, and "Done()" holds nothing
_DEEPEST_PRINTED = 100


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
        if len(text) <= _LONGEST_RESULT:
            if text[:1] in ("{", "[", '"'):
                with suppress(ValueError, RecursionError):
                    return json.loads(text)
            with suppress(ValueError):
                return _read_printed(text)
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
    return tool + _sorted_json(_whole(arguments))


def _whole(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _whole(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_whole(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def index(value: Json) -> dict[str, list[Place]]:
    """The places of each scalar in a value, by its spelling."""
    found: dict[str, list[Place]] = {}
    for place in islice(_scalars(Place((), value, ())), _MOST_VALUES):
        found.setdefault(spelled(place.value), []).append(place)
    return found


def spellings(arguments: JsonObject) -> list[str]:
    """The keys of `index`, which flat arguments give without their places."""
    if any(isinstance(one, dict | list) for one in arguments.values()):
        return list(index(arguments))
    return list(dict.fromkeys(map(spelled, islice(arguments.values(), _MOST_VALUES))))


def _scalars(at: Place) -> Iterator[Place]:
    value = at.value
    if not isinstance(value, dict | list):
        yield at
    elif len(at.path) >= _DEEPEST:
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


def _read_printed(text: str) -> JsonObject | list[Json]:
    """An object or list as Python prints it, since some frameworks send `str(result)`. Raises ValueError otherwise.

    Nothing is evaluated. `ast` would not do: neither `city='Oslo' wind=3` nor `<Colour.RED: 'red'>` is Python.
    """
    reader = _PrintedReader(text)
    try:
        value = reader.whole()
    except (TypeError, OverflowError, KeyError, OSError) as error:  # from a date or zone that cannot be
        raise ValueError("not a printed value") from error
    if not isinstance(value, dict | list) or _REMARK.fullmatch(text):
        raise ValueError("not an object or a list")
    return value


class _PrintedReader:
    """`_kind` and `_token` are those of the next token."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._kind = self._token = ""
        self._take()

    def whole(self) -> Json:
        if self._kind == "field":  # A pydantic model, whose fields have spaces between them.
            fields = {}
            while self._kind == "field":
                name = self._take()
                fields[name] = self._value(1)
            value: Json = fields
        elif self._kind == "made" and _FAILURE.search(name := self._token):  # Only its class says that it failed.
            value = self._value(0)
            value = (value if isinstance(value, dict) else {"message": value}) | {"error": name}
        else:
            value = self._value(0)
        self._expect("")
        return value

    def _take(self) -> str:
        if (found := _TOKEN.match(self._text, self._at)) is None:
            raise ValueError("not a printed value")
        taken, self._at, self._kind = self._token, found.end(), str(found.lastgroup)
        self._token = found[self._kind]
        return taken

    def _expect(self, mark: str) -> None:
        if self._take() != mark:
            raise ValueError("not a printed value")

    def _value(self, depth: int) -> Json:
        if depth > _DEEPEST_PRINTED:
            raise ValueError("nested too deeply")
        kind, token = self._kind, self._take()
        match kind, token:
            case "text", _:
                text = token.removeprefix("b")[1:-1]
                return text.encode("latin-1", "backslashreplace").decode("unicode_escape") if "\\" in text else text
            case "number", _:
                return _number(token)
            case "name", _ if token in _NAMES:
                return _NAMES[token]
            case "opaque", _:
                return token
            case "member", _:
                value = self._value(depth + 1)
                self._expect(">")
                return value
            case "made", _:
                return _made(token, *self._contents(")", depth))
            case "mark", "[" | "(" | "{":
                listed, named = self._contents({"[": "]", "(": ")", "{": "}"}[token], depth)
                if (listed and named) or (named and token != "{"):
                    raise ValueError("not a printed value")
                return named if token == "{" and not listed else listed
        raise ValueError("not a printed value")

    def _contents(self, closing: str, depth: int) -> tuple[list[Json], JsonObject]:
        listed, named = [], {}
        while self._token != closing:
            if self._kind == "field":
                name = self._take()
                named[name] = self._value(depth + 1)
            else:
                value = self._value(depth + 1)
                if self._token == ":":
                    self._take()
                    named[str(value)] = self._value(depth + 1)
                else:
                    listed.append(value)
            if self._token != closing:
                self._expect(",")
        self._take()
        return listed, named


def _made(name: str, listed: list[Json], named: JsonObject) -> Json:
    """What stands for `name(...)`: a record's fields, a moment in ISO form, or the one value that a class wraps."""
    match name.rpartition(".")[2], listed:
        case _ if name in _MOMENTS:
            zone = {"tzinfo": _zone(named["tzinfo"])} if "tzinfo" in named else {}
            return _MOMENTS[name](*listed, **zone).isoformat()
        case "timedelta", _:
            return timedelta(*listed, **named).total_seconds()
        case "Decimal", [str(digits)] if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", digits):
            return _number(digits)
        case "OrderedDict", [list(pairs)]:
            return {str(key): value for key, value in pairs}
        case ("defaultdict", [_, value]) | ("timezone", [value, _]) | (_, [value]) if not named:
            return value
        case "set" | "frozenset", []:
            return []
    return named if not listed else [*listed, *named.values()]


def _number(written: str) -> int | float | None:
    if written.lstrip("-").isdigit():
        return int(written)
    return number if isfinite(number := float(written)) else None


def _zone(printed: Json) -> timezone | ZoneInfo | None:
    match printed:
        case "UTC":
            return UTC
        case int() | float():
            return timezone(timedelta(seconds=printed))
        case {"key": str(key)}:
            return ZoneInfo(key)
    return None
