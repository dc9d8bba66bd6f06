"""What stands inside `${…}`: CEL over JSON values. docs/routines.md lists where it differs from plain CEL.

`cel_parser.py` makes a tree, `cel_program.py` turns it into a function, and `cel_functions.py` has CEL's own functions.

A library would be the usual choice, but none fits. Routines need decimal arithmetic on mixed numbers, maps in order and
bounds on size, and Google's native library lets no operator be replaced. Using it means rewriting its serialized syntax
tree, and a fault in it ends the agent's process. `cel-python` has no optional values. Here the worst that an expression
can do is raise an error, and the call is then forwarded.
"""

import inspect
import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import lru_cache

from wellworn.errors import did_you_mean
from wellworn.messages.model import Json
from wellworn.routines.cel_functions import OVERLOADS, TYPES, TypeName
from wellworn.routines.cel_parser import CONSTANTS, KEYWORDS, NAMESPACED, parse
from wellworn.routines.cel_program import MACROS, CallShape, Program
from wellworn.routines.functions import FUNCTIONS
from wellworn.routines.values import as_text, check_size, describe

MAX_LENGTH = 10_000

RESERVED_NAMES = frozenset({*TYPES, *CONSTANTS, *KEYWORDS})
"""CEL's own words, which no variable can be called."""

_SCALARS = (str, int, float)
_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_IDENTIFIER = re.compile(_NAME)
_PLAIN_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|\[(?:0|[1-9][0-9]{{0,8}})\])*")
_OWN_NAMES = frozenset({"has", "or", "orValue", *MACROS, *(name for name, _, _ in OVERLOADS if name.isidentifier())})


class ExpressionError(ValueError):
    """An expression is not valid, or has no value for this data."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(source, cause)
        self.source, self.cause = source, cause

    def __str__(self) -> str:
        return f"{shown(self.source)}: {self.cause}"


def evaluate(source: str, scope: Mapping[str, Json]) -> Json:
    """The value of an expression. It may share parts with `scope`, which is never changed."""
    program, is_plain_path = _compile(source)
    try:
        value = program.run(scope)
        if not is_plain_path and not isinstance(value, int | float):
            check_size(value)
            value = _as_json(value)
    except ValueError as error:
        raise ExpressionError(source, str(error)) from None
    except RecursionError:
        raise ExpressionError(source, "the data is nested too deeply") from None
    if isinstance(value, float) and not math.isfinite(value):
        raise ExpressionError(source, "the number is infinite or undefined")
    return value


def names(source: str) -> frozenset[str]:
    """The variables that an expression reads, without those that its macros bind."""
    return frozenset(_compile(source)[0].names)


def fields(source: str, variable: str) -> frozenset[str]:
    """The fields that an expression selects from a variable by name: `id` for `inputs.id` or `inputs['id']`."""
    return frozenset(field for name, field in _compile(source)[0].fields if name == variable)


def wrong_calls(source: str) -> list[str]:
    """A sentence for each function that does not exist, or not with the arguments that it is given."""
    return [fault for call in sorted(_compile(source)[0].calls) if (fault := _wrong_call(call))]


def is_identifier(name: str) -> bool:
    """Whether a name can follow a dot, as an input's must."""
    return _IDENTIFIER.fullmatch(name) is not None and name not in ("true", "false", "null", "in")


def is_variable_name(name: str) -> bool:
    """Whether a step may set a variable of this name."""
    return is_identifier(name) and name not in RESERVED_NAMES and name != "inputs"


def shown(source: str) -> str:
    """An expression as a message quotes it: on one line, and cut if it is long."""
    text = " ".join(source.split())
    return f"${{{text if len(text) <= 80 else text[:79] + '…'}}}"


@lru_cache(maxsize=8192)
def _compile(source: str) -> tuple[Program, bool]:
    """Also whether it is a plain path, whose value is handed on as it is."""
    text = source.strip()
    if not text:
        raise ExpressionError(source, "it is empty")
    if len(text) > MAX_LENGTH:
        raise ExpressionError(source, f"it is longer than {MAX_LENGTH:,} characters")
    try:
        program = Program(parse(text))
    except ValueError as error:
        raise ExpressionError(source, str(error)) from None
    return program, bool(program.names and _PLAIN_PATH.fullmatch(text))


def _as_json(value: Json) -> Json:
    if value is None or isinstance(value, _SCALARS):
        return value
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise ValueError("the keys of an object must be strings")
        return {key: one if isinstance(one := value[key], _SCALARS) else _as_json(one) for key in sorted(value)}
    if isinstance(value, datetime | timedelta):
        return as_text(value)
    if isinstance(value, bytes | TypeName):
        raise ValueError("bytes and types are not JSON values")
    raise ValueError(f"{describe(value)} is not a JSON value")


def _wrong_call(call: CallShape) -> str:
    name, arguments, method = call
    if call in OVERLOADS:
        return ""
    if implementation := FUNCTIONS.get(name):
        signature = inspect.signature(implementation)
        usage = f'"{name}" is called as {name}({", ".join(signature.parameters)}).'
        try:
            signature.bind(*range(arguments))
        except TypeError:
            return usage
        return usage if method else ""
    if name in _OWN_NAMES or name in NAMESPACED:
        return f'"{name}" cannot be called as {"x." * method}{name}({", ".join("…" * arguments)}).'
    return f'there is no function "{name}".' + did_you_mean(name, [*FUNCTIONS, *_OWN_NAMES])
