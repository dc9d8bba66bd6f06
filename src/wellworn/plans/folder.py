"""The files of a project's plans: finding, locking and replacing them."""

import os
import re
import shlex
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from wellworn.errors import PlanError, did_you_mean
from wellworn.plans.model import Plan, listed

LARGEST_FILE = 4_000_000

_NAME = re.compile(r"[^\W_](?:[\w. -]{0,62}\w)?")
_LOCK_SECONDS = 30

_START, _END = b"<!-- wellworn plans: rewritten from here -->", b"<!-- wellworn plans: to here -->"
_BLOCK = re.compile(b"%s(?:(?!%s).)*?%s" % (re.escape(_START), re.escape(_START), re.escape(_END)), re.DOTALL)


class Folder:
    def __init__(self, project: Path) -> None:
        self.project = project
        self.pointer = project / "PLANS.md"
        self._plans = project / "plans"

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._plans.glob("*.md") if _NAME.fullmatch(path.stem) and path.is_file())

    def path(self, name: str) -> Path:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise PlanError(
                f"{name!r:.80} cannot name a plan. Use up to 64 letters, digits, spaces, dots, hyphens and underscores."
            )
        return self._plans / f"{name}.md"

    def label(self, name: str) -> str:
        return self.path(name).relative_to(self.project).as_posix()

    def read(self, name: str) -> bytes:
        with self._explained(self.path(name)):
            if not self.path(name).is_file():
                raise PlanError(f'There is no plan "{name}" in {self._plans}. {self._hint(name)}')
            with self.path(name).open("rb") as file:
                data = file.read(LARGEST_FILE + 1)
        self.refuse_large(name, data)
        return data

    def refuse_large(self, name: str, data: bytes) -> None:
        if len(data) > LARGEST_FILE:
            raise PlanError(
                f"{self.label(name)}: a plan holds {LARGEST_FILE:,} bytes at most. Move older log lines out."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The only writer of this project's plans. The system frees the lock of a process that dies."""
        lock = FileLock(self._plans / ".lock", timeout=_LOCK_SECONDS)
        with self._explained(self._plans):
            self._plans.mkdir(exist_ok=True)
            try:
                lock.acquire(poll_interval=0.01)
            except Timeout:
                raise PlanError(f"Another process has held {lock.lock_file} for {_LOCK_SECONDS} seconds.") from None
        try:
            yield
        finally:
            lock.release()

    def replace(self, path: Path, old: bytes | None, new: bytes) -> bool:
        """Write a file whole or not at all. False if it no longer holds `old`, since an editor takes no lock."""
        with self._explained(path):
            target = path.resolve()
            draft = target.with_name(f".{target.name}.tmp")
            try:
                draft.unlink(missing_ok=True)
                with draft.open("xb") as file:
                    file.write(new)
                    file.flush()
                    os.fsync(file.fileno())
                if self.content(target) != old:
                    return False
                if old is not None:
                    shutil.copymode(target, draft)
                draft.replace(target)
            finally:
                with suppress(OSError):
                    draft.unlink()
        return True

    def content(self, path: Path) -> bytes | None:
        with self._explained(path), suppress(FileNotFoundError):
            return path.read_bytes()
        return None

    def _hint(self, name: str) -> str:
        if hint := did_you_mean(name, self.names()):
            return hint.strip()
        for parent in self.project.parents:
            with suppress(OSError):
                if Folder(parent).path(name).is_file():
                    return f"The project in {parent} has one, so run this there."
        return "`wellworn plan list` shows the plans, and `wellworn plan new` starts one."

    @contextmanager
    def _explained(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FileExistsError:
            raise PlanError(f"{path} is in the way, and is not a folder. Move it.") from None
        except OSError as error:
            raise PlanError(f"{path}: {error.strerror}.") from error


def with_summary(old: bytes | None, plans: Sequence[Plan], problems: Mapping[str, str]) -> bytes:
    """The file with its marked block brought up to date. What stands outside the block is a person's."""
    if old and b"\x00" in old:
        raise PlanError("PLANS.md is not UTF-8 text. Save it as UTF-8.")
    lines = [_line(plan) for plan in plans if not plan.finished]
    lines += [f"- {_link(name)} cannot be read: {_brief(problem)}" for name, problem in problems.items()]
    summary = "\n".join(["", "## Active plans", "", *(lines or ["None."]), ""])
    newline = b"\r\n" if old and b"\r\n" in old else b"\n"
    block = _START + summary.encode().replace(b"\n", newline) + _END
    if old and _BLOCK.search(old):
        return _BLOCK.sub(lambda _: block, old, count=1)
    return (old + newline * (1 if old.endswith(b"\n") else 2) if old else b"") + block + newline


def progress(plan: Plan) -> str:
    said = f"{len(plan.having('done'))} of {len(plan.steps)} steps done"
    for state in ("claimed", "unverified"):
        if steps := plan.having(state):
            said += f"; {state}: {listed([step.number for step in steps])}"
    return said


def _line(plan: Plan) -> str:
    resume = f"`wellworn plan next {shlex.quote(plan.name)}`"
    return f"- {_link(plan.name)}: {_brief(plan.goal)} ({progress(plan)}). Resume with {resume}."


def _link(name: str) -> str:
    return f"[{name}](plans/{quote(name)}.md)"


def _brief(text: str) -> str:
    return textwrap.shorten(text[:1000], 200, placeholder="…").replace("<", "&lt;")
