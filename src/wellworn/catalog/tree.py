"""The files under a root. Each is reached by way of its folder's listing, which holds no link and no `..`."""

import hashlib
import os
import re
import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from wellworn.catalog import model
from wellworn.catalog.model import FileRule, Project, Root, Target, matches
from wellworn.errors import CatalogError
from wellworn.files import UNFINISHED, write_whole

LARGEST_FILE = 20 * 2**20

_VERSION = 16
_ALWAYS_HIDDEN = (".git", f"{UNFINISHED}*")
_UNSAYABLE = re.compile("[\0-\x1f\ud800-\udfff]")
# A check may hand a path to a remote shell, so an agent must not be able to put anything but a name in one.
_NEW_NAME = re.compile(r"\w(?:[\w.+@-]{0,118}\w)?")
_SAFELY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


_SCRIPT = re.compile(r"[^\s:={}*-][^\s:={}*]*\.(?:py|sh|bash|js|mjs|cjs|ts|rb|pl|php|ps1)")


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_VERSION]


def is_plain_name(name: str) -> bool:
    return _NEW_NAME.fullmatch(name) is not None


@dataclass(frozen=True, slots=True)
class TreeNode:
    """A file or folder that a menu may show."""

    root: Root
    home: Path
    """Wellworn's own folder, which is never shown, wherever it lies."""
    parts: tuple[str, ...] = ()
    is_folder: bool = True

    @property
    def id(self) -> str:
        return "/".join((self.root.id, *self.parts))

    @property
    def path(self) -> Path:
        return self.root.folder.resolve().joinpath(*self.parts)

    @property
    def rules(self) -> list[FileRule]:
        return self.root.rules_for(self.parts) if self.parts else []

    @property
    def read_only(self) -> bool:
        above = (self.root.rules_for(self.parts[: depth + 1]) for depth in range(len(self.parts)))
        return self.root.read_only or any(rule.read_only for rules in above for rule in rules)

    @property
    def hidden(self) -> bool:
        return self._hides(self.parts)

    def children(self) -> list["TreeNode"]:
        """Folders first, and then by name."""
        if not self.is_folder:
            return []
        with self._explained("listed"), os.scandir(self._unlinked()) as entries:
            found = [child for entry in entries if (child := self._shown(entry))]
        return sorted(found, key=lambda child: (not child.is_folder, child.parts[-1].casefold(), child.parts))

    def child(self, name: str) -> "TreeNode | None":
        if not self.is_folder:
            return None
        with self._explained("listed"), os.scandir(self._unlinked()) as entries:
            return next((self._shown(entry) for entry in entries if entry.name == name), None)

    def beneath(self) -> Iterator["TreeNode"]:
        """All that is under this folder, the nearest first. A folder that cannot be listed is passed over."""
        waiting = deque([self])
        while waiting:
            with suppress(CatalogError):
                children = waiting.popleft().children()
                yield from children
                waiting.extend(child for child in children if child.is_folder)

    def newcomer(self, name: str, *, is_folder: bool = False) -> "TreeNode":
        """What this folder would hold under a new name."""
        node = TreeNode(self.root, self.home, (*self.parts, name), is_folder)
        if not is_plain_name(name) or node.hidden:
            raise CatalogError(
                f"{name[:200]!r} cannot name anything new here. Use letters, digits and _ . + @ -, "
                "with a letter or digit at each end, and no name that the root hides."
            )
        return node

    def size(self) -> int:
        with self._explained("read"):
            return self.path.lstat().st_size

    def read(self, most: int | None = None) -> bytes:
        """The content, or only its first `most` bytes."""
        with self._explained("read"), os.fdopen(os.open(self._unlinked(), os.O_RDONLY | _SAFELY), "rb") as file:
            data = file.read(most or LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise CatalogError(f"{self.id} is larger than {LARGEST_FILE:,} bytes, the most that the catalog handles.")
        return data

    def version(self) -> str:
        """As `version_of` its content, whatever its size."""
        with self._explained("read"), os.fdopen(os.open(self._unlinked(), os.O_RDONLY | _SAFELY), "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_VERSION]

    def breach_by(self, content: "TreeNode") -> str | None:
        """How the content of a file would break the rules of this place, as the rest of a sentence."""
        if self.is_folder or not model.demands(self.rules):
            return None
        if content.size() > LARGEST_FILE:
            return f"has rules, which cannot be checked for more than {LARGEST_FILE:,} bytes"
        return model.breach(content.read(), self.rules)

    def make(self) -> None:
        with self._explained("made"):
            self._unlinked().mkdir()

    def remove(self) -> None:
        with self._explained("deleted"):
            (Path.rmdir if self.is_folder else Path.unlink)(self._unlinked())

    def move(self, to: "TreeNode") -> None:
        with self._explained("moved"):
            if os.path.lexists(path := to._unlinked()):
                raise CatalogError(f"The name of {to.id} is taken.")
            shutil.move(self._unlinked(), path)

    def write(self, data: bytes, *, new: bool) -> None:
        with self._explained("written"):
            if new and os.path.lexists(self.path):
                raise CatalogError(f"The name of {self.id} is taken.")
            write_whole(self._unlinked(), data)

    def _shown(self, entry: os.DirEntry[str]) -> "TreeNode | None":
        parts, is_folder = (*self.parts, entry.name), entry.is_dir(follow_symlinks=False)
        if not (is_folder or entry.is_file(follow_symlinks=False)) or _UNSAYABLE.search(entry.name):
            return None
        if self._hides(parts) or (is_folder and Path(entry.path) == self.home):
            return None
        return TreeNode(self.root, self.home, parts, is_folder)

    def _hides(self, parts: tuple[str, ...]) -> bool:
        return any(matches(parts, pattern) for pattern in (*_ALWAYS_HIDDEN, *self.root.hidden))

    def _unlinked(self) -> Path:
        """The path, made sure once more. This also catches Windows junctions, which list as folders."""
        path = self.path
        if Path(os.path.realpath(path)) != path:
            raise CatalogError(f"{self.id} is reached by a link, and the catalog follows none.")
        return path

    @contextmanager
    def _explained(self, done: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CatalogError(f"{self.id} cannot be {done}: {error.strerror}.") from error


def node_at(id: str, project: Project, home: Path) -> TreeNode | None:
    """None if it is missing, hidden or a link."""
    parts = id.split("/")
    node: TreeNode | None = TreeNode(project.roots["/".join(parts[:2])], home)
    try:
        for part in parts[2:]:
            node = node and node.child(part)
    except CatalogError:
        return None
    return node if node and os.path.exists(node.path) else None  # noqa: PTH110  (Path's raises where it may not look)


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
