"""A skill's folder, read from disk and written back. Its SKILL.md is as https://agentskills.io/specification has it."""

import hashlib
import os
import shutil
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from wellworn.errors import SkillError, did_you_mean
from wellworn.messages.model import Json

SKILL_FILE = "SKILL.md"
LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1024

_LIMITS = {
    "name": LONGEST_NAME,
    "description": LONGEST_DESCRIPTION,
    "license": None,
    "compatibility": 500,
    "allowed-tools": None,
}
_LONGEST_YAML = 100_000
_DEEPEST_YAML = 10

_MOST_FILES = 1_000
MOST_BYTES = 20_000_000

_CACHES = frozenset({".DS_Store", "__pycache__"})
_LEFT_OUT = _CACHES | {".git", ".venv", ".env", "node_modules"}


@dataclass(frozen=True, slots=True)
class Manifest:
    name: str
    description: str
    instructions: str


def read_manifest(data: bytes, label: str, folder: str | None = None) -> Manifest:
    """Raises a `SkillError` with every fault found. `folder` is the name of the folder that holds it, if one does."""
    lines = decoded(data, label).split("\n")
    marks = [at for at, line in enumerate(lines) if line.rstrip() == "---"]
    if len(marks) < 2 or marks[0] != 0:
        raise SkillError(f"{label}:1: must start with `name` and `description` in YAML, between two lines of ---.")
    front = load_yaml("\n".join(["", *lines[1 : marks[1]]]), label)
    if not isinstance(front, dict):
        raise SkillError(f"{label}:2: the front matter must be keys with values, starting with `name: ...`.")
    faults = [(key, _fault(key, value)) for key, value in front.items()]
    faults += [(key, "is missing") for key in ("name", "description") if key not in front]
    name = unicodedata.normalize("NFKC", front["name"].strip()) if isinstance(front.get("name"), str) else ""
    if name and not _is_name(name):
        faults.append(("name", "may hold only lower-case letters and digits, with single hyphens between them"))
    elif name and folder is not None and name != unicodedata.normalize("NFKC", folder):
        faults.append(("name", f'is "{name}", but the folder is "{folder}". They must be the same'))
    places = {line.partition(":")[0]: at for at, line in enumerate(lines[: marks[1]], 1)}
    if found := [f'{label}:{places.get(key, 1)}: "{key}" {fault}' for key, fault in faults if fault]:
        raise SkillError("\n".join(line if line.endswith("?") else f"{line}." for line in found))
    return Manifest(name, front["description"].strip(), "\n".join(lines[marks[1] + 1 :]).strip())


def write_manifest(manifest: Manifest) -> bytes:
    front = {"name": manifest.name, "description": manifest.description}
    spelled = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=10 * LONGEST_DESCRIPTION)
    return f"---\n{spelled}---\n\n{manifest.instructions}\n".encode(errors="replace")


def _is_name(name: str) -> bool:
    return name == name.lower() and all(part.isalnum() for part in name.split("-"))


def _fault(key: str, value: Json) -> str:
    if key == "metadata":
        plain = value == "" or (isinstance(value, dict) and all(isinstance(one, str) for one in value.values()))
        return "" if plain else "must map names to plain text"
    if key not in _LIMITS:
        fix = did_you_mean(key, [*_LIMITS, "metadata"], cutoff=0.75) or ' Move it under "metadata"'
        return f"is not in the Agent Skills specification.{fix}"
    if not isinstance(value, str):
        return "must be one string" + (", with spaces between the tools" if key == "allowed-tools" else "")
    if limit := _LIMITS[key]:
        if not value.strip():
            return "is empty"
        if len(value.strip()) > limit:
            return f"has {len(value.strip()):,} characters, and the limit is {limit:,}"
    return ""


def decoded(data: bytes, label: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\x00"
    if "\x00" in text:
        raise SkillError(f"{label}: is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


class _Loader(yaml.BaseLoader):
    """Every scalar stays a string, so that `version: 1.10` keeps its zero."""

    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent) or self.depth > _DEEPEST_YAML:
            raise yaml.MarkedYAMLError(problem="aliases and deep nesting are not allowed", problem_mark=self.get_mark())
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
            seen.add(str(key.value))
        return node


def load_yaml(text: str, label: str) -> Json:
    if len(text) > _LONGEST_YAML:
        raise SkillError(f"{label}: has more than {_LONGEST_YAML:,} characters of YAML.")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        said = ", ".join(filter(None, (error.context, error.problem)))
        hint = ' Put a value that holds ": " in quotes.' if "mapping values" in str(error.problem) else ""
        raise SkillError(f"{label}:{line}: is not valid YAML: {said}.{hint}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise SkillError(f"{label}: is not valid YAML: {str(error).splitlines()[0]}.") from None


@dataclass(frozen=True, slots=True)
class File:
    content: bytes
    executable: bool = False


def read_folder(folder: Path) -> dict[str, File]:
    """By their paths within it. A link is refused, since it could bring any file of this machine into the store."""
    files: dict[str, File] = {}
    room = MOST_BYTES
    with _explained(folder):
        if not folder.is_dir():
            raise SkillError(f"{folder} is not a folder. Give the folder that holds a {SKILL_FILE}.")
        if not (folder / SKILL_FILE).exists():
            raise SkillError(f"{folder} holds no {SKILL_FILE}. Give one skill's folder; the name is in capitals.")
        for path in _walk(folder):
            if path.is_symlink() or not path.is_file():
                raise SkillError(f"{path} is a link or a device. Put a copy of the file in its place.")
            with path.open("rb") as file:
                content = file.read(room + 1)
            room -= len(content)
            if room < 0 or len(files) == _MOST_FILES:
                raise SkillError(
                    f"{folder} is too large: a skill holds {_MOST_FILES:,} files and {MOST_BYTES:,} bytes."
                )
            files[path.relative_to(folder).as_posix()] = File(content, bool(path.stat().st_mode & 0o100))
    if SKILL_FILE not in files:
        raise SkillError(f"{folder} holds no file named exactly {SKILL_FILE}.")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    waiting = [folder]
    while waiting:
        for path in sorted(path for path in waiting.pop().iterdir() if path.name not in _LEFT_OUT):
            if path.is_dir() and not path.is_symlink():
                waiting.append(path)
            else:
                yield path


def digest_of(files: Mapping[str, File]) -> str:
    digest = hashlib.sha256()
    for path, file in sorted(files.items()):
        digest.update(b"%s\0%d\0%d\0%s" % (os.fsencode(path), file.executable, len(file.content), file.content))
    return digest.hexdigest()[:32]


def write_folder(folder: Path, files: Mapping[str, File]) -> None:
    with _explained(folder):
        for name, file in files.items():
            path = folder / name
            if not path.resolve().is_relative_to(folder.resolve()):
                raise SkillError(f"The stored file {name!r} would lie outside its skill's folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.content)
            if file.executable:
                path.chmod(path.stat().st_mode | 0o111)


def is_copy(folder: Path, digests: Collection[str]) -> bool:
    """Whether a folder holds a stored version and nothing else that matters, so that nothing is lost with it."""
    try:
        kept = any(path.name in _LEFT_OUT - _CACHES for path in folder.rglob("*"))
        return not folder.is_symlink() and not kept and digest_of(read_folder(folder)) in digests
    except SkillError:
        return False


def replace_folder(folder: Path, files: Mapping[str, File] | None) -> None:
    """Whoever reads it meanwhile finds the old, the new or none, and never a mix."""
    with _explained(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".wellworn-", dir=folder.parent) as scratch:
            write_folder(Path(scratch, "new"), files or {})
            if folder.exists():
                shutil.move(folder, Path(scratch, "old"))
            if files:
                Path(scratch, "new").rename(folder)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkillError(f"{error.filename or folder}: {error.strerror}.") from error
