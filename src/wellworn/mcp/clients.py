"""Setting up a coding agent in a project: this server in its settings, and an Agent Skill for each live routine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from wellworn.catalog.menus import offered
from wellworn.errors import SettingsError
from wellworn.files import write_whole
from wellworn.routines.model import Routine
from wellworn.routines.project_steps import outline
from wellworn.skills.folders import (
    LONGEST_DESCRIPTION,
    LONGEST_NAME,
    SKILL_FILE,
    File,
    Manifest,
    replace_folder,
    write_manifest,
)
from wellworn.store.database import Store

_SERVER = "wellworn"
_SETTINGS = {"claude-code": ".mcp.json", "codex": ".codex/config.toml"}
_SKILLS = {"claude-code": ".claude/skills", "codex": ".agents/skills"}
_MARK = "<!-- Written by `wellworn connect`, which replaces it. Delete this line to keep an edit. -->"
_CALL_SECONDS = 3600
"""Codex gives a call one minute by default, and a routine may run a project's tests."""


def connect(store: Store, agent: str, client: str, project: Path) -> list[str]:
    """What was done, in sentences. Doing it again brings the skills up to date."""
    if not project.is_dir():
        raise SettingsError(f"{project} is not a folder.")
    program = ["wellworn"] if shutil.which("wellworn") else [sys.executable, "-m", "wellworn"]
    home = ["--home", str(store.settings.home), *(["--agent", agent] if agent != "default" else [])]
    server = [*program, "mcp", *home, "--project", str(project)]
    routines = [one for one in offered(store, agent) if one.when is None]
    settings, skills = project / _SETTINGS[client], project / _SKILLS[client]
    try:
        there = {settings, *skills.glob("*")} if settings.exists() else set(skills.glob("*"))
        told = [(_tell_codex if client == "codex" else _tell_claude_code)(settings, server)]
        told += _write_skills(skills, [_skill(one, program, home) for one in routines])
        told += _keep_out_of_git(project, sorted({settings, *skills.glob("*")} - there))
    except OSError as error:
        raise SettingsError(f"{error.filename}: {error.strerror}.") from error
    none = [] if routines else ["No routine that can be run is live yet."]
    return [*told, *none, "Run this again after you promote or suspend a routine."]


def _keep_out_of_git(project: Path, made: list[Path]) -> Iterator[str]:
    """They hold this machine's paths, and would stop a chore that starts from a clean tree, or slip into its commit."""
    if not made or not shutil.which("git"):
        return
    words = ["git", "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
    asked = subprocess.run(words, cwd=project, capture_output=True, check=False)
    if asked.returncode:  # no repository
        return
    name, prefix = os.fsdecode(asked.stdout).split("\n")[:2]
    (file := project / name).parent.mkdir(exist_ok=True)
    rules = [re.sub(r"[\\*?\[]", r"\\\g<0>", f"/{prefix}{one.relative_to(project).as_posix()}") for one in made]
    with file.open("ab") as exclude:
        exclude.write(os.fsencode("\n".join(["", "# Written by `wellworn connect` for this machine.", *rules, ""])))
    yield f"The new files hold this machine's paths, so {file} keeps them out of git."


def _tell_claude_code(file: Path, server: list[str]) -> str:
    try:
        settings = json.loads(file.read_bytes().strip() or "{}") if file.exists() else {}
        servers = settings.setdefault("mcpServers", {})
        servers[_SERVER] = servers.get(_SERVER, {}) | {"command": server[0], "args": server[1:]}
    except (ValueError, AttributeError, TypeError) as error:
        raise SettingsError(f"{file}: is not a JSON object of MCP servers ({error}). Nothing was changed.") from None
    write_whole(file.resolve(), f"{json.dumps(settings, indent=2, ensure_ascii=False)}\n".encode())
    return f"{file} names the MCP server. Claude Code asks once whether to use it."


def _tell_codex(file: Path, server: list[str]) -> str:
    values = {"command": server[0], "args": server[1:], "tool_timeout_sec": _CALL_SECONDS}
    values |= {"env_vars": ["SSH_AUTH_SOCK"]}  # Codex passes few variables on, and a push may need this one
    table = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
    try:
        text = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
        if _SERVER in tomllib.loads(text).get("mcp_servers", {}):
            return f"{file} already names the MCP server, and is left as it is."
        tomllib.loads(text := f"{text}\n[mcp_servers.{_SERVER}]\n{table}".lstrip("\n"))
    except (ValueError, TypeError) as error:
        raise SettingsError(f"{file}: the server cannot be added ({error}). Nothing was changed.") from None
    file.parent.mkdir(exist_ok=True)
    write_whole(file.resolve(), text.encode())
    return f"{file} names the MCP server. Codex reads it once you trust the project."


def _write_skills(folder: Path, skills: list[Manifest]) -> Iterator[str]:
    ours = {file.parent for file in folder.glob(f"*/{SKILL_FILE}") if _MARK.encode() in file.read_bytes()}
    ours = {path for path in ours if len(list(path.iterdir())) == 1}
    for skill in skills:
        if (path := folder / skill.name) in ours or not path.exists():
            ours.discard(path)
            replace_folder(path, {SKILL_FILE: File(write_manifest(skill))})
            yield f"Wrote the skill {path}."
        else:
            yield f"{path} is another skill, or was edited, and is left as it is."
    for path in sorted(ours):
        replace_folder(path, None)
        yield f"Removed the skill {path}, whose routine is not live."


def _skill(routine: Routine, program: list[str], home: list[str]) -> Manifest:
    words = re.findall(r"[a-z0-9]+", routine.name.lower()) or ["routine"]
    when = f"Use it whenever you are asked for this ({' '.join(words)}), before you do any of the steps yourself."
    about = " ".join(routine.description.split())[: LONGEST_DESCRIPTION - len(when) - 1]
    needed = [name for name, one in routine.inputs.items() if one.required]
    call = {"action": "start", "name": routine.name, "inputs": {name: f"<{name}>" for name in needed}}
    given = [word for name in needed for word in ("--input", f"{name}=VALUE")]
    inputs = [
        f"- `{name}` ({one.type}{'' if one.required else ', optional'}) {one.description}".rstrip()
        for name, one in routine.inputs.items()
    ]
    steps = [f"    {line}" for _, line in outline(routine.steps, {})]
    paragraphs = [
        _MARK,
        f"Call the MCP tool `routine_run` of the server `{_SERVER}` once:",
        f"    {json.dumps(call)}",
        "Without that tool, run this in the project's folder:",
        f"    {shlex.join([*program, 'run', routine.name, *given, *home])}",
        *(["Its inputs. Ask the user for one that you cannot tell:", "\n".join(inputs)] if inputs else []),
        "It does these steps, so do none of them yourself:",
        "\n".join(steps),
        'Only the status "done" means done. A dry run (`dry_run`, `--dry-run`) shows the commands and diffs.',
        "If a step fails, you get what was done, its output and what remains. Mend the cause, and `resume` the run "
        "(`wellworn runs resume RUN`): no finished write is repeated. Do not start it again. If you have made the "
        "write that failed yourself, resume with `skip`.",
    ]
    return Manifest("-".join(words)[:LONGEST_NAME].rstrip("-"), f"{about} {when}".strip(), "\n\n".join(paragraphs))
