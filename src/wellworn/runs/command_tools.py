"""A registered command as a tool. No shell is involved, and a value never becomes more than its one argument."""

import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.routines.schemas import mismatch
from wellworn.routines.values import MAX_SIZE
from wellworn.runs.function_tools import parsed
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
    # Files, not pipes: output of any size cannot fill memory, and a child left behind cannot hold the call open.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            given.write(stdin.encode())
            given.seek(0)
            process = subprocess.Popen(
                words,
                cwd=folder,
                env={**os.environ, **(env or {})},
                stdin=given,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise NotCalledError(f"it cannot be started ({error})") from error
        status = _wait(process, timeout)
        if status < 0:
            raise UnknownOutcomeError(f"it was ended by signal {-status}")
        if status:
            tails = list(filter(None, (_tail(output), _tail(errors))))
            printed = "\n".join(tails if both_tails else tails[-1:])
            raise CallError(f"exit status {status}: {printed}".removesuffix(": "))
        output.seek(0)
        text = output.read(MAX_SIZE + 1).decode(errors="replace")
        if output.read(1):
            raise UnknownOutcomeError(f"it ended well, but printed more than {MAX_SIZE:,} bytes")
    return text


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


def _wait(process: subprocess.Popen[bytes], timeout: float | None) -> int:
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        raise UnknownOutcomeError(f"no result came within {timeout:g} s") from None
    finally:
        if process.returncode is None:
            with suppress(AttributeError, OSError):  # Windows has no process groups of this kind
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _ERROR_BYTES))
    return file.read().decode(errors="replace").strip()
