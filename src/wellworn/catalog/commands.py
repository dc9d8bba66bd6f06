"""Running a target's commands, as a routine's registered commands are run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wellworn.catalog.model import PATH
from wellworn.catalog.tree import program_of
from wellworn.runs.command_tools import from_command
from wellworn.runs.receipts import Mask
from wellworn.runs.registrations import CommandRegistration


def run(words: Sequence[str], folder: Path, timeout: float, env: Mapping[str, str], path: str | None = None) -> str:
    """What the command printed, or a `CallError`. `path` takes the place of `{path}`, and no other brace is special."""
    doubled = [
        word.replace("{", "{{").replace("}", "}}") for word in (program_of(words, folder) or words[0], *words[1:])
    ]
    template = doubled[:1] + [word if path is None else word.replace(f"{{{PATH}}}", PATH) for word in doubled[1:]]
    command = CommandRegistration(run=template, env=dict(env), parse=False)
    return str(from_command("command", command, folder).call(dict.fromkeys(command.slots, path), timeout))


def masked(text: str) -> str:
    mask = Mask()
    mask.study(text)
    return mask.text(text)
