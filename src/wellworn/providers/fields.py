"""Reading the fields of a body, and the error that names the place of one which is not in its shape."""

import re
from collections.abc import Callable, Collection, Iterator

from wellworn.messages.model import Json, JsonObject, Limits

STATUSES = {
    "invalid_token": 401,
    "missing_token": 401,
    "cross_site": 403,
    "wrong_host": 403,
    "wrong_role": 403,
    "not_found": 404,
    "body_too_large": 413,
    "upstream_unreachable": 502,
    "tokens_unavailable": 503,
}
"""Some providers' errors repeat the HTTP status in their body. Any other code is a 400."""


SETS = "the request sets "
UNNAMED = "an unknown parameter"

_MOST_NAMED = 5
_PARAMETER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,39}")


class WireError(ValueError):
    """A value does not have the shape that the API gives it. `place` is a path such as `messages[2].role`."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(place, cause)
        self.place = place
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.place} {self.cause}"


def expected(place: str, what: str, found: object) -> WireError:
    """The error for a value of the wrong type. It names the type and never the value, which may be a user's text."""
    kinds = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "missing"}
    return WireError(place, f"must be {what}, but is {kinds.get(type(found), 'a number')}")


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


def read_limits(request: JsonObject, choice: Json, function_names: Callable[[list[Json]], frozenset[str]]) -> Limits:
    """`choice` has the shape that Responses gives it. `function_names` reads its references to tools."""
    parallel = flag(request, "parallel_tool_calls", default=True)
    match choice:
        case None | "auto":
            return Limits(parallel=parallel)
        case "none":
            return Limits(tools=frozenset(), parallel=parallel)
        case "required":
            return Limits(text=False, parallel=parallel)
        case {"type": "allowed_tools", "mode": "auto" | "required" as mode, "tools": list(tools)}:
            return Limits(text=mode == "auto", tools=function_names(tools), parallel=parallel)
        case {"type": str(kind)} if kind != "allowed_tools":  # A named tool is called exactly once.
            return Limits(text=False, tools=function_names([choice]), parallel=False)
    raise WireError("tool_choice", "must be none, auto, required, a named tool or allowed_tools")
