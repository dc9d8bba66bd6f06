"""Running a check: one program with its arguments, and no shell."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from wellworn.runs.processes import MOST_PRINTED, run_process

_KEPT_OUTPUT = 100_000
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>`]+|\$[({A-Za-z_]")


class BadCommandError(ValueError):
    """What is wrong with a command, worded to follow its name."""


@dataclass(frozen=True, slots=True)
class Ran:
    failure: str
    """Empty if it exited with status 0."""
    output: str
    """The end of what it printed."""

    def tail(self, lines: int = 20) -> str:
        return "\n".join(self.output[-4000:].strip().splitlines()[-lines:])


def split_command(command: str) -> list[str]:
    """Shell syntax is refused: taken as plain arguments, `echo a && false` would pass."""
    if found := _SHELL_SYNTAX.search(_QUOTED.sub("_", command)):
        raise BadCommandError(f'holds "{found[0]}", but runs without a shell. Quote it, or put the command in a script')
    try:
        arguments = shlex.split(command)
    except ValueError as error:
        raise BadCommandError(f"cannot be read: {str(error).lower()}") from None
    if not arguments or "\x00" in command:
        raise BadCommandError("names no program")
    return arguments


def run_command(command: str, folder: Path, timeout: float, *, given: str = "", errors: bool = True) -> Ran:
    """`given` is its standard input, and `errors` whether standard error counts as output.

    Whatever it started is ended with it.
    """
    try:
        arguments = split_command(command)
    except BadCommandError as error:
        return Ran(str(error), "")
    try:
        ran = run_process(
            arguments,
            folder,
            timeout,
            keep=_KEPT_OUTPUT,
            given=given.encode(errors="replace"),
            errors="merged" if errors else "shown",
            end_children=True,
        )
    except OSError as error:
        return Ran(f'could not start "{arguments[0]}": {error.strerror}', "")
    if ran.stopped:
        failure = "was stopped after " + (
            f"{timeout:g} seconds" if ran.stopped == "time" else f"{MOST_PRINTED:,} bytes"
        )
    else:
        failure = f"exited with status {ran.status}" if ran.status else ""
    return Ran(failure, ran.output.decode(errors="replace"))
