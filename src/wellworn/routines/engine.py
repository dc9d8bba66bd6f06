"""The CEL library behind one lock, with JSON going in and coming out. Every failure is a ValueError."""

import re
import threading
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from wellworn.messages.model import Json, JsonObject
from wellworn.routines.functions import FUNCTIONS
from wellworn.routines.overrides import MACRO_PARTS, METHODS, OPERATORS
from wellworn.routines.syntax_tree import DISPATCH, NUL_STAND_IN, Rewriter, Use
from wellworn.routines.values import INT64, as_text, check_size, describe

# The library does not say that it is safe across threads, and it calls back into Python.
_LOCK = threading.RLock()
_OVERRIDES = OPERATORS | METHODS | MACRO_PARTS

# The library cuts a string at a NUL and fails on a lone surrogate, so private-use characters stand in for both.
_HIDE = {0: ord(NUL_STAND_IN)} | {0xD800 + offset: 0x10F001 + offset for offset in range(0x800)}
# An integer past 64 bits travels as bytes, a mark and its digits: it can be passed on, printed and tested for equality.
_LONG_INTEGER = "\U0010f801"
_SHOW = {stand_in: original for original, stand_in in _HIDE.items()} | {ord(_LONG_INTEGER): None}
_STAND_INS = re.compile("[\U0010f000-\U0010f801]")
_AWKWARD = re.compile("[\0\ud800-\udfff\U0010f000-\U0010f801]")

_STATUS = re.compile(r"^[A-Z_]+: (ERROR: <input>:\d+:\d+: )?| \[[A-Z_]+\]$")
_PLAIN_WORDS = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"Key not found in map ?: (.*)", r"there is no field \1"),
        (r'No value with name (".*") found in Activation', r"nothing has set \1"),
        (r"Index error: index=(-?\d+) size=(\d+)", r"there is no item \1 in a list of \2"),
        (r"Applying SELECT to non-message type", "only an object has fields"),
        (r"Non-CEL value type.*datetime.*", "a time cannot be passed on here; keep it as a string until it is used"),
        (r"No matching overloads found ?: <ternary_condition>", "what stands before ? must be true or false"),
        (r"No matching overloads found ?: \((.*)\)\.(\w+)\((.*)\)", r"\1 has no method \2(\3)"),
        (r"No matching overloads found ?: _?(.*?)_?\((.*)\)", r"\1 does not take (\2)"),
        (r"Iteration budget exceeded", "its macros take more than 10,000 rounds"),
        (r"Expression recursion limit exceeded.*|Cannot (parse|unpack).*", "it is nested too deeply"),
        (r"Syntax error: (.*)", r"it is not valid CEL: \1"),
    )
]


def compile_program(source: str) -> tuple[Any, Rewriter]:
    """The program, and what it reads and calls."""
    rewriter = Rewriter()
    try:
        with _LOCK:
            parsed = _environment().compile(to_cel(source), disable_check=True)
            return _environment().deserialize(rewriter.rewrite(parsed.serialize())), rewriter
    except RuntimeError as error:
        raise ValueError(_in_plain_words(str(error))) from None


def run_program(program: Any, variables: JsonObject) -> Json:
    """The program's value, given variables that have been through `to_cel`."""
    try:
        with _LOCK:
            result = program.eval(data=variables)
            value = result.plain_value()
            failed = isinstance(value, str) and result.type().name() == "ERROR"
    except RuntimeError as error:
        raise ValueError(_in_plain_words(str(error))) from None
    if failed:
        raise ValueError(_in_plain_words(value))
    if isinstance(value, bool | int | float):
        return value
    check_size(value)
    return _from_cel(value)


@lru_cache(maxsize=1024)
def is_built_in(use: Use) -> bool:
    """Whether CEL has a function that can be called so."""
    call = f"{'dyn(0).' * use.method}{use.name}({', '.join(['dyn(0)'] * use.arguments)})"
    try:
        with _LOCK:
            _environment().compile(call)
    except RuntimeError:
        return False
    return use.name != DISPATCH


def to_cel(value: Json) -> Json:
    if isinstance(value, str):
        if (value.isascii() and "\0" not in value) or not _AWKWARD.search(value):
            return value
        if _STAND_INS.search(value):
            raise ValueError("a string holds a private-use character from U+10F000 to U+10F801")
        return value.translate(_HIDE)
    if isinstance(value, dict):
        return {to_cel(key): to_cel(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_cel(item) for item in value]
    if value is None or isinstance(value, float):
        return value
    if isinstance(value, int):
        return value if INT64.start <= value < INT64.stop else f"{_LONG_INTEGER}{value}".encode()
    raise ValueError(f"{describe(value)} is not a JSON value")


def _from_cel(value: Any) -> Json:
    if isinstance(value, str):
        return value if value.isascii() else value.translate(_SHOW)
    if isinstance(value, list):
        return [_from_cel(item) for item in value]
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise ValueError("the keys of an object must be strings")
        return {_from_cel(key): _from_cel(value[key]) for key in sorted(value)}  # CEL's own order is random
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, datetime | timedelta):
        return as_text(value)
    if isinstance(value, bytearray) and value.startswith(_LONG_INTEGER.encode()):
        return int(value.decode()[1:])
    raise ValueError("bytes and types are not JSON values")


def _dispatch(call: list[Json]) -> Json:
    name, *arguments = call
    try:
        return (FUNCTIONS.get(name) or _OVERRIDES[name])(*arguments)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(f"{name.strip('_')}: {error}") from None


def _in_plain_words(message: str) -> str:
    message = _STATUS.sub("", message.partition("\n")[0])
    for pattern, words in _PLAIN_WORDS:
        if match := pattern.fullmatch(message):
            return match.expand(words)
    return message


@cache
def _environment() -> Any:
    # Imported late: many routines hold only plain paths, and `import wellworn` must be quick.
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_lists, ext_optional, ext_strings

    overload = cel.Overload(DISPATCH, cel.Type.DYN, [cel.Type.LIST], impl=_dispatch)
    return cel.NewEnv(
        extensions=[ext_strings.ExtStrings(), ext_lists.ExtLists(), ext_optional.ExtOptional()],
        functions=[cel.FunctionDecl(DISPATCH, [overload])],
    )
