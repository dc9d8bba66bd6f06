"""What a tools.toml registers, and the tools made of its commands and MCP servers. docs/running.md lists the keys.

No command goes through a shell, and a value never becomes more than its one argument.
"""

import asyncio
import json
import os
import re
import sys
import threading
import tomllib
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wellworn.errors import RunError, did_you_mean
from wellworn.files import read_text
from wellworn.messages.effects import Effect
from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.routines.project_steps import passes_for_option
from wellworn.routines.schemas import mismatch, schema_fault
from wellworn.routines.values import MAX_SIZE
from wellworn.runs import tools
from wellworn.runs.function_tools import as_json, parsed
from wellworn.runs.processes import MOST_PRINTED, run_process
from wellworn.runs.tools import CallError, NotCalledError, Runnable, UnknownOutcomeError, UnreachedError

if TYPE_CHECKING:
    from mcp import Client, types


_SLOT = re.compile(r"\{\{|\}\}|\{([A-Za-z_]\w*)\}", re.ASCII)
"""`{name}`, or a doubled brace that stands for one."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MAX_BYTES = 1_000_000

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_SCALAR = {"type": ["string", "number", "boolean"]}
_ERROR_BYTES = 2_000

_CONNECTING_SECONDS = 60
_CLOSING_SECONDS = 10
_MOST_PAGES = 100
_REFUSALS = (-32601, -32602)  # JSON-RPC's "method not found" and "invalid params"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class CommandRegistration(_Section):
    run: Annotated[list[str], Field(min_length=1)]
    description: str = ""
    effect: Effect = "write"
    arguments: dict[str, JsonObject] = {}
    stdin: str = ""
    folder: str = "."
    env: dict[str, str] = {}
    timeout: Seconds = 300
    retries: Annotated[int, Field(ge=0)] | None = None
    secrets: list[str] = []
    parse: bool = True

    @property
    def slots(self) -> list[str]:
        return list(dict.fromkeys(name for text in (*self.run, self.stdin) for name in _SLOT.findall(text) if name))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(_SLOT.findall(self.run[0])):
            raise ValueError("the program itself cannot be an argument")
        for name, schema in self.arguments.items():
            if name not in self.slots:
                raise ValueError(f'"run" has no {{{name}}}')
            if fault := schema_fault(schema):
                raise ValueError(f'the argument "{name}" is no JSON Schema: {fault}')
        return self


class ServerRegistration(_Section):
    run: list[str] = []
    url: str = ""
    prefix: str | None = None
    folder: str = "."
    env: dict[str, str] = {}
    headers: dict[str, str] = {}
    timeout: Seconds = 300
    secrets: list[str] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.run) == bool(self.url):
            raise ValueError('give either "run" or "url"')
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError('"url" must start with http:// or https://')
        return self


class Registrations(_Section):
    python: list[str] = []
    commands: dict[str, CommandRegistration] = {}
    servers: dict[str, ServerRegistration] = {}


def read_registrations(file: Path) -> Registrations:
    try:
        return Registrations.model_validate(tomllib.loads(read_text(file, _MAX_BYTES, RunError)))
    except ValidationError as error:
        faults = (_fault(one["loc"], one["type"], one["msg"]) for one in error.errors())
        raise RunError("\n".join(f"{file}: {fault}" for fault in faults)) from None
    except (ValueError, RecursionError) as error:
        raise RunError(f"{file}: is not valid TOML: {error}.") from None


def _fault(location: tuple[int | str, ...], kind: str, message: str) -> str:
    key = ".".join(map(str, location))
    if kind == "extra_forbidden":
        section = (
            Registrations
            if len(location) == 1
            else CommandRegistration
            if location[0] == "commands"
            else ServerRegistration
        )
        return f'"{key}" is not a key.{did_you_mean(str(location[-1]), section.model_fields)}'
    if kind == "list_type" and location[-1] == "run":
        return f'"{key}" must be a list of the program and its arguments, as in ["ls", "-l"]. No shell is used.'
    return f'"{key}": {message.removeprefix("Value error, ")}.'


def environment(values: Mapping[str, str]) -> dict[str, str]:
    """The values, with `${NAME}` taken from this process's environment. Raises ValueError if it is not set."""
    try:
        return {key: _VARIABLE.sub(lambda found: os.environ[found[1]], value) for key, value in values.items()}
    except KeyError as error:
        raise ValueError(f"the environment variable {error.args[0]} is not set") from None


def from_command(name: str, command: CommandRegistration, folder: Path) -> Runnable:
    """`folder` is that of the file which registers it."""
    properties = {slot: command.arguments.get(slot, _SCALAR) for slot in command.slots}
    required = [slot for slot, schema in properties.items() if "default" not in schema]
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    spec = Tool(name, command.description, schema, command.effect == "read")
    call = partial(_call, command, schema, folder / command.folder)
    return Runnable(spec, call, command.timeout, command.retries, frozenset(command.secrets))


def _call(
    command: CommandRegistration, schema: JsonObject, folder: Path, arguments: JsonObject, timeout: float | None
) -> Json:
    if fault := mismatch(arguments, schema):
        raise NotCalledError(f"its arguments do not fit ({fault})")
    values = {slot: arguments.get(slot, one.get("default")) for slot, one in schema["properties"].items()}
    try:
        env = environment(command.env)
    except ValueError as error:
        raise NotCalledError(f"it cannot be started ({error})") from error
    text = execute(list(_words(command.run, values)), folder, timeout, _filled(command.stdin, values), env)
    return parsed(text.rstrip("\r\n")) if command.parse else text


def execute(
    words: list[str],
    folder: Path,
    timeout: float | None,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    *,
    both_tails: bool = False,
) -> str:
    """What a program printed. A failure quotes the end of its errors and, with `both_tails`, of its output too."""
    try:
        ran = run_process(words, folder, timeout, keep=MAX_SIZE, given=stdin.encode(), env=env)
    except (OSError, ValueError) as error:
        raise NotCalledError(f"it cannot be started ({error})") from error
    if ran.stopped == "time":
        raise UnknownOutcomeError(f"no result came within {timeout:g} s")
    if ran.stopped:
        raise UnknownOutcomeError(f"it was stopped, since it printed more than {MOST_PRINTED:,} bytes")
    if ran.status < 0:
        raise UnknownOutcomeError(f"it was ended by signal {-ran.status}")
    if ran.status:
        tails = [
            text for one in (ran.output, ran.errors) if (text := one[-_ERROR_BYTES:].decode(errors="replace").strip())
        ]
        printed = "\n".join(tails if both_tails else tails[-1:])
        raise CallError(f"exit status {ran.status}: {printed}".removesuffix(": "))
    if ran.cut:
        raise UnknownOutcomeError(f"it ended well, but printed more than {MAX_SIZE:,} bytes")
    return ran.output.decode(errors="replace")


def _words(run: list[str], values: JsonObject) -> Iterator[str]:
    options_ended = False
    for template in run:
        whole = _SLOT.fullmatch(template)
        items = values[whole[1]] if whole and whole[1] else None
        for word in map(spelled, items) if isinstance(items, list) else [_filled(template, values)]:
            if not options_ended and passes_for_option(word, template):
                raise NotCalledError(f'the value for {template} starts with "-", and would be taken for an option')
            yield word
        options_ended = options_ended or template == "--"


def _filled(template: str, values: JsonObject) -> str:
    return _SLOT.sub(lambda found: spelled(values[found[1]]) if found[1] else found[0][0], template)


def spelled(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Connection:
    """One server. It is started when first needed, and again after it was lost. Threads may share it."""

    def __init__(self, name: str, server: ServerRegistration, folder: Path) -> None:
        self.name = name
        self.prefix = f"{name}." if server.prefix is None else server.prefix
        self._server = server
        self._folder = folder / server.folder
        self._lock = threading.Lock()
        self._open: tuple[Client, Future[None], Future[None]] | None = None
        self._tools: dict[str, Runnable] = {}

    def tools(self) -> dict[str, Runnable]:
        """Raises `UnreachedError` if the server cannot be started or asked."""
        self._client()
        return self._tools

    def close(self) -> None:
        with self._lock:
            opened, self._open = self._open, None
        if opened:
            _, closing, holding = opened
            if not closing.done():
                closing.set_result(None)
            wait([holding], _CLOSING_SECONDS)

    def _client(self) -> "Client":
        with self._lock:
            if self._open is None or self._open[2].done():
                ready: Future[Client] = Future()
                closing: Future[None] = Future()
                holding = tools.submit(self._hold(ready, closing))
                try:
                    self._open = tools.result_within(ready, _CONNECTING_SECONDS), closing, holding
                except Exception as error:
                    holding.cancel()
                    raise UnreachedError(f'the MCP server "{self.name}" cannot be reached ({_cause(error)})') from error
            return self._open[0]

    async def _hold(self, ready: "Future[Client]", closing: Future[None]) -> None:
        """The SDK's client must be entered and left in one task, so this one lasts as long as the connection."""
        try:
            async with AsyncExitStack() as stack:
                client = await self._connect(stack)
                self._tools = {self.prefix + one.name: self._runnable(one) for one in await _listed(client)}
                ready.set_result(client)
                await asyncio.wrap_future(closing)
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)

    async def _connect(self, stack: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self._server
        if server.url:
            http = httpx2.AsyncClient(headers=environment(server.headers), timeout=httpx2.Timeout(30, read=None))
            transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        else:
            program, *arguments = server.run
            start = StdioServerParameters(
                command=program, args=arguments, env=environment(server.env), cwd=self._folder
            )
            transport = stdio_client(start, errlog=sys.__stderr__ or sys.stderr)
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))

    def _runnable(self, listed: "types.Tool") -> Runnable:
        read_only = listed.annotations.read_only_hint if listed.annotations else None
        spec = Tool(self.prefix + listed.name, listed.description or "", listed.input_schema, read_only)
        return Runnable(spec, partial(self._call, listed), self._server.timeout, None, frozenset(self._server.secrets))

    def _call(self, listed: "types.Tool", arguments: JsonObject, timeout: float | None) -> Json:
        if fault := mismatch(arguments, listed.input_schema):
            raise NotCalledError(f"its arguments do not fit ({fault})")
        calling = tools.submit(self._client().call_tool(listed.name, arguments))
        try:
            result = tools.result_within(calling, timeout)
        except UnknownOutcomeError:
            raise
        except Exception as error:
            if getattr(error, "code", None) in _REFUSALS:
                raise CallError(str(error)) from error
            self.close()
            raise UnknownOutcomeError(f'the MCP server "{self.name}" did not answer ({_cause(error)})') from error
        return _value(result, listed)


async def _listed(client: "Client") -> "list[types.Tool]":
    found, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        found += page.tools
        if not (cursor := page.next_cursor):
            return found
    raise ValueError(f"its list of tools has more than {_MOST_PAGES} pages")


def _value(result: "types.CallToolResult", listed: "types.Tool") -> Json:
    texts = [block.text for block in result.content if block.type == "text"]
    if result.is_error:
        raise CallError("\n".join(texts) or "the server gave no reason")
    value = result.structured_content
    # Servers made with the Python SDK wrap whatever is not an object in one with this single key.
    if isinstance(value, dict) and [*value] == [*(listed.output_schema or {}).get("properties", ())] == ["result"]:
        value = value["result"]
    elif value is None and len(texts) < len(result.content):
        value = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
    elif value is None and texts:
        value = texts[0] if len(texts) == 1 else [parsed(text) for text in texts]
    return parsed(value) if isinstance(value, str) else as_json(value)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
