"""The tools of a Python file, in a process of their own that works in the folder in which their run began.

A process has one working folder for all its threads, so a server cannot change its own for a run.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from wellworn.errors import RunError
from wellworn.messages.model import Json, JsonObject
from wellworn.runs.tools import CallError, Runnable, UnknownOutcomeError

_LAST_SECONDS = 5.0


class Elsewhere:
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
    from wellworn.runs.toolbox import ToolBox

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
