"""Making the calls of a play in a real repository, and logging them as Claude Code or Codex would."""

import json
import os
import subprocess
import uuid
from pathlib import Path
from typing import Any

GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_SYSTEM": os.devnull,
    "PYTHONDONTWRITEBYTECODE": "1",
    **{f"GIT_{who}_NAME": "Trial" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "trial@example.test" for who in ("AUTHOR", "COMMITTER")},
}
Turn = dict[str, Any]


def shell(command: str, folder: Path, *, check: bool = False) -> tuple[int, str]:
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | GIT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=check,
    )
    return done.returncode, done.stdout


def make_project(play: dict[str, Any], folder: Path) -> Path:
    """A repository with a remote beside it, so that a copy of the folder is a world of its own."""
    project = folder / "project"
    for name, text in play["files"].items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
        (project / name).chmod(0o755 if text.startswith("#!") else 0o644)
    start = "git init -q --bare -b main ../remote.git && git init -q -b main && git remote add origin ../remote.git"
    first = "git add -A && git commit -qm Start && git push -qu origin main"
    shell(f"{start} && {play.get('setup', 'true')} && {first}", project, check=True)
    return project


def act(turn: Turn, project: Path) -> tuple[int, str]:
    """Really do one call. Gives its exit status and what it printed."""
    match turn:
        case {"shell": command}:
            return shell(command.replace("{project}", str(project)), project)
        case {"read": name}:
            lines = (project / name).read_text().split("\n")
            return 0, "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(lines, 1))
        case {"grep": pattern}:
            return shell(f"git grep -n '{pattern}'", project)
        case {"glob": pattern}:
            return 0, "\n".join(map(str, sorted(project.glob(pattern))))
        case {"edit": [name, old, new]}:
            text = (project / name).read_text()
            if text.count(old) != 1:
                return 1, f"<tool_use_error>Found {text.count(old)} matches of the string to replace.</tool_use_error>"
            (project / name).write_text(text.replace(old, new))
            return 0, f"The file {project / name} has been updated successfully."
        case {"write": [name, text]}:
            (project / name).write_text(text)
            return 0, f"File created successfully at: {project / name}"
        case {"patch": patch}:
            return 0, "Success. Updated the following files:\n" + "".join(_patched(patch, project))
    return 0, "Plan updated"


def _patched(patch: str, project: Path) -> list[str]:
    told = []
    for part in patch.split("*** ")[1:]:
        head, *lines = part.splitlines(keepends=True)
        verb, name = head.strip().split(" File: ")
        text = "" if verb == "Add" else (project / name).read_text()
        for hunk in "".join("\0" if line.startswith("@@") else line for line in lines).split("\0"):
            old, new = ("".join(one[1:] for one in hunk.splitlines(True) if one[0] != other) for other in "+-")
            assert old in text
            text = text.replace(old, new, 1)
        (project / name).write_text(text)
        told.append(f"{'A' if verb == 'Add' else 'M'} {name}\n")
    return told


def play_occasion(occasion: dict[str, Any], project: Path, log: Path) -> None:
    """Make every call, and write the session's log."""
    session = str(uuid.uuid5(uuid.NAMESPACE_URL, log.name))
    done = [(turn, *((0, "") if {"user", "say"} & turn.keys() else act(turn, project))) for turn in occasion["turns"]]
    write = _codex if occasion["agent"] == "codex" else _claude_code
    stamp = {"timestamp": f"{occasion['date']}T10:00:00.000Z"}
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text("".join(json.dumps(stamp | line) + "\n" for line in write(done, project, session)))


def _claude_code(done: list[tuple[Turn, int, str]], project: Path, session: str) -> list[dict[str, Any]]:
    messages: list[tuple[str, Any]] = []
    for number, (turn, status, printed) in enumerate(done):
        (kind, given), call = next(iter(turn.items())), f"toolu_{session[:8]}{number:03}"
        if kind in ("user", "say"):
            messages.append(("user", given) if kind == "user" else ("assistant", [{"type": "text", "text": given}]))
            continue
        name, arguments = _claude_call(kind, given, project)
        printed = f"Exit code {status}\n{printed}" if status and kind == "shell" else printed
        result = {"type": "tool_result", "tool_use_id": call, "content": printed.rstrip("\n"), "is_error": status != 0}
        messages += [("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])]
        messages += [("user", [result])]
    return [
        {
            "parentUuid": f"{session}-{at - 1}" if at else None,
            "uuid": f"{session}-{at}",
            "sessionId": session,
            "cwd": str(project),
            "type": role,
            "message": {"role": role, "content": content} | ({"id": f"msg_{at}"} if role == "assistant" else {}),
        }
        for at, (role, content) in enumerate(messages)
    ]


def _claude_call(kind: str, given: Any, project: Path) -> tuple[str, dict[str, Any]]:
    match kind:
        case "shell":
            return "Bash", {"command": given.replace("{project}", str(project))}
        case "read":
            return "Read", {"file_path": str(project / given)}
        case "edit":
            return "Edit", {"file_path": str(project / given[0]), "old_string": given[1], "new_string": given[2]}
        case "write":
            return "Write", {"file_path": str(project / given[0]), "content": given[1]}
        case "todo":
            return "TodoWrite", {"todos": [{"content": one, "status": "pending"} for one in given]}
    return kind.title(), {"pattern": given}


def _codex(done: list[tuple[Turn, int, str]], project: Path, session: str) -> list[dict[str, Any]]:
    def message(role: str, text: str) -> dict[str, Any]:
        part = {"type": "input_text" if role == "user" else "output_text", "text": text}
        return {"type": "message", "role": role, "content": [part]}

    items = [message("user", f"<environment_context>\n  <cwd>{project}</cwd>\n</environment_context>")]
    for number, (turn, status, printed) in enumerate(done):
        (kind, given), call = next(iter(turn.items())), {"call_id": f"call_{session[:8]}{number:03}"}
        if kind in ("user", "say"):
            items.append(message("user" if kind == "user" else "assistant", given))
        elif kind == "patch":
            patch = f"*** Begin Patch\n{given}*** End Patch\n"
            output = json.dumps({"output": printed, "metadata": {"exit_code": status, "duration_seconds": 0.0}})
            items.append({"type": "custom_tool_call", "name": "apply_patch", "input": patch} | call)
            items.append({"type": "custom_tool_call_output", "output": output} | call)
        else:
            name, arguments = "update_plan", {"plan": [{"step": one, "status": "pending"} for one in given]}
            if kind == "shell":
                name, arguments = "exec_command", {"cmd": given, "workdir": str(project)}
                printed = f"Wall time: 0.1 seconds\nProcess exited with code {status}\nOutput:\n{printed}"
            items.append({"type": "function_call", "name": name, "arguments": json.dumps(arguments)} | call)
            items.append({"type": "function_call_output", "output": printed} | call)
    header = {"type": "session_meta", "payload": {"id": session, "cwd": str(project)}}
    return [header, *({"type": "response_item", "payload": item} for item in items)]
