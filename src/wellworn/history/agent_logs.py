"""The logs that Claude Code and Codex keep of one project, in their usual places."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wellworn.errors import HistoryError
from wellworn.history.files import find_files, read_text

_FOLDER = re.compile(r'(?<!\\)"cwd": ?("(?:[^"\\]|\\.)*")')
_LOOKED_AT = 2_000_000
"""Characters of a log within which it must name its folder."""
_LONGEST_NAME = 200
"""Claude Code cuts the name of a project's folder of logs here, and adds a hash."""


def logs_of(project: Path) -> list[Path]:
    """Those of the sessions that were started in this folder."""
    project = project.resolve()
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser() / "projects"
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()
    name = re.sub(r"[^A-Za-z0-9]", "-", str(project))[:_LONGEST_NAME]
    folders = [*sorted(claude.glob(f"{name}*")), codex / "sessions", codex / "archived_sessions"]
    if found := [file for file in _files_in(folders) if _started_in(file) == project]:
        return found
    raise HistoryError(
        f"No session in {claude} or {codex} was started in {project}. "
        "Run this in the project's folder, or name the folder that holds the logs."
    )


def _files_in(folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(HistoryError):  # it is missing or empty
            yield from (file for file in find_files([folder]) if ".jsonl" in file.suffixes)


def _started_in(file: Path) -> Path | None:
    head = ""
    with suppress(HistoryError, ValueError):
        for piece in read_text(file):
            if found := _FOLDER.search(head := head + piece):
                return Path(json.loads(found[1])).resolve()
            if len(head) > _LOOKED_AT:
                break
    return None
