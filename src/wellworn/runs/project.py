"""Doing a routine's commands and file steps in a project's folder. docs/chores.md gives the rules."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from wellworn.files import write_whole
from wellworn.messages.model import Json, JsonObject
from wellworn.routines import edits
from wellworn.routines.project_steps import CHECK, INSERT, READ, SET_VALUE, SHELL, TOOLS, WRITE
from wellworn.routines.schemas import mismatch
from wellworn.routines.values import MAX_SIZE
from wellworn.runs.registered_tools import execute, spelled
from wellworn.runs.tools import NotCalledError, Runnable

_COMMAND_SECONDS = 1800.0


class ProjectFolder:
    """For one run. A dry run's changes are kept in memory, so that each step sees those before it."""

    def __init__(self, folder: Path, home: Path, *, approved: bool) -> None:
        self._folder, self._home, self._approved = folder.resolve(), home.resolve(), approved
        self._drafts: dict[Path, str] = {}
        self._behind = False
        """Whether a dry run has left out something that the folder would show."""

    def tools(self) -> dict[str, Runnable]:
        return {
            name: Runnable(spec, partial(self._call, name), _COMMAND_SECONDS, 0, preview=partial(self._preview, name))
            for name, spec in TOOLS.items()
        }

    def _call(self, tool: str, arguments: JsonObject, timeout: float | None) -> Json:
        given = _checked(tool, arguments)
        if tool in (SHELL, CHECK):
            folder = self._inside(given.get("folder", "."))
            return execute(list(map(spelled, arguments["run"])), folder, timeout, both_tails=True).rstrip("\r\n")
        path = self._inside(given["path"])
        with _explained(name := given.pop("path")):
            if tool == READ:
                return edits.value_of(self._text(path), **given) if "after" in given else self._text(path)
            old, new = self._changed(tool, path, given)
            if old != new or not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(path, new.encode())
        return _diff(name, old, new)

    def _preview(self, tool: str, arguments: JsonObject) -> str | None:
        """A check is run only if a person has allowed it, and while it still finds what a real run would."""
        if tool == READ or (tool == CHECK and self._approved and not self._behind):
            return None
        self._behind = True
        if tool in (SHELL, CHECK):
            return f"<result of {tool}>"
        given = _checked(tool, arguments)
        path = self._inside(given["path"])
        with _explained(name := given.pop("path")):
            old, self._drafts[path] = self._changed(tool, path, given)
        return _diff(name, old, self._drafts[path])

    def _changed(self, tool: str, path: Path, given: dict[str, str]) -> tuple[str, str]:
        """The file's text before and after."""
        once, exists = given.get("once") == "true", path in self._drafts or path.exists()
        if tool == WRITE:
            if once and exists:
                raise ValueError("it exists already")
            return self._text(path) if exists else "", given["text"]
        old = self._text(path)
        if tool == INSERT:
            if once and edits.has_lines(old, given["text"]):
                raise ValueError("it has these lines already")
            return old, edits.insert(old, given["text"], given.get("under", ""), given.get("above", ""))
        return old, edits.set_value(old, **given) if tool == SET_VALUE else edits.replace(old, **given)

    def _text(self, path: Path) -> str:
        if path in self._drafts:
            return self._drafts[path]
        if path.stat().st_size > MAX_SIZE or not path.is_file():
            raise ValueError(f"it is not a plain file of at most {MAX_SIZE:,} bytes")
        return path.read_bytes().decode()

    def _inside(self, name: str) -> Path:
        """Git's folder and Wellworn's home hold what would be run later, so they count as outside."""
        with _explained(name):
            path = Path(os.path.realpath(self._folder / name))
            if not path.is_relative_to(self._folder):
                raise ValueError("it lies outside the project")
            parts = [part.casefold() for part in path.relative_to(self._folder).parts]
            if ".git" in parts or (path.is_relative_to(self._home) and not self._folder.is_relative_to(self._home)):
                raise ValueError("it lies in .git or in Wellworn's home")
        return path


def _checked(tool: str, arguments: JsonObject) -> dict[str, str]:
    if fault := mismatch(arguments, TOOLS[tool].parameters):
        raise NotCalledError(f"its arguments do not fit ({fault})")
    return {name: spelled(value) for name, value in arguments.items()}


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise NotCalledError(f"{name}: it is not UTF-8 text, or would not be") from None
    except (OSError, ValueError) as error:
        raise NotCalledError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _diff(name: str, old: str, new: str) -> str:
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, n=1, lineterm=""))
