"""What stands inside `${…}`: CEL over JSON values. docs/routines.md lists where it differs from plain CEL."""

import inspect
import marshal
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeAlias

from wellworn.messages.model import Json
from wellworn.routines import engine
from wellworn.routines.functions import FUNCTIONS
from wellworn.routines.suggestions import did_you_mean
from wellworn.routines.syntax_tree import TYPE_NAMES, Path, Use
from wellworn.routines.values import describe

MAX_LENGTH = 10_000

RESERVED_NAMES = TYPE_NAMES | frozenset(
    {"as", "break", "const", "continue", "else", "false", "for", "function", "if", "import", "in", "let", "loop"}
    | {"namespace", "null", "package", "return", "true", "var", "void", "while"}
)
"""CEL's own words, which no variable can be called."""

_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_IDENTIFIER = re.compile(_NAME)
_PLAIN_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|\[(?:0|[1-9][0-9]{{0,8}})\])*")
_PATH_PART = re.compile(rf"({_NAME})|([0-9]+)")
_MACROS = ("all", "exists", "exists_one", "filter", "has", "map", "sortBy")
_COMMON_FUNCTIONS = ("contains", "endsWith", "join", "matches", "replace", "size", "sort", "split", "startsWith")

_MOST_REMEMBERED, _LONGEST_REMEMBERED = 2048, 20_000
_values: dict[tuple[str, bytes], Json] = {}

_Selection: TypeAlias = "dict[str, _Selection] | None"
"""The fields of a value that an expression reads. None is all of it."""


class ExpressionError(ValueError):
    """An expression is not valid, or has no value for this data."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(source, cause)
        self.source, self.cause = source, cause

    def __str__(self) -> str:
        return f"{shown(self.source)}: {self.cause}"


@dataclass(frozen=True, slots=True)
class _Compiled:
    paths: frozenset[Path]
    names: frozenset[str]
    plain_path: tuple[str | int, ...] = ()
    program: Any = None
    selection: _Selection = None
    uses: frozenset[Use] = frozenset()


def evaluate(source: str, scope: Mapping[str, Json]) -> Json:
    """The value of an expression. It may share parts with `scope`, which is never changed."""
    compiled = _compile(source)
    try:
        value = _follow(compiled.plain_path, scope) if compiled.plain_path else _remembered(source, compiled, scope)
    except ValueError as error:
        raise ExpressionError(source, str(error)) from None
    except RecursionError:
        raise ExpressionError(source, "the data is nested too deeply") from None
    if isinstance(value, float) and not math.isfinite(value):
        raise ExpressionError(source, "the number is infinite or undefined")
    return value


def _remembered(source: str, compiled: _Compiled, scope: Mapping[str, Json]) -> Json:
    """Every turn runs a routine from the top on much the same records, and to hand those to CEL takes long."""
    try:
        key = source, blake2b(marshal.dumps(_select(scope, compiled.selection, lambda value: value), 2)).digest()
    except ValueError:  # too deep, or no plain data
        return engine.run_program(compiled.program, _select(scope, compiled.selection, engine.to_cel))
    if (value := _values.get(key, _values)) is _values:
        value = engine.run_program(compiled.program, _select(scope, compiled.selection, engine.to_cel))
        if len(_values) >= _MOST_REMEMBERED:
            _values.clear()
        if len(repr(value)) <= _LONGEST_REMEMBERED:
            _values[key] = value
    return value


def names(source: str) -> frozenset[str]:
    """The variables that an expression reads, without those that its macros bind."""
    return _compile(source).names


def fields(source: str, variable: str) -> frozenset[str]:
    """The fields that an expression selects from a variable by name: `id` for `inputs.id` or `inputs['id']`."""
    return frozenset(path[1] for path in _compile(source).paths if path[0] == variable and len(path) > 1)


def wrong_calls(source: str) -> list[str]:
    """A sentence for each function that does not exist, or not with the arguments that it is given."""
    return [fault for use in sorted(_compile(source).uses) if (fault := _wrong_call(use))]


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
def _compile(source: str) -> _Compiled:
    text = source.strip()
    if not text:
        raise ExpressionError(source, "it is empty")
    if len(text) > MAX_LENGTH:
        raise ExpressionError(source, f"it is longer than {MAX_LENGTH:,} characters")
    if _PLAIN_PATH.fullmatch(text):
        path = tuple(name or int(index) for name, index in _PATH_PART.findall(text))
        named = tuple(text.partition("[")[0].split("."))
        if named[0] not in RESERVED_NAMES:
            return _Compiled(frozenset({named}), frozenset(named[:1]), plain_path=path)
    try:
        program, found = engine.compile_program(text)
    except ValueError as error:
        raise ExpressionError(source, str(error)) from None
    return _Compiled(
        frozenset(found.paths),
        frozenset(path[0] for path in found.paths),
        program=program,
        selection=_selection(found.paths),
        uses=frozenset(found.uses),
    )


def _follow(path: tuple[str | int, ...], scope: Mapping[str, Json]) -> Json:
    value: Json = scope
    for key in path:
        if isinstance(key, int):
            if not isinstance(value, list):
                raise ValueError(f"{describe(value)} has no item {key}")
            if key >= len(value):
                raise ValueError(f"there is no item {key} in a list of {len(value)}")
        elif value is not scope and not isinstance(value, dict):
            raise ValueError(f'{describe(value)} has no field "{key}"')
        elif key not in value:
            raise ValueError(f'nothing has set "{key}"' if value is scope else f'there is no field "{key}"')
        value = value[key]
    return value


def _selection(paths: set[Path]) -> _Selection:
    if () in paths:
        return None
    return {key: _selection({path[1:] for path in paths if path[0] == key}) for key in {path[0] for path in paths}}


def _select(value: Json, selection: _Selection, convert: Callable[[Json], Json]) -> Json:
    """Only what the expression reads, as the time to hand a value to CEL grows with its size."""
    if selection is None or not isinstance(value, dict | Mapping):
        return convert(value)
    return {key: _select(value[key], below, convert) for key, below in selection.items() if key in value}


def _wrong_call(use: Use) -> str:
    if implementation := FUNCTIONS.get(use.name):
        signature = inspect.signature(implementation)
        usage = f'"{use.name}" is called as {use.name}({", ".join(signature.parameters)}).'
        try:
            signature.bind(*range(use.arguments))
        except TypeError:
            return usage
        return usage if use.method else ""
    if engine.is_built_in(use):
        return ""
    shapes = (Use(use.name, count, method) for count in range(4) for method in (False, True))
    if use.name in _MACROS or any(map(engine.is_built_in, shapes)):
        return f'"{use.name}" cannot be called as {"x." * use.method}{use.name}({", ".join("…" * use.arguments)}).'
    return f'there is no function "{use.name}".' + did_you_mean(use.name, [*FUNCTIONS, *_MACROS, *_COMMON_FUNCTIONS])
