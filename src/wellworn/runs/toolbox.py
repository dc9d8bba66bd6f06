"""The tools that runs can call, gathered from functions, modules and files."""

import inspect
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeAlias

from wellworn.errors import RunError
from wellworn.runs.commands import from_command
from wellworn.runs.elsewhere import Elsewhere
from wellworn.runs.functions import from_function
from wellworn.runs.registrations import read_registrations
from wellworn.runs.servers import Connection
from wellworn.runs.tool_files import import_file
from wellworn.runs.tools import Runnable, UnreachedError, marking_of

HOME_FILE = "tools.toml"
"""The file in the home whose tools every run has."""

Tools: TypeAlias = "ToolBox | Runnable | Callable[..., Any] | str | os.PathLike[str] | Iterable[Tools] | object"
"""A marked function, a module or object that has some, a .py or .toml file, another box, or a list of any of these."""


class ToolBox:
    """Tools by name. Closing it stops the MCP servers that it started, but not those of a box that it was given."""

    def __init__(self, *tools: Tools, builtin: Callable[[], Tools] | None = None, folder: Path | None = None) -> None:
        self._folder = folder
        """Where the tools of Python files work, if not in this process's folder."""
        self._builtin = builtin
        """Gives tools for the names that no other has. It is called only if there is such a name."""
        self.files: list[Path] = []
        """The files that it was given, from which another process can gather the same tools."""
        self._tools: dict[str, tuple[object, Runnable]] = {}
        self._servers: list[Connection] = []
        self._own_servers: list[Connection | Elsewhere] = []
        self._loaded: set[Path] = set()
        self.add(tools)

    def add(self, tools: Tools) -> None:
        match tools:
            case None:
                pass
            case ToolBox():
                self.files += (file for file in tools.files if file not in self.files)
                self._loaded |= tools._loaded
                self._servers += (server for server in tools._servers if server not in self._servers)
                for origin, runnable in tools._tools.values():
                    self._put(origin, runnable)
            case Runnable():
                self._put(tools, tools)
            case str() | os.PathLike():
                file = Path(os.path.expanduser(tools)).resolve()  # noqa: PTH111  (Path's raises for an unknown user)
                self.load(file)
                self.files += [] if file in self.files else [file]
            case list() | tuple() | set() | frozenset():
                for one in tools:
                    self.add(one)
            case _ if callable(tools) and not inspect.isclass(tools):
                self._put(tools, from_function(tools))
            case _:
                self._add_members(tools, getattr(tools, "__name__", type(tools).__name__))

    def load(self, file: Path) -> None:
        """Take in a file's tools, without noting it among `files`."""
        if file in self._loaded:
            return
        if file.suffix not in (".py", ".toml"):
            raise RunError(f"{file}: tools come from a Python file (.py) or a file that registers them (.toml).")
        self._loaded.add(file)
        if file.suffix == ".py" and self._folder:
            self._own_servers.append(process := Elsewhere(file, self._folder))
            self.add(process.tools())
            return
        if file.suffix == ".py":
            self._add_members(import_file(file), file)
            return
        registered = read_registrations(file)
        for name in registered.python:
            self.load((file.parent / name).resolve())
        for name, command in registered.commands.items():
            self._put((file, name), from_command(name, command, file.parent))
        for name, server in registered.servers.items():
            self._own_servers.append(connection := Connection(name, server, file.parent))
            self._servers.append(connection)

    def local(self, name: str) -> Runnable | None:
        """A function or command, for which no server need be asked."""
        return self._tools[name][1] if name in self._tools else None

    def find(self, names: Iterable[str]) -> dict[str, Runnable]:
        """All functions and commands, and the tools of those servers that may have one of the other `names`."""
        found = {name: runnable for name, (_, runnable) in self._tools.items()}
        wanted = set(names) - found.keys()
        for server in self._servers:
            if any(name.startswith(server.prefix) for name in wanted):
                try:
                    offered = server.tools()
                except UnreachedError as error:
                    raise RunError(f"T{str(error)[1:]}.") from error
                if twice := wanted & offered.keys() & found.keys():
                    raise RunError(f'Two MCP servers have a tool "{min(twice)}". Give them different prefixes.')
                found = offered | found
        if self._builtin and wanted - found.keys():
            found = ToolBox(self._builtin()).find(()) | found
        return found

    def close(self) -> None:
        for server in self._own_servers:
            server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add_members(self, holder: object, label: object) -> None:
        names = [name for name, member in inspect.getmembers_static(holder) if marking_of(member)]
        if not names:
            raise RunError(f"{label}: has no function that is marked with @wellworn.tool.")
        for name in names:
            self.add(getattr(holder, name))

    def _put(self, origin: object, runnable: Runnable) -> None:
        name = runnable.spec.name
        if self._tools.setdefault(name, (origin, runnable))[0] != origin:
            raise RunError(f'Two tools are called "{name}". Rename one, as with @wellworn.tool(name=...).')
