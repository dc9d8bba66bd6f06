"""From the tree of an expression to a Python function of its variables. Every fault is a ValueError."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from wellworn.messages.model import Json
from wellworn.routines.cel_functions import ABSENT, MAX_ITEMS, OVERLOADS, TYPES, LimitError, Maybe, kind_of
from wellworn.routines.cel_parser import MAX_DEPTH, TOO_DEEP, Expression
from wellworn.routines.functions import FUNCTIONS, Function, comparable, expect, keys
from wellworn.routines.values import MAX_SIZE, TOO_LARGE, check_size, describe

MAX_ROUNDS = 10_000

MACROS = {"map": (2, 3)} | dict.fromkeys(
    ("all", "exists", "exists_one", "filter", "sortBy", "optMap", "optFlatMap"), (2,)
)
"""With the numbers of arguments that each takes, of which the first names a variable."""

_GIVE_OPTIONAL = frozenset(
    {("operator", ".?"), ("operator", "[?]")}
    | {("method", name) for name in ("first", "last", "or", "optMap", "optFlatMap")}
    | {("function", f"optional.{name}") for name in ("of", "ofNonZeroValue", "none")}
)
_TAKE_OPTIONAL = frozenset({"hasValue", "value", "or", "orValue", "optMap", "optFlatMap"})


class CallShape(NamedTuple):
    """A function as an expression calls it."""

    name: str
    arguments: int
    method: bool


@dataclass(slots=True)
class _Evaluation:
    scope: Mapping[str, Json]
    bound: dict[int, Json] = field(default_factory=dict)
    """The variable of each macro, by the number of macros around it."""
    rounds: int = 0


_Code: TypeAlias = Callable[[_Evaluation], Json]


class Program:
    """It keeps nothing between evaluations, so threads may share it."""

    def __init__(self, tree: Expression) -> None:
        self.names: set[str] = set()
        """The variables that it reads, without those that its macros bind."""
        self.fields: set[tuple[str, str]] = set()
        """The fields that it selects from those by name."""
        self.calls: set[CallShape] = set()
        self._bound: list[str] = []
        self._depth = 0
        self._code = self._compile(tree)

    def run(self, scope: Mapping[str, Json]) -> Json:
        try:
            return self._code(_Evaluation(scope))
        except LimitError as error:
            raise ValueError(str(error)) from None

    def _compile(self, node: Expression, *, optional: bool = False) -> _Code:
        """`optional` says whether the place takes an optional value."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        code = self._by_kind(node)
        if not optional and _is_optional(node):
            raise ValueError("an optional value must end in .orValue(…), .value() or .hasValue()")
        self._depth -= 1
        return code

    def _by_kind(self, node: Expression) -> _Code:
        text, parts = node.text, node.parts
        match node.kind, text, len(parts):
            case "constant", _, _:
                return lambda _: text
            case "name", _, _:
                return self._variable(text)
            case "field", _, _:
                owner = self._owner(parts[0], text)
                return lambda run: _field(owner(run), text)
            case "operator", "[]" | "[?]" | ".?", _:
                owner = self._owner(parts[0], parts[1].text if parts[1].kind == "constant" else None)
                key, look_up = self._compile(parts[1]), _item if text == "[]" else _optional_item
                return lambda run: look_up(owner(run), key(run))
            case "function", "has", 1:
                if parts[0].kind != "field":
                    raise ValueError("has takes a field, as in has(loan.note)")
                owner = self._owner(parts[0].parts[0], parts[0].text)
                return lambda run: _has(owner(run), parts[0].text)
            case "operator", "&&" | "||", _:
                operands = [self._compile(part) for part in parts]
                return lambda run: _decided(text == "||", operands, run)
            case "operator", "?:", _:
                test = self._compile(parts[0])
                chosen, other = (self._compile(part, optional=True) for part in parts[1:])
                return lambda run: chosen(run) if _truth(test(run), "what stands before ?") else other(run)
            case "list" | "map", _, _:
                return self._collection(node)
            case "method", "or" | "orValue", 2:
                return self._fallback(node)
            case "method", _, count if count - 1 in MACROS.get(text, ()):
                return self._macro(node)
        return self._call(node)

    def _variable(self, name: str) -> _Code:
        if name in self._bound:
            level = len(self._bound) - 1 - self._bound[::-1].index(name)
            return lambda run: run.bound[level]
        if name in TYPES:
            return lambda _: TYPES[name]
        self.names.add(name)

        def read(run: _Evaluation) -> Json:
            if name not in run.scope:
                raise ValueError(f'nothing has set "{name}"')
            return run.scope[name]

        return read

    def _owner(self, node: Expression, key: Json) -> _Code:
        if node.kind == "name" and node.text not in self._bound and key and isinstance(key, str):
            self.fields.add((node.text, key))
        return self._compile(node, optional=True)

    def _collection(self, node: Expression) -> _Code:
        items = [
            (self._compile(item.parts[0]) if node.kind == "map" else None, item.text == "?", value)
            for item in node.parts
            for value in [self._compile(item.parts[-1], optional=item.text == "?")]
        ]

        def pairs(run: _Evaluation) -> Iterator[tuple[Json, Json]]:
            for key, optional, value in items:
                name, found = key and key(run), _maybe(value(run), "?") if optional else Maybe(value(run))
                if found.present:
                    yield name, found.value

        return (lambda run: _map(pairs(run))) if node.kind == "map" else lambda run: [item for _, item in pairs(run)]

    def _fallback(self, node: Expression) -> _Code:
        name, first = node.text, self._compile(node.parts[0], optional=True)
        second = self._compile(node.parts[1], optional=name == "or")

        def either(run: _Evaluation) -> Json:
            if (found := _maybe(first(run), name)).present:
                return found if name == "or" else found.value
            return _maybe(second(run), name) if name == "or" else second(run)

        return either

    def _macro(self, node: Expression) -> _Code:
        name, (receiver, variable, *written) = node.text, node.parts
        if variable.kind != "name":
            raise ValueError(f"{name} takes the name of a variable first, as in {name}(x, …)")
        over, level = self._compile(receiver, optional=name in _TAKE_OPTIONAL), len(self._bound)
        self._bound.append(variable.text)
        bodies = [self._compile(one, optional=name == "optFlatMap") for one in written]
        self._bound.pop()
        first, last, is_built = bodies[0], bodies[-1], not _is_path(receiver)

        def rounds(run: _Evaluation, items: Iterable[Json]) -> Iterator[Json]:
            for item in items:
                run.rounds += 1
                if run.rounds > MAX_ROUNDS:
                    raise LimitError(f"its macros take more than {MAX_ROUNDS:,} rounds")
                run.bound[level] = item
                yield item

        def on_optional(run: _Evaluation) -> Maybe:
            if not (found := _maybe(over(run), name)).present:
                return ABSENT
            check_size(found.value)
            run.bound[level] = found.value
            return Maybe(first(run)) if name == "optMap" else _maybe(first(run), name)

        def on_items(run: _Evaluation) -> Json:
            items = _gone_over(over(run), name)
            if is_built:  # a list that holds its items many times over would otherwise grow with each macro
                check_size(items)
            each = rounds(run, items)
            if name in ("all", "exists"):
                return _decided(name == "exists", (first for _ in each), run)
            if name == "sortBy":
                sort_keys = _gathered(first(run) for _ in each)
                _named(name, comparable, sort_keys)
                return [items[at] for at in sorted(range(len(items)), key=sort_keys.__getitem__)]
            if name != "map" or len(bodies) == 2:
                each = (item for item in each if _truth(first(run), f"the condition of {name}"))
            found = _gathered(last(run) for _ in each) if name == "map" else list(each)
            return len(found) == 1 if name == "exists_one" else found

        return on_optional if name in _TAKE_OPTIONAL else on_items

    def _call(self, node: Expression) -> _Code:
        name, method = node.text, node.kind == "method"
        shape = CallShape(name, len(node.parts) - method, method)
        if node.kind != "operator":
            self.calls.add(shape)
        operands = [
            self._compile(part, optional=method and not at and name in _TAKE_OPTIONAL)
            for at, part in enumerate(node.parts)
        ]
        if not method and (added := FUNCTIONS.get(name)):
            return lambda run: _named(name, added, *[operand(run) for operand in operands])
        overloads = OVERLOADS.get(shape, {})

        def call(run: _Evaluation) -> Json:
            given = [operand(run) for operand in operands]
            kinds = tuple(map(kind_of, given))
            return _named(name, overloads.get(kinds) or _for_any(shape, kinds), *given)

        return call


def _is_optional(node: Expression) -> bool:
    if node.kind == "field" or (node.kind, node.text) == ("operator", "[]"):
        return _is_optional(node.parts[0])
    if (node.kind, node.text) == ("operator", "?:"):
        return any(map(_is_optional, node.parts[1:]))
    return (node.kind, node.text) in _GIVE_OPTIONAL


def _is_path(node: Expression) -> bool:
    return node.kind == "name" or (node.kind == "field" and _is_path(node.parts[0]))


def _for_any(shape: CallShape, kinds: tuple[str, ...]) -> Function:
    for wanted, implementation in OVERLOADS.get(shape, {}).items():
        if all(one in ("any", kind) for one, kind in zip(wanted, kinds, strict=True)):
            return implementation
    if shape.method:
        raise ValueError(f"{kinds[0]} has no method {shape.name}({', '.join(kinds[1:])})")
    raise ValueError(f"{shape.name} does not take ({', '.join(kinds)})")


def _named(name: str, function: Function, *arguments: Json) -> Json:
    try:
        return function(*arguments)
    except (ValueError, TypeError, ArithmeticError, LookupError, AttributeError) as error:
        raise ValueError(f"{name}: {error}") from None


def _decided(deciding: bool, operands: Iterable[_Code], run: _Evaluation) -> bool:
    """One true operand decides `||`, and one false decides `&&`, whichever others fail."""
    fault = None
    for operand in operands:
        try:
            if _truth(operand(run), "a condition") is deciding:
                return deciding
        except ValueError as error:
            fault = fault or error
    if fault:
        raise fault
    return not deciding


def _truth(value: Json, place: str) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{place} must be true or false")
    return value


def _maybe(value: Json, name: str) -> Maybe:
    if not isinstance(value, Maybe):
        raise ValueError(f"{name} needs an optional value such as loan.?note, not {describe(value)}")
    return value


def _field(owner: Json, name: str) -> Json:
    if isinstance(owner, Maybe):
        return Maybe(owner.value[name]) if _has(owner, name) else ABSENT
    if not isinstance(owner, dict | Mapping):
        raise ValueError(f'{describe(owner)} has no field "{name}"')
    if name not in owner:
        raise ValueError(f'there is no field "{name}"')
    return owner[name]


def _has(owner: Json, name: str) -> bool:
    if isinstance(owner, Maybe):
        return owner.present and _has(owner.value, name)
    if not isinstance(owner, dict | Mapping):
        raise ValueError("only an object has fields")
    return name in owner


def _item(owner: Json, key: Json) -> Json:
    if isinstance(owner, Maybe):
        return _optional_item(owner, key)
    if isinstance(key, str):
        return _field(owner, key)
    if isinstance(owner, list | dict) and (found := _optional_item(owner, key)).present:
        return found.value
    if not isinstance(key, int | float):
        raise ValueError(f"{describe(key)} cannot be a key")
    if isinstance(owner, list):
        raise ValueError(f"there is no item {key} in a list of {len(owner)}")
    raise ValueError(f"{describe(owner)} has no item {key}")


def _optional_item(owner: Json, key: Json) -> Maybe:
    if isinstance(owner, Maybe):
        return _optional_item(owner.value, key) if owner.present else ABSENT
    if isinstance(owner, list):
        at = _named("an index", expect, key, int)
        return Maybe(owner[at]) if 0 <= at < len(owner) else ABSENT
    if not isinstance(owner, dict | Mapping):
        raise ValueError(f"{describe(owner)} has no fields or items")
    return Maybe(owner[key]) if isinstance(key, str | int | float) and key in owner else ABSENT


def _map(pairs: Iterable[tuple[Json, Json]]) -> dict[Json, Json]:
    found: dict[Json, Json] = {}
    for key, value in pairs:
        if not isinstance(key, str | int):
            raise ValueError(f"{describe(key)} cannot be a key")
        if key in found:
            raise ValueError("a map has the same key twice")
        found[key] = value
    return found


def _gathered(values: Iterable[Json]) -> list[Json]:
    """Measured as the list grows, since each of a macro's rounds can make a value of the largest size."""
    found, size = [], 0
    for value in values:
        if isinstance(value, str | list | dict) and (size := size + check_size(value)) > MAX_SIZE:
            raise ValueError(TOO_LARGE)
        found.append(value)
    return found


def _gone_over(collection: Json, macro: str) -> list[Json]:
    """A list, or the keys of a map in order."""
    items: list[Json] = (
        _named(macro, keys, collection) if isinstance(collection, dict) else _named(macro, expect, collection, list)
    )
    if len(items) > MAX_ITEMS:
        raise ValueError(f"{macro}: takes at most {MAX_ITEMS:,} items, not {len(items):,}")
    return items
