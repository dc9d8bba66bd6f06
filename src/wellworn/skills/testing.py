"""A skill's tests, which stand in tests.yaml beside its SKILL.md."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from wellworn.errors import SkillError
from wellworn.messages.model import Json
from wellworn.plans.checks import BadCommandError, run_command, split_command
from wellworn.skills.folders import File, decoded, load_yaml, write_folder
from wellworn.skills.model import Skill, SkillVerdict

TESTS_FILE = "tests.yaml"

Answerer: TypeAlias = Callable[[str, str], str]
"""The user's own agent: from a skill's instructions and a request to what it answers."""

_SECONDS = 300
_KEYS = ("name", "run", "ask", "expect", "forbid")


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    run: str
    ask: str
    expect: tuple[str, ...]
    forbid: tuple[str, ...]


def read_cases(files: Mapping[str, File], label: str = TESTS_FILE) -> list[Case]:
    if TESTS_FILE not in files:
        return []
    given = load_yaml(decoded(files[TESTS_FILE].content, label), label) or []
    if not isinstance(given, list):
        raise SkillError(f"{label}: must be a list of tests, each starting with `- run:` or `- ask:`.")
    return [_case(one, f"{label}: test {number}") for number, one in enumerate(given, 1)]


def _case(given: Json, label: str) -> Case:
    if not isinstance(given, dict) or ("run" in given) == ("ask" in given):
        raise SkillError(f"{label} needs either `run` with a command or `ask` with a request.")
    texts: dict[str, tuple[str, ...]] = {}
    for key, value in given.items():
        if key not in _KEYS:
            raise SkillError(f'{label} has the key "{key}". The keys are {", ".join(_KEYS)}.')
        texts[key] = tuple(value) if isinstance(value, list) and key in ("expect", "forbid") else (value,)
        if not texts[key] or not all(isinstance(text, str) and text.strip() for text in texts[key]):
            raise SkillError(f'{label}: "{key}" must be text that is not blank.')
    run, ask = given.get("run", ""), given.get("ask", "")
    if ask and not texts.keys() & {"expect", "forbid"}:
        raise SkillError(f"{label} could never fail. Give it `expect` or `forbid`.")
    try:
        if run:
            split_command(run)
    except BadCommandError as error:
        raise SkillError(f"{label}: the command {error}.") from None
    return Case(given.get("name") or run or ask, run, ask, texts.get("expect", ()), texts.get("forbid", ()))


def run_cases(skill: Skill, files: Mapping[str, File], answer: Answerer | None) -> list[SkillVerdict]:
    cases = read_cases(files)
    if not cases:
        raise SkillError(f"Version {skill.version} of {skill.name} has no tests. Put them in {TESTS_FILE}.")
    if answer is None and any(case.ask for case in cases):
        raise SkillError(f"The tests of {skill.name} ask an agent. Give one: --answer COMMAND, or answer= in Python.")
    return [_try(case, skill, files, answer) for case in cases]


def _try(case: Case, skill: Skill, files: Mapping[str, File], answer: Answerer | None) -> SkillVerdict:
    if case.ask and answer:
        output = answer(skill.instructions, case.ask)
        if not isinstance(output, str):
            raise SkillError(f"The agent must answer with text, but gave {type(output).__name__}.")
    else:
        with TemporaryDirectory() as scratch:  # a fresh copy each time, so that tests cannot lean on each other
            write_folder(folder := Path(scratch, skill.name), files)
            ran = run_command(case.run, folder, _SECONDS)
        if ran.failure:
            return SkillVerdict(case.name, False, f"It {ran.failure}.\n{ran.tail()}".strip())
        output = ran.output
    faults = [f'"{text}" is missing.' for text in case.expect if text.casefold() not in output.casefold()]
    faults += [f'"{text}" is there.' for text in case.forbid if text.casefold() in output.casefold()]
    return SkillVerdict(
        case.name, not faults, " ".join([*faults, f"The output was: {output[-500:].strip()}"]) if faults else ""
    )


def asking(command: str) -> Answerer:
    """An agent that is a program: it reads `{"instructions", "request"}` as JSON, and prints its answer."""

    def answer(instructions: str, request: str) -> str:
        given = json.dumps({"instructions": instructions, "request": request})
        ran = run_command(command, Path.cwd(), _SECONDS, given=given, errors=False)
        if ran.failure:
            raise SkillError(f"The agent `{command}` {ran.failure}.")
        return ran.output

    return answer
