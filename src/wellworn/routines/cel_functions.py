"""CEL's own operators and functions, with those of its extensions for strings, lists and optional values.

`BUILT_IN` lists them by signature. Each raises ValueError for a value that it cannot take.
"""

import math
import operator
import re
import string
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import partial
from zoneinfo import ZoneInfo

from wellworn.messages.model import Json
from wellworn.routines import values
from wellworn.routines.cel_parser import NAMESPACED
from wellworn.routines.functions import Function, comparable, expect
from wellworn.routines.values import DECIMALS, INT64, MAX_SIZE, TOO_LARGE, as_text, check_size, describe

MAX_ITEMS = 2_000
"""That a macro goes over, or `lists.range` makes."""


class LimitError(Exception):
    """Ends the whole expression, where `||` and `&&` would pass over a ValueError."""


@dataclass(frozen=True, slots=True)
class Maybe:
    """An optional value."""

    value: Json = None
    present: bool = True


@dataclass(frozen=True, slots=True)
class TypeName:
    name: str


ABSENT = Maybe(present=False)
TYPES = {name: TypeName(name) for name in ("bool", "bytes", "double", "list", "map", "null_type", "string", "type")}
TYPES["int"] = TYPES["uint"] = TypeName("int64")

_KINDS: dict[type, str] = {
    type(None): "null_type",
    bool: "bool",
    int: "int64",
    float: "double",
    str: "string",
    list: "list",
    dict: "map",
    Mapping: "map",
    bytes: "bytes",
    datetime: "timestamp",
    timedelta: "duration",
    Maybe: "optional",
    TypeName: "type",
}
_NUMBERS = ("int64", "double")
_ORDERED = ("bool", "string", "bytes", "timestamp", "duration")
_MATCH_SECONDS = 1.0
_MOST_DIGITS = 1000
_SPACES = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
_QUOTED = {ord(sign): f"\\{letter}" for sign, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
_TRUTHS = dict.fromkeys(("true", "True", "TRUE", "t", "1"), True) | dict.fromkeys(
    ("false", "False", "FALSE", "f", "0"), False
)
_CLAUSE = re.compile(r"%(?:%|(?:\.([0-9]+))?(.?))", re.DOTALL)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OFFSET = r"([+-]?)(\d\d)(?::?([0-5]\d))?"
_TIMESTAMP = re.compile(r"(?ai)(\d{1,4})-(\d\d?)-(\d\d?)T(\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?(Z|[+-][\d:]+)")
_DURATION_PART = r"(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h)"
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}


def kind_of(value: Json) -> str:
    """Its type, as the signatures name it."""
    if kind := _KINDS.get(type(value)) or next((name for one, name in _KINDS.items() if isinstance(value, one)), None):
        return kind
    raise ValueError(f"{describe(value)} is not a JSON value")


def equal(left: Json, right: Json) -> bool:
    """As in Python, except that true is not 1."""
    if left != right:
        return False
    if not isinstance(left, list | dict):
        return isinstance(left, bool) == isinstance(right, bool)
    check_size(left)
    return _identity(left) == _identity(right)


def _identity(value: Json) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_identity, value))
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    return frozenset({value}) if isinstance(value, bool) else value


def _is_among(value: Json, items: list[Json]) -> bool:
    return value in items and (isinstance(value, str) or any(equal(value, item) for item in items))


# Conversions


def _integer(value: Json, within: range = INT64) -> int:
    if isinstance(value, str) and not re.fullmatch(r"(?a)\s*[+-]?\d{1,100}\s*", value):
        raise ValueError("the string is not a whole number")
    if (number := int(value)) not in within:
        raise ValueError("the number is out of range")
    return number


def _double(text: str) -> float:
    if not re.fullmatch(r"(?ai)\s*[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)\s*", text):
        raise ValueError("the string is not a number")
    return float(text)


def _truth(text: str) -> bool:
    if text not in _TRUTHS:
        raise ValueError('the string is neither "true" nor "false"')
    return _TRUTHS[text]


def _held(optional: Maybe) -> Json:
    if not optional.present:
        raise ValueError("there is none; use .orValue(…)")
    return optional.value


# Strings and lists


def _place(at: int, whole: str | list[Json]) -> int:
    if not 0 <= at <= len(whole):
        raise ValueError(f"there is no place {at} in {describe(whole)} of {len(whole)}")
    return at


def _stretch(whole: str | list[Json], start: int, end: int | None = None) -> Json:
    if _place(start, whole) > (stop := len(whole) if end is None else _place(end, whole)):
        raise ValueError("the end is before the start")
    return whole[start:stop]


def _matches(text: str, pattern: str) -> bool:
    from wellworn.routines import patterns  # the `regex` package would slow every command's start

    try:
        return patterns.compiled_as_re2(pattern).search(text, timeout=_MATCH_SECONDS, concurrent=False) is not None
    except ValueError as error:
        raise ValueError(f"the pattern {error}") from None
    except TimeoutError:
        raise LimitError("matches: the pattern takes too long on this text") from None


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if not most:
        return []
    if separator:
        return text.split(separator, max(most - 1, -1))
    singles = max(min(most, len(text)) if most > 0 else len(text), 1) - 1
    return [*text[:singles], text[singles:]]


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


def _quote(text: str) -> str:
    check_size(text)
    return f'"{text.translate(_QUOTED)}"'


def _format(template: str, arguments: list[Json]) -> str:
    check_size(arguments)
    left, size = arguments[::-1], len(template)

    def filled(clause: re.Match[str]) -> str:
        nonlocal size
        if clause[0] == "%%":
            return "%"
        if not left:
            raise ValueError("there are more clauses than values")
        text = _formatted(left.pop(), clause[2], int(clause[1] or 6))
        if (size := size + len(text)) > MAX_SIZE:
            raise ValueError(TOO_LARGE)
        return text

    return _CLAUSE.sub(filled, template)


def _formatted(value: Json, letter: str, digits: int = 6) -> str:
    if digits > _MOST_DIGITS:
        raise ValueError(f"a clause takes at most {_MOST_DIGITS:,} digits")
    match letter, kind_of(value):
        case ("s" | "d" | "f" | "e", "double") if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case "s", "list":
            return f"[{', '.join(_formatted(item, 's') for item in value)}]"
        case "s", "map":
            pairs = sorted((_formatted(key, "s"), _formatted(item, "s")) for key, item in value.items())
            return "{" + ", ".join(f"{key}: {item}" for key, item in pairs) + "}"
        case "s", "null_type":
            return "null"
        case "s", "double":
            return format(value, "g")
        case "s", _:
            return as_text(value)
        case "d", "double":
            return format(value, "f")
        case ("f" | "e", "int64" | "double"):
            return format(value, f".{digits}{letter}")
        case ("d" | "x" | "X" | "o" | "b", "int64") | ("b", "bool"):
            return format(value, letter)
        case ("x" | "X", "string"):
            return "".join(format(byte, f"02{letter}") for byte in value.encode())
    raise ValueError(f"%{letter} cannot show {describe(value)}")


def _range(count: Json) -> list[int]:
    if not 0 <= (length := expect(count, int)) <= MAX_ITEMS:
        raise ValueError(f"needs a number from 0 to {MAX_ITEMS:,}")
    return list(range(length))


def _distinct(items: list[Json]) -> list[Json]:
    check_size(items)
    first: dict[Hashable, Json] = {}
    for item in items:
        first.setdefault(_identity(item), item)
    return list(first.values())


def _flatten(items: list[Json], depth: int = 1) -> list[Json]:
    if depth < 0:
        raise ValueError("the depth cannot be negative")
    check_size(items)
    for _ in range(min(depth, values.MAX_NESTING)):
        items = [one for item in items for one in (item if isinstance(item, list) else [item])]
    return items


# Times


def _timestamp(text: str) -> datetime:
    if not (found := _TIMESTAMP.fullmatch(text.strip())):
        raise ValueError("needs a time such as 2031-05-06T14:30:00Z")
    year, month, day, hour, minute, second = map(int, found.groups()[:6])
    microsecond = int(f"{found[7] or '':0<6}"[:6])
    zone = UTC if found[8] in "Zz" else _zone(found[8])
    return datetime(year, month, day, hour, minute, second, microsecond, zone).astimezone(UTC)


def _duration(text: str) -> timedelta:
    if not re.fullmatch(rf"(?a)[+-]?(?:0|(?:{_DURATION_PART})+)", text[:100]) or len(text) > 100:
        raise ValueError("needs a length of time such as 1h30m")
    parts = re.findall(_DURATION_PART, text)
    nanoseconds = sum(int(DECIMALS.multiply(DECIMALS.create_decimal(n), _NANOSECONDS[unit])) for n, unit in parts)
    return timedelta(microseconds=nanoseconds // 1000) * (-1 if text[0] == "-" else 1)


def _zone(name: str) -> tzinfo:
    try:
        if offset := re.fullmatch(_OFFSET, name):
            return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(f"{offset[1]}1"))
        return UTC if name in ("UTC", "") else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("needs a time zone such as Europe/Paris or +02:00") from None


def _time_functions() -> Iterator[tuple[str, Function]]:
    def in_zone(read: Function, time: datetime, zone: str = "UTC") -> Json:
        return read(time.astimezone(_zone(zone)))

    readers: dict[str, Function] = {
        "getFullYear": lambda time: time.year,
        "getMonth": lambda time: time.month - 1,
        "getDayOfYear": lambda time: time.timetuple().tm_yday - 1,
        "getDayOfMonth": lambda time: time.day - 1,
        "getDate": lambda time: time.day,
        "getDayOfWeek": lambda time: time.isoweekday() % 7,
        "getHours": lambda time: time.hour,
        "getMinutes": lambda time: time.minute,
        "getSeconds": lambda time: time.second,
        "getMilliseconds": lambda time: time.microsecond // 1000,
    }
    for name, read in readers.items():
        yield f"timestamp.{name}()", read
        yield f"timestamp.{name}(string)", partial(in_zone, read)


def _comparisons() -> Iterator[tuple[str, Function]]:
    pairs = [(left, right) for left in _NUMBERS for right in _NUMBERS] + [(kind, kind) for kind in _ORDERED]
    for sign, compare in (("<", operator.lt), ("<=", operator.le), (">", operator.gt), (">=", operator.ge)):
        for left, right in pairs:
            yield f"{sign}({left}, {right})", compare


BUILT_IN: dict[str, Function] = {
    "==(any, any)": equal,
    "!=(any, any)": lambda left, right: not equal(left, right),
    **dict(_comparisons()),
    "in(any, list)": _is_among,
    "in(string, map)": lambda key, mapping: key in mapping,
    **{f"in({kind}, map)": lambda key, mapping: _is_among(key, list(mapping)) for kind in (*_NUMBERS, "bool")},
    "!(bool)": operator.not_,
    "-(int64)": lambda number: _integer(-number),
    "-(double)": operator.neg,
    "+(any, any)": values.add,
    "-(any, any)": values.subtract,
    "*(any, any)": values.multiply,
    "/(any, any)": values.divide,
    "%(any, any)": values.remainder,
    **dict.fromkeys(("+(timestamp, duration)", "+(duration, timestamp)", "+(duration, duration)"), operator.add),
    **dict.fromkeys(("-(timestamp, duration)", "-(timestamp, timestamp)", "-(duration, duration)"), operator.sub),
    **{form.format(kind): len for form in ("size({})", "{}.size()") for kind in ("string", "list", "map", "bytes")},
    "type(any)": lambda value: TypeName(kind_of(value)),
    "dyn(any)": lambda value: value,
    "string(any)": as_text,
    "bytes(string)": str.encode,
    "bool(bool)": bool,
    "bool(string)": _truth,
    **{f"int({kind})": _integer for kind in (*_NUMBERS, "string", "bool")},
    **{f"uint({kind})": partial(_integer, within=range(2**64)) for kind in (*_NUMBERS, "string")},
    "int(timestamp)": lambda time: (time - _EPOCH) // timedelta(seconds=1),
    **{f"double({kind})": float for kind in _NUMBERS},
    "double(string)": _double,
    "matches(string, string)": _matches,
    "string.matches(string)": _matches,
    "string.contains(string)": operator.contains,
    "string.startsWith(string)": str.startswith,
    "string.endsWith(string)": str.endswith,
    "string.charAt(int64)": lambda text, at: text[_place(at, text) : at + 1],
    "string.indexOf(string)": str.find,
    "string.indexOf(string, int64)": lambda text, part, at: text.find(part, _place(at, text)),
    "string.lastIndexOf(string)": str.rfind,
    "string.lastIndexOf(string, int64)": lambda text, part, at: text.rfind(part, 0, _place(at, text) + len(part)),
    "string.lowerAscii()": lambda text: text.translate(_LOWER),
    "string.upperAscii()": lambda text: text.translate(_UPPER),
    "string.trim()": lambda text: text.strip(_SPACES),
    "string.format(list)": _format,
    "strings.quote(string)": _quote,
    **dict.fromkeys(("string.split(string)", "string.split(string, int64)"), _split),
    **dict.fromkeys(("string.substring(int64)", "string.substring(int64, int64)"), _stretch),
    **dict.fromkeys(("any.replace(any, any)", "any.replace(any, any, any)"), _replace),
    **dict.fromkeys(("any.join()", "any.join(any)"), _join),
    **dict.fromkeys(("string.reverse()", "list.reverse()"), lambda whole: whole[::-1]),
    **dict.fromkeys(("list.flatten()", "list.flatten(int64)"), _flatten),
    "any.sort()": lambda items: sorted(comparable(items)),
    "list.slice(int64, int64)": _stretch,
    "list.distinct()": _distinct,
    "lists.range(any)": _range,
    "list.first()": lambda items: Maybe(items[0]) if items else ABSENT,
    "list.last()": lambda items: Maybe(items[-1]) if items else ABSENT,
    "optional.of(any)": Maybe,
    "optional.ofNonZeroValue(any)": lambda value: Maybe(value) if value and value != _EPOCH else ABSENT,
    "optional.none()": lambda: ABSENT,
    "optional.hasValue()": lambda optional: optional.present,
    "optional.value()": _held,
    "timestamp(string)": _timestamp,
    "timestamp(int64)": lambda seconds: _EPOCH + timedelta(seconds=seconds),
    "timestamp(timestamp)": lambda time: time,
    "duration(string)": _duration,
    "duration(duration)": lambda span: span,
    **dict(_time_functions()),
    "duration.getHours()": lambda span: int(span / timedelta(hours=1)),
    "duration.getMinutes()": lambda span: int(span / timedelta(minutes=1)),
    "duration.getSeconds()": lambda span: int(span / timedelta(seconds=1)),
    "duration.getMilliseconds()": lambda span: int(math.fmod(int(span / timedelta(milliseconds=1)), 1000)),
}
"""A method's receiver stands before its name. Of two signatures that fit, the one without `any` is taken."""


def _by_call() -> dict[tuple[str, int, bool], dict[tuple[str, ...], Function]]:
    found: dict[tuple[str, int, bool], dict[tuple[str, ...], Function]] = {}
    for signature, implementation in BUILT_IN.items():
        name, _, listed = signature.removesuffix(")").partition("(")
        arguments = listed.split(", ") if listed else []
        receiver, _, method = name.rpartition(".")
        if receiver and name not in NAMESPACED:
            found.setdefault((method, len(arguments), True), {})[receiver, *arguments] = implementation
        else:
            found.setdefault((name, len(arguments), False), {})[tuple(arguments)] = implementation
    return found


OVERLOADS = _by_call()
"""By name, number of arguments and whether it is a method, and then by the types of all its operands."""
