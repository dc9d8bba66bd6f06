"""A Python function as a tool: its schema from its types, its arguments checked, its result as JSON."""

import inspect
import json
import re
import typing
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from wellworn.errors import RunError
from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.messages.results import Returned
from wellworn.runs import tools
from wellworn.runs.tools import (
    CallError,
    Marking,
    NotCalledError,
    Runnable,
    UnknownOutcomeError,
    UnreachedError,
    marking_of,
)

# HTTP and database clients each have errors of their own, which share no base class but do share their words.
_NEVER_SENT = re.compile(r"ConnectionRefused|Connect(Error|Timeout)|NewConnection|PoolTimeout|ClientConnector|gaierror")
_LOST = re.compile(r"Timeout|Deadline|Connection|Disconnect|RemoteProtocol|(Read|Write)Error|IncompleteRead")
_SENT = re.compile(r"Read(Error|Timeout)|RemoteProtocol|Disconnect|ConnectionReset")


def from_function(function: Callable[..., Any]) -> Runnable:
    marking = marking_of(function)
    if marking is None:
        raise RunError(f"{getattr(function, '__name__', function)} is not a tool. Mark it with @wellworn.tool.")
    try:
        model = _model_of(function, marking.name)
        schema = model.model_json_schema()
    except (NameError, TypeError, ValueError, PydanticUserError) as error:
        cause = str(error).partition("\n")[0]
        raise RunError(f'The types of the tool "{marking.name}" give no JSON Schema: {cause}') from error
    hidden = {name for name, one in schema.get("properties", {}).items() if '"password"' in json.dumps(one)}
    spec = Tool(marking.name, inspect.getdoc(function) or "", schema, marking.effect and marking.effect == "read")
    call = partial(_call, function, marking, model)
    return Runnable(spec, call, marking.timeout, marking.retries, marking.secrets | hidden)


def parsed(text: str) -> Json:
    """The JSON object or list that a text is, as serving would read it, or else the text."""
    value = Returned(text).value
    return as_json(value) if isinstance(value, dict | list) else text


def as_json(value: object) -> Json:
    """Models, dataclasses, dates and arrays as the JSON that the journal gives back. Anything else as its text."""
    with suppress(TypeError, ValueError):  # This way keeps half a surrogate pair, which pydantic refuses.
        return json.loads(json.dumps(value, allow_nan=False))
    return json.loads(to_json(value, inf_nan_mode="null", bytes_mode="base64", fallback=_plain))


def _plain(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _model_of(function: Callable[..., Any], name: str) -> type[BaseModel]:
    """Fields go by aliases, since an argument may be called `schema` or `copy`, as pydantic's own methods are."""
    hints = typing.get_type_hints(inspect.unwrap(getattr(function, "func", function)), include_extras=True)
    fields: dict[str, Any] = {}
    config = ConfigDict(extra="forbid")
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
        elif parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f'"{parameter.name}" can only be given by position, and routines give arguments by name.')
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            hint, default = hints.get(parameter.name, Any), parameter.default
            aliased = Annotated[hint, Field(alias=parameter.name)]  # type: ignore[valid-type]
            fields[f"argument_{len(fields)}"] = (aliased, ... if default is parameter.empty else default)
    return create_model(name, __config__=config, **fields)


def _call(
    function: Callable[..., Any], marking: Marking, model: type[BaseModel], arguments: JsonObject, timeout: float | None
) -> Json:
    parameters = inspect.signature(function).parameters
    work = partial(function, **_checked(model, parameters, arguments))
    try:
        if timeout is None or inspect.iscoroutinefunction(function):
            value = work()
        else:
            value = tools.result_within(tools.in_thread(work), timeout)
        if inspect.isawaitable(value):
            value = tools.result_within(tools.submit(_awaited(value)), timeout)
    except CallError:
        raise
    except (Exception, SystemExit) as error:
        raise failure_of(error) from error
    try:
        return parsed(value) if marking.parse and isinstance(value, str) else as_json(value)
    except Exception as error:  # a generator's code runs only now
        raise UnknownOutcomeError(f"its result cannot be kept as JSON ({error})") from error


def _checked(
    model: type[BaseModel], parameters: Mapping[str, inspect.Parameter], arguments: JsonObject
) -> dict[str, object]:
    """The arguments in the function's own types. They are copies, so it cannot change what the routine holds."""
    try:
        given = model.model_validate(json.loads(json.dumps(arguments)))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:5])
        raise NotCalledError(f"its arguments do not fit ({'; '.join(faults)})") from None
    values = {
        str(field.alias): getattr(given, name)
        for name, field in model.model_fields.items()
        if field.alias in arguments or isinstance(parameters[str(field.alias)].default, FieldInfo)
    }
    return values | (given.model_extra or {})


async def _awaited(awaitable: Awaitable[object]) -> object:
    try:
        return await awaitable
    except SystemExit as error:  # it would end the loop that all tools share
        raise failure_of(error) from error


def failure_of(error: BaseException) -> CallError:
    """What an exception says about the call: a timeout or a broken connection leaves its outcome unknown."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    kinds = " ".join(kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)
    if _NEVER_SENT.search(kinds) and not _SENT.search(kinds):
        return UnreachedError(text)
    return UnknownOutcomeError(text) if _LOST.search(kinds) else CallError(text)


def _causes(error: BaseException | None, depth: int = 8) -> Iterator[BaseException]:
    if error is not None and depth:
        yield error
        inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
        for cause in inner:
            yield from _causes(cause, depth - 1)
