"""A registered command as a tool. No shell is involved, and a value never becomes more than its one argument."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.routines.schemas import mismatch
from wellworn.routines.values import MAX_SIZE
from wellworn.runs.function_tools import parsed
from wellworn.runs.processes import MOST_PRINTED, run_process
from wellworn.runs.registrations import SLOT, CommandRegistration, environment
from wellworn.runs.tools import CallError, NotCalledError, Runnable, UnknownOutcomeError

_SCALAR = {"type": ["string", "number", "boolean"]}
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")
_ERROR_BYTES = 2_000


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
        whole = SLOT.fullmatch(template)
        items = values[whole[1]] if whole and whole[1] else None
        for word in map(spelled, items) if isinstance(items, list) else [_filled(template, values)]:
            if word[:1] == "-" and template[0] != "-" and not options_ended and not _NEGATIVE.fullmatch(word):
                raise NotCalledError(f'the value for {template} starts with "-", and would be taken for an option')
            yield word
        options_ended = options_ended or template == "--"


def _filled(template: str, values: JsonObject) -> str:
    return SLOT.sub(lambda found: spelled(values[found[1]]) if found[1] else found[0][0], template)


def spelled(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
