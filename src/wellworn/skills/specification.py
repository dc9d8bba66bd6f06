"""SKILL.md as https://agentskills.io/specification defines it."""

import unicodedata
from dataclasses import dataclass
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
    if name and not is_name(name):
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


def is_name(name: str) -> bool:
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
