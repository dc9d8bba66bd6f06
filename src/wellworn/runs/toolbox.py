"""The tools that runs can call, gathered from functions, modules and files."""

import hashlib
import importlib.util
import inspect
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeAlias

from wellworn.errors import RunError
from wellworn.messages.model import Json, JsonObject
from wellworn.runs.function_tools import from_function
from wellworn.runs.registered_tools import Connection, from_command, read_registrations
from wellworn.runs.tools import CallError, Runnable, UnknownOutcomeError, UnreachedError, marking_of

HOME_FILE = "tools.toml"
"""The file in the home whose tools every run has."""

Tools: TypeAlias = "ToolBox | Runnable | Callable[..., Any] | str | os.PathLike[str] | Iterable[Tools] | object"
"""A marked function, a module or object that has some, a .py or .toml file, another box, or a list of any of these."""

_IMPORTING = threading.RLock()
_imported: dict[Path, tuple[bytes, ModuleType]] = {}

_LAST_SECONDS = 5.0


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
        self._own_servers: list[Connection | ToolProcess] = []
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
            self._own_servers.append(process := ToolProcess(file, self._folder))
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


def import_file(file: Path) -> ModuleType:
    """The module in a file, run once for as long as the file stays the same. It can import the files beside it."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise RunError(f"{file}: cannot be read: {error.strerror}.") from error
    with _IMPORTING:
        if file not in _imported or _imported[file][0] != source:
            _imported[file] = source, _run(file, source)
        return _imported[file][1]


def _run(file: Path, source: bytes) -> ModuleType:
    name = f"wellworn_tools_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))  # not the loader, whose cache may be stale
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        where = f"{file}:{line}" if line else file
        raise RunError(f"{where}: cannot be imported: {type(error).__name__}: {error}") from error
    return module


# The tools of a Python file, in a process of their own that works in the folder in which their run began.
#
# A process has one working folder for all its threads, so a server cannot change its own for a run.


class ToolProcess:
    """The process ends when this is closed, or once this process has ended."""

    def __init__(self, file: Path, folder: Path) -> None:
        self._file, self._asking = file, threading.Lock()
        paths = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", str(file)],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": paths, "PWD": str(folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        except OSError as error:
            raise RunError(f"{file}: cannot be run in {folder}, where the run began: {error.strerror}.") from error

    def tools(self) -> list[Runnable]:
        try:
            found: list[Runnable] = self._ask(None)
        except CallError as error:
            raise RunError(f"{self._file}: cannot be imported: {error}.") from error
        return [replace(one, call=partial(self._call, one.spec.name)) for one in found]

    def close(self) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            self._process.communicate(timeout=_LAST_SECONDS)
        self._process.kill()
        self._process.wait()

    def _call(self, name: str, arguments: JsonObject, timeout: float | None) -> Json:
        return self._ask((name, arguments, timeout))

    def _ask(self, request: object) -> Any:
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        try:
            with self._asking:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
                answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise UnknownOutcomeError("the process of its tools ended") from error
        if isinstance(answer, Exception):
            raise answer
        return answer


def serve() -> None:
    """The other end. What the tools print goes to standard error, and they have no input."""

    with (
        os.fdopen(os.dup(0), "rb") as requests,
        os.fdopen(os.dup(1), "wb") as answers,
        suppress(EOFError, BrokenPipeError),
    ):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        tools: dict[str, Runnable] = {}
        while True:
            request = pickle.load(requests)
            answer: object
            try:
                if request is None:
                    tools = ToolBox(sys.argv[1]).find(())
                    answer = [replace(one, call=max) for one in tools.values()]  # the caller puts in its own
                else:
                    answer = tools[request[0]].call(*request[1:])
            except (CallError, RunError) as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()
