"""The rows of a workspace's skills as one agent sees them, within one transaction."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, case, delete, func, insert, select, update

from wellworn.errors import SkillError, did_you_mean
from wellworn.messages.model import Json
from wellworn.settings import local_user
from wellworn.skills.folders import File, Manifest, digest_of
from wellworn.skills.model import Skill, SkillOrigin, SkillState
from wellworn.store import audit
from wellworn.store.columns import now
from wellworn.store.tables import skill_choices, skill_files, skill_uses, skill_versions


@dataclass(frozen=True, slots=True)
class ChosenVersion:
    version: int
    enabled: bool
    earlier: tuple[int, ...]


class SkillRows:
    def __init__(self, connection: Connection, workspace: str, agent: str) -> None:
        self.connection = connection
        self.workspace = workspace
        self.agent = agent

    def rows_of(self, table: Table, name: str | None = None, version: int | None = None) -> ColumnElement[bool]:
        condition = table.c.workspace == self.workspace
        if "agent" in table.c:
            condition &= table.c.agent == self.agent
        if name is not None:
            condition &= table.c.name == name
        return condition if version is None else condition & (table.c.version == version)

    def versions(self, name: str | None = None) -> list[Skill]:
        """Of one skill or all, by name and then oldest first."""
        rows = self.connection.execute(select(skill_versions).where(self.rows_of(skill_versions, name))).all()
        latest = {row.name: row.version for row in sorted(rows, key=lambda row: row.version)}
        choices, counts = self.choices(name), self._counts(name)
        skills = [
            Skill(
                row.name,
                row.version,
                _state(row, choices.get(row.name)),
                row.description,
                row.instructions,
                row.origin,
                row.created,
                latest[row.name],
                row.tests,
                row.passed,
                row.deprecated,
                *counts.get((row.name, row.version), (0, 0, 0)),
            )
            for row in rows
        ]
        return sorted(skills, key=lambda skill: (skill.name, skill.version))

    def current(self, name: str | None = None) -> list[Skill]:
        """Of each skill, the version that the agent has enabled, else the latest."""
        found: dict[str, Skill] = {}
        for skill in self.versions(name):
            if skill.name not in found or found[skill.name].state != "enabled":
                found[skill.name] = skill
        return list(found.values())

    def find(self, name: str, version: int | None = None) -> Skill:
        found = (self.current(name) if version is None else self.versions(name)) if isinstance(name, str) else []
        if not found:
            hint = did_you_mean(str(name), [skill.name for skill in self.current()])
            raise SkillError(f'There is no skill "{name}".' + (hint or " `wellworn skills list` shows them all."))
        for skill in found:
            if version in (None, skill.version):
                return skill
        raise SkillError(f"The skill {name} has no version {version!r}. Its latest is {found[-1].version}.")

    def digests(self, name: str) -> dict[str, int]:
        query = select(skill_versions.c.digest, skill_versions.c.version).where(self.rows_of(skill_versions, name))
        return {row.digest: row.version for row in self.connection.execute(query)}

    def files(self, skill: Skill) -> dict[str, File]:
        rows = self.connection.execute(select(skill_files).where(self.rows_of(skill_files, skill.name, skill.version)))
        return {row.path: File(bytes(row.content), row.executable) for row in sorted(rows, key=lambda row: row.path)}

    def append(
        self, manifest: Manifest, files: Mapping[str, File], origin: SkillOrigin, tests: int, by: str | None
    ) -> Skill:
        """A new version, or the one that has these very files."""
        known, digest = self.digests(manifest.name), digest_of(files)
        if digest not in known:
            known[digest] = max(known.values(), default=0) + 1
            key = {"workspace": self.workspace, "name": manifest.name, "version": known[digest]}
            about = {"description": manifest.description, "instructions": manifest.instructions, "origin": origin}
            self.connection.execute(
                insert(skill_versions).values(**key, **about, digest=digest, tests=tests, created=now())
            )
            rows = [{"path": path, "content": one.content, "executable": one.executable} for path, one in files.items()]
            self.connection.execute(insert(skill_files), [key | row for row in rows])
            self.log(by, "add" if origin == "written" else "draft", manifest.name, version=known[digest])
        return self.find(manifest.name, known[digest])

    def amend(self, name: str, version: int | None, **values: object) -> None:
        self.connection.execute(
            update(skill_versions).where(self.rows_of(skill_versions, name, version)).values(values)
        )

    def choices(self, name: str | None = None) -> dict[str, ChosenVersion]:
        rows = self.connection.execute(select(skill_choices).where(self.rows_of(skill_choices, name)))
        return {row.name: ChosenVersion(row.version, row.enabled, tuple(json.loads(row.earlier))) for row in rows}

    def choose(self, name: str, choice: ChosenVersion) -> None:
        self.connection.execute(delete(skill_choices).where(self.rows_of(skill_choices, name)))
        key = {"workspace": self.workspace, "agent": self.agent, "name": name}
        values = {"version": choice.version, "enabled": choice.enabled, "earlier": json.dumps(choice.earlier)}
        self.connection.execute(insert(skill_choices).values(key | values))

    def log(self, by: str | None, action: str, name: str, **detail: Json) -> None:
        event = audit.Event(by or local_user(), f"skill.{action}", subject(name), self.agent, detail)
        audit.record(self.connection, self.workspace, event)

    def _counts(self, name: str | None) -> dict[tuple[str, int], tuple[int, int, int]]:
        use = skill_uses.c
        query = select(use.name, use.version, func.count(), func.count(use.success), func.count(case((use.success, 1))))
        rows = self.connection.execute(query.where(self.rows_of(skill_uses, name)).group_by(use.name, use.version))
        return {(skill, version): (uses, good, known - good) for skill, version, uses, known, good in rows}


def subject(name: str) -> str:
    """How the audit log names a skill, apart from a routine of the same name."""
    return f"skill {name}"


def _state(row: Any, choice: ChosenVersion | None) -> SkillState:
    if row.deprecated is not None:
        return "deprecated"
    if choice and choice.enabled and choice.version == row.version:
        return "enabled"
    used = choice is not None and row.version in (choice.version, *choice.earlier)
    return "draft" if row.origin == "drafted" and not used else "disabled"
