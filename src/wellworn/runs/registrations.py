"""What a tools.toml says: Python files, commands and MCP servers. docs/running.md lists the keys."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wellworn.errors import RunError, did_you_mean
from wellworn.files import read_text
from wellworn.messages.effects import Effect
from wellworn.messages.model import JsonObject
from wellworn.routines.schemas import schema_fault

SLOT = re.compile(r"\{\{|\}\}|\{([A-Za-z_]\w*)\}", re.ASCII)
"""`{name}`, or a doubled brace that stands for one."""

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MAX_BYTES = 1_000_000

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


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
        return list(dict.fromkeys(name for text in (*self.run, self.stdin) for name in SLOT.findall(text) if name))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(SLOT.findall(self.run[0])):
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
