"""A value as Python prints it, read as the JSON that it stands for. Some frameworks send `str(result)` to the model.

Nothing is evaluated. `ast` would not do: neither `city='Oslo' wind=3` nor `<Colour.RED: 'red'>` is Python.
"""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from math import isfinite
from zoneinfo import ZoneInfo

from wellworn.messages.model import Json, JsonObject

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
_DEEPEST = 100


def read_printed(text: str) -> JsonObject | list[Json]:
    """The object or list that is all of `text`. Raises ValueError for any other text."""
    reader = _Reader(text)
    try:
        value = reader.whole()
    except (TypeError, OverflowError, KeyError, OSError) as error:  # from a date or zone that cannot be
        raise ValueError("not a printed value") from error
    if not isinstance(value, dict | list) or _REMARK.fullmatch(text):
        raise ValueError("not an object or a list")
    return value


class _Reader:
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
        if depth > _DEEPEST:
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
