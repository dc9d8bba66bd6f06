"""Whether a project's roots and targets point at something real, as far as this machine alone can tell."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from wellworn.catalog.model import Project, Root, Target
from wellworn.catalog.tree import node_at

_SCRIPT = re.compile(r"[^\s:={}*-][^\s:={}*]*\.(?:py|sh|bash|js|mjs|cjs|ts|rb|pl|php|ps1)")


def examine(project: Project, home: Path) -> dict[str, str | None]:
    """For the id of each root and target, what is wrong with it or None."""
    found = {id: _root_fault(root, home) for id, root in project.roots.items()}
    return found | {id: _target_fault(target, project, home) for id, target in project.targets.items()}


def program_of(command: Sequence[str], folder: Path) -> str | None:
    return shutil.which(folder / command[0] if "/" in command[0] or os.sep in command[0] else command[0])


def _root_fault(root: Root, home: Path) -> str | None:
    if not os.path.isdir(root.folder):  # noqa: PTH112  (Path.is_dir raises where it may not look)
        return f"there is no folder at {root.folder}."
    if root.folder.resolve() == home:
        return "it is Wellworn's own home."
    if not os.access(root.folder, os.R_OK | os.X_OK | (0 if root.read_only else os.W_OK)):
        return f"{root.folder} cannot be {'read' if root.read_only else 'written to'}."
    return None


def _target_fault(target: Target, project: Project, home: Path) -> str | None:
    for cover in target.covers:
        if _root_fault(project.roots["/".join(cover.split("/")[:2])], home) or not node_at(cover, project, home):
            return f"it covers {cover}, which is missing, hidden or a link."
    for what, command in (("command", target.command), ("check", target.check.command)):
        if command and program_of(command, target.folder) is None:
            return f'its {what} runs "{command[0]}", which is not installed or cannot be run.'
        # Only the first argument, as in `python publish.py`: a later one may be what the command itself makes.
        if len(command) > 1 and _SCRIPT.fullmatch(command[1]) and not (target.folder / command[1]).is_file():
            return f"its {what} runs {target.folder / command[1]}, which is missing."
    return None
