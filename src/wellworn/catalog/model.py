"""A project as data, and the rules that its files keep to. docs/catalog.md describes the YAML that spells it.

Ids are made of names, so they outlast every restart and edit: `shop`, `shop/site/img/a.png`, `shop@staging`.
"""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

PATH = "{path}"
"""In a check, where a file's published path goes."""


IMAGE_TYPES = ("png", "jpeg", "gif", "webp", "ico")
TYPES = (*IMAGE_TYPES, "pdf", "json", "text")

_MOST_PIXELS = 50_000_000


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


def as_text(data: bytes) -> str | None:
    """The text exactly as it is stored, with its line ends and any byte order mark. None if it is not UTF-8 text."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def picture(source: IO[bytes] | Path, *, whole: bool = False) -> tuple[str, tuple[int, int]] | None:
    """An image's type and size. With `whole` it is decoded, so that one which was cut short does not pass."""
    from PIL import Image

    try:
        with Image.open(source, formats=[kind.upper() for kind in IMAGE_TYPES]) as image:
            if whole and image.width * image.height > _MOST_PIXELS:
                return None
            if whole:
                image.load()
            kind = str(image.format).lower()
            return "jpeg" if kind == "mpo" else kind, image.size  # cameras write JPEGs with a second frame
    except Exception:  # each decoder has errors of its own
        return None


def demands(rules: Iterable[FileRule]) -> list[str]:
    """The rules in words, for a menu."""
    said = []
    for rule in rules:
        said += [f"of type {rule.type}"] if rule.type else []
        said += ["{}x{} pixels".format(*rule.pixels)] if rule.pixels else []
        said += [f"at most {rule.max_bytes:,} bytes"] if rule.max_bytes else []
    return list(dict.fromkeys(said))


def breach(data: bytes, rules: Iterable[FileRule]) -> str | None:
    """How the content breaks a rule, as the rest of a sentence, or None."""
    for rule in rules:
        if rule.max_bytes and len(data) > rule.max_bytes:
            return f"must be at most {rule.max_bytes:,} bytes, but this is {len(data):,}"
        if rule.pixels or rule.type in IMAGE_TYPES:
            if (found := picture(io.BytesIO(data), whole=True)) is None:
                kind = f"a {rule.type} image" if rule.type else "an image"
                return f"must be {kind}, but this is not a whole image of at most {_MOST_PIXELS:,} pixels"
            if rule.type and found[0] != rule.type:
                return f"must be a {rule.type} image, but this is {found[0]}"
            if rule.pixels and found[1] != rule.pixels:
                return "must be {}x{} pixels, but this is {}x{}".format(*rule.pixels, *found[1])
        elif rule.type and (fault := _not_of_type(data, rule.type)):
            return fault
    return None


def _not_of_type(data: bytes, kind: str) -> str | None:
    if kind == "pdf":
        return (
            None if data.startswith(b"%PDF-") and b"%%EOF" in data[-1024:] else "must be a whole PDF, but this is not"
        )
    if (text := as_text(data)) is None:
        return "must be UTF-8 text, but this is not"
    if kind == "json":
        try:
            json.loads(text.removeprefix("\ufeff"), parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            return f"must be valid JSON, but this is not ({error})"
    return None


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not a number")
