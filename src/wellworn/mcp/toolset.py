"""Typed functions as MCP tools. Each takes the `McpCaller` first, and its docstring is what the model reads."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, get_type_hints

from mcp import types
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from wellworn.catalog.menus import offset
from wellworn.errors import AccessError, WellwornError
from wellworn.messages.model import Json, JsonObject
from wellworn.providers import strict_json
from wellworn.store.database import Store

ToolHint: TypeAlias = Literal["reads", "adds", "changes", "reaches_out"]
Function: TypeAlias = Callable[..., object]

_BLANK_COUNTS = object()
MaybeBlank = Annotated[str | None, _BLANK_COUNTS]
"""An optional text for which "" has a meaning. For any other option it is what some clients send for none."""

_EMPTY: tuple[Json, ...] = ("", "[]", "{}", [], {}, False)
_SURROGATE = re.compile("[\ud800-\udfff]")

BUDGET = 12_000
"""Characters of JSON in one result."""
ITEMS = 20
_ITEM_BUDGET = 2_500
_CUTS = ((6_000, 200, 12), (2_000, 50, 8), (800, 30, 6), (250, 20, 5), (100, 20, 3), (60, 20, 2), (40, 12, 1))
"""Ever harder limits: on the characters of a text, the items of a list or object, and their depth."""

Cursor = Annotated[str | None, Field(description="The next_cursor of the page before.")]


@dataclass(frozen=True, slots=True)
class McpCaller:
    store: Store
    """For the caller's workspace. No tool reaches data in any other way."""
    agent: str = "default"
    holder: str = ""
    """The name of the token, where there is one."""
    user: str | None = None
    """The one user that the client has set this connection up for. The model then cannot name another."""
    project: Path | None = None
    tools: tuple[Path, ...] = ()
    """Files of tools for routines, besides the home's tools.toml."""
    elicits: bool = False
    """Whether the client can put a question to the user itself."""
    reviews: bool = True
    """Whether the caller may read the history, as a reviewer may."""

    @property
    def actor(self) -> str:
        """The caller in the audit log."""
        return f"mcp:{self.holder or self.agent}"

    @property
    def in_project(self) -> bool:
        """Whether the caller works in the project folder of whoever started the server."""
        return self.folder != self._in_home

    @property
    def folder(self) -> Path:
        """Where the plans are. They are files, so each workspace that comes in by a token needs a folder of its own."""
        return self.project or (self._in_home if self.holder else Path.cwd())

    @property
    def _in_home(self) -> Path:
        return self.store.settings.home / "workspaces" / self.store.workspace

    def user_for(self, named: str | None) -> str | None:
        if self.user is None and named is not None and not named.strip():
            raise AccessError('"user" is empty. Name the user, or give a "scope" for what every user may see.')
        if self.user is not None and named and named != self.user:
            raise AccessError('This connection is for one user, and cannot name another. Leave "user" out.')
        return self.user or named or None


class ArgumentError(WellwornError):
    """A call's arguments do not fit the tool."""


class _Terse(GenerateJsonSchema):
    """No titles and no nulls: they cost tokens, and some model APIs refuse `anyOf`."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> Any:
        return super().default_schema(schema) if schema.get("default") else self.generate_inner(schema["schema"])


@dataclass(frozen=True, slots=True)
class ToolAction:
    function: Function
    arguments: type[BaseModel]
    schema: JsonObject

    @classmethod
    def of(cls, function: Function) -> "ToolAction":
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in list(inspect.signature(function).parameters.items())[1:]
        }
        # A misspelt argument must not pass for one that was left out.
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        model = create_model(function.__name__, __config__=config, **fields)
        schema = model.model_json_schema(schema_generator=_Terse)
        del schema["title"]
        return cls(function, model, _inlined(schema, schema.pop("$defs", {})))

    @property
    def signature(self) -> str:
        return ", ".join(name + ("" if one.is_required() else "?") for name, one in self.arguments.model_fields.items())

    def call(self, caller: McpCaller, arguments: JsonObject) -> JsonObject:
        fields = self.arguments.model_fields
        blanks = {name: "" for name in fields if arguments.get(name) == "" and _BLANK_COUNTS in fields[name].metadata}
        try:
            checked = self.arguments.model_validate(_as_meant(arguments, self.schema) | blanks)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, one['loc']))[:100]}: {one['msg']}" for one in error.errors()[:10])
            raise ArgumentError(f"Nothing was done. {faults}. It takes: {self.signature}") from None
        data: JsonObject = plain(self.function(caller, **dict(checked)))
        return data


@dataclass(frozen=True, slots=True)
class McpTool:
    listed: types.Tool
    effect: ToolHint
    actions: Mapping[str | None, ToolAction]
    """By the value of the argument `action`, or under None if the tool has no such argument."""

    def call(self, caller: McpCaller, arguments: JsonObject) -> JsonObject:
        given = {name: value for name, value in arguments.items() if value is not None}  # strict clients send nulls
        if None in self.actions:
            return self.actions[None].call(caller, given)
        if not isinstance(action := given.pop("action", None), str) or action not in self.actions:
            raise ArgumentError(f'"action" must be one of: {", ".join(map(str, self.actions))}.')
        # The tool lists the arguments of all its actions, and some clients fill in every one.
        others = self.listed.input_schema["properties"].keys() - self.actions[action].arguments.model_fields.keys()
        used = {name: value for name, value in given.items() if name not in others or value not in _EMPTY}
        return self.actions[action].call(caller, used)


def _as_meant(value: Json, schema: JsonObject) -> Json:
    """With lists and objects that came as JSON text read, and without the options that are blank."""
    if isinstance(value, str) and schema.get("type") in ("array", "object"):
        with suppress(ValueError):
            value = strict_json.loads(value)
    if isinstance(value, list):
        return [_as_meant(item, schema.get("items", {})) for item in value] if "items" in schema else value
    if not isinstance(value, dict) or not (listed := schema.get("properties")):
        return value
    optional = listed.keys() - set(schema.get("required", ()))
    given = {name: inner for name, inner in value.items() if name not in optional or inner not in ("", None)}
    return {name: _as_meant(inner, listed.get(name, {})) for name, inner in given.items()}


def single(title: str, effect: ToolHint, function: Function) -> McpTool:
    action, returned = ToolAction.of(function), TypeAdapter(get_type_hints(function)["return"])
    output = returned.json_schema(schema_generator=_Terse)
    return McpTool(
        _listed(function.__name__, title, effect, _told(function), action.schema, output), effect, {None: action}
    )


def grouped(name: str, title: str, effect: ToolHint, about: str, **functions: Function) -> McpTool:
    """One tool for several actions on a noun. Each action takes its own arguments, and no others."""
    actions: dict[str | None, ToolAction] = {key: ToolAction.of(function) for key, function in functions.items()}
    properties: JsonObject = {"action": {"type": "string", "enum": list(actions)}}
    for action in actions.values():
        properties = action.schema["properties"] | properties
    schema = {"type": "object", "properties": properties, "required": ["action"], "additionalProperties": False}
    lines = [about, *(f"- {key}({action.signature}): {_told(action.function)}" for key, action in actions.items())]
    return McpTool(_listed(name, title, effect, "\n".join(lines), schema, {"type": "object"}), effect, actions)


def result_of(data: JsonObject, *, failed: bool = False) -> types.CallToolResult:
    """The data both as structure and as text, since some clients show the model only one of them."""
    text = _SURROGATE.sub("\ufffd", dumps(data))  # the wire is UTF-8
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
    return types.CallToolResult(content=content, structured_content=json.loads(text), is_error=failed)


def _listed(name: str, title: str, effect: ToolHint, told: str, takes: JsonObject, gives: JsonObject) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=effect == "reads",
        destructive_hint=effect in ("changes", "reaches_out"),
        idempotent_hint=effect == "reads",
        open_world_hint=effect == "reaches_out",
    )
    return types.Tool(
        name=name, title=title, description=told, input_schema=takes, output_schema=_open(gives), annotations=hints
    )


def _open(schema: JsonObject) -> JsonObject:
    """A refusal has other keys than a result, and some clients hold both to the schema."""
    known = _inlined(schema, schema.get("$defs", {}), dropping=("$defs", "title", "required", "description"))
    return {"type": "object", "properties": known.get("properties", {})}


def _inlined(schema: Json, definitions: JsonObject, dropping: tuple[str, ...] = ("title",)) -> Json:
    """Without `$ref`, which not every client resolves."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions, dropping)
    kept = {key: _inlined(value, definitions, dropping) for key, value in schema.items() if key not in dropping}
    if "properties" in schema:
        kept["properties"] = {name: _inlined(one, definitions, dropping) for name, one in schema["properties"].items()}
    return kept


def _told(function: Function) -> str:
    return " ".join((function.__doc__ or "").split())


# Keeping results short. A model pays for each character, and some clients drop a result that is too long.


def plain(value: object, *, without: Sequence[str] = ()) -> Json:
    """JSON. Of a dataclass, the fields that are None or empty text are left out; users' own data stays whole."""
    if is_dataclass(value):
        named = ((field.name, getattr(value, field.name)) for field in fields(value) if field.name not in without)
        return {name: plain(inner, without=without) for name, inner in named if inner is not None and inner != ""}
    if isinstance(value, dict):
        return {str(key): plain(inner, without=without) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, without=without) for inner in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return value.isoformat() if isinstance(value, date) else str(value)


def dumps(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def page(name: str, items: Sequence[object], cursor: str | None, *, without: Sequence[str] = ()) -> JsonObject:
    """As many items as fit, each cut short if it is long."""
    start, size = offset(cursor), 0
    shown: list[Json] = []
    for item in items[start : start + ITEMS]:
        short = shortened(plain(item, without=without), _ITEM_BUDGET)
        if (size := size + len(dumps(short))) > BUDGET:
            break
        shown.append(short)
    return {name: shown} | more(start + len(shown) if start + len(shown) < len(items) else None)


def whole(value: Json, cursor: str | None) -> JsonObject:
    """An object as it is or, if it is long, a part of its JSON text."""
    text = dumps(value)
    return value if len(text) <= BUDGET and not cursor else part("json_part", text, cursor)


def part(name: str, text: str, cursor: str | None) -> JsonObject:
    start = offset(cursor)
    end = start + BUDGET // 2  # quotes and line ends take two characters in JSON
    return {name: text[start:end]} | more(end if end < len(text) else None)


def more(cursor: object) -> JsonObject:
    return {} if cursor is None else {"next_cursor": str(cursor)}


def each(items: Sequence[object], *, without: Sequence[str] = ()) -> list[Json]:
    """All the items of a page whose end is already settled. They share its budget."""
    return [shortened(plain(item, without=without), BUDGET // len(items)) for item in items]


def shortened(value: Json, budget: int = BUDGET) -> Json:
    """The value with its longest texts and lists cut until it fits. Each cut says how much is missing."""
    short = value
    for cut in _CUTS:
        if len(dumps(short)) <= budget:
            break
        short = _cut(value, *cut)
    return short


def _cut(value: Json, characters: int, items: int, depth: int) -> Json:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… ({len(value) - characters:,} more characters)"
    if not isinstance(value, list | dict) or not value:
        return value
    if not depth:
        return "…"
    rest = f"… ({len(value) - items:,} more)" if len(value) > items else None
    if isinstance(value, list):
        return [_cut(inner, characters, items, depth - 1) for inner in value[:items]] + ([rest] if rest else [])
    kept = {_cut(key, characters, 0, 0): _cut(value[key], characters, items, depth - 1) for key in list(value)[:items]}
    return kept | ({"…": rest} if rest else {})
