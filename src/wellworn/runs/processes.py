"""Running one program, with no shell and a time limit. Tools, projects, targets, plans and skills all come here."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal

MOST_PRINTED = 10**9
"""Bytes. A program that prints more is stopped, before it fills the disk."""

_LOOK_EVERY = 0.1


@dataclass(frozen=True, slots=True)
class ProcessResult:
    status: int
    """Negative if a signal ended it."""
    stopped: Literal["time", "output"] | None
    """The limit that it ran into."""
    output: bytes
    errors: bytes
    cut: bool
    """Whether `output` is only the end of what it printed."""


def run_process(
    words: Sequence[str],
    folder: Path,
    timeout: float | None,
    *,
    keep: int,
    given: bytes = b"",
    env: Mapping[str, str] | None = None,
    errors: Literal["apart", "merged", "shown"] = "apart",
    end_children: bool = False,
) -> ProcessResult:
    """Raises OSError or ValueError if it cannot be started. Of each stream, the last `keep` bytes are returned.

    What it has started is ended with it if it is stopped, and with `end_children` in any case.
    """
    # Files, not pipes: output of any size cannot fill memory, and a child left behind cannot hold the call open.
    with TemporaryFile() as source, TemporaryFile() as output, TemporaryFile() as apart:
        source.write(given)
        source.seek(0)
        process = subprocess.Popen(
            words,
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=source,
            stdout=output,
            stderr=apart if errors == "apart" else output if errors == "merged" else None,
            start_new_session=True,
        )
        try:
            stopped = _wait(process, timeout, (output, apart))
        finally:
            if end_children or process.returncode is None:
                _end(process)
        return ProcessResult(process.returncode, stopped, _tail(output, keep), _tail(apart, keep), _size(output) > keep)


def _wait(
    process: "subprocess.Popen[bytes]", timeout: float | None, files: Sequence[IO[bytes]]
) -> Literal["time", "output"] | None:
    end = time.monotonic() + (float("inf") if timeout is None else timeout)
    while sum(map(_size, files)) <= MOST_PRINTED:
        with suppress(subprocess.TimeoutExpired):
            process.wait(min(_LOOK_EVERY, end - time.monotonic()))
            return None
        if time.monotonic() >= end:
            return "time"
    return "output"


def _end(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes], keep: int) -> bytes:
    file.seek(max(0, _size(file) - keep))
    return file.read(keep)
