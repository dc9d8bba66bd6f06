"""A project as data. docs/catalog.md describes the YAML that spells it.

Ids are made of names, so they outlast every restart and edit: `shop`, `shop/site/img/a.png`, `shop@staging`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

PATH = "{path}"
"""In a check, where a file's published path goes."""


@dataclass(frozen=True, slots=True)
class FileRule:
    """What is known of the files that match a pattern, and what they must keep to."""

    pattern: str
    description: str = ""
    type: str | None = None
    pixels: tuple[int, int] | None = None
    max_bytes: int | None = None
    read_only: bool = False


@dataclass(frozen=True, slots=True)
class Root:
    id: str
    folder: Path
    description: str
    read_only: bool
    hidden: tuple[str, ...]
    rules: tuple[FileRule, ...]

    def rules_for(self, parts: tuple[str, ...]) -> list[FileRule]:
        return [rule for rule in self.rules if matches(parts, rule.pattern)]


@dataclass(frozen=True, slots=True)
class Check:
    """How to see what a target has live: by `url`, or else by what `command` prints."""

    url: str
    command: tuple[str, ...]
    wait: float

    @property
    def by_file(self) -> bool:
        """Whether it fetches each changed file. If not, it looks for the release's stamp."""
        return any(PATH in word for word in (self.url, *self.command))


@dataclass(frozen=True, slots=True)
class Target:
    id: str
    description: str
    covers: Mapping[str, str]
    """The id of a file or folder → the path at which the target publishes it."""
    folder: Path
    command: tuple[str, ...]
    timeout: float
    check: Check

    def published(self, file: str) -> str | None:
        """Where a file appears, by the narrowest cover that holds it. None if none does."""
        for cover in sorted(self.covers, key=len, reverse=True):
            if file == cover:
                return self.covers[cover] or file.rpartition("/")[2]
            if file.startswith(f"{cover}/"):
                return (self.covers[cover] + file.removeprefix(cover)).lstrip("/")
        return None


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    description: str
    file: Path
    roots: Mapping[str, Root]
    """By id, as are the targets."""
    targets: Mapping[str, Target]
    routines: tuple[str, ...]


def project_of(id: str) -> str:
    return id.partition("/")[0].partition("@")[0]


def matches(parts: tuple[str, ...], pattern: str) -> bool:
    """A pattern with a slash is for the whole path in its root; any other is for the name, in whichever folder.

    Case does not count, since on some disks it does not tell two files apart.
    """
    subject = "/".join(parts if "/" in pattern else parts[-1:])
    return fnmatchcase(subject.casefold(), pattern.strip("/").casefold())
