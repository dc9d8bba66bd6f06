"""A workspace's skills as one agent has them, and every way to change them. docs/skills.md gives the rules."""

import builtins
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wellworn.errors import SkillError
from wellworn.language.secrets import key_in
from wellworn.language.words import Text
from wellworn.skills import folders, uses
from wellworn.skills.folders import SKILL_FILE, File, read_manifest
from wellworn.skills.model import Skill, SkillVerdict
from wellworn.skills.rows import ChosenVersion, SkillRows, subject
from wellworn.skills.testing import TESTS_FILE, Answerer, read_cases, run_cases
from wellworn.store import audit
from wellworn.store.database import Store

if TYPE_CHECKING:
    from wellworn.memory.facts import Remembered


class Skills:
    """Versions and their deprecation are the workspace's; what is enabled, and the uses, are this agent's.

    Where `version` is left out, it is the one that is enabled, else the latest. `by` names the person behind a
    change, for the audit log; by default it is the user of this machine.
    """

    def __init__(self, store: Store, agent: str = "default") -> None:
        self.store = store
        self.agent = agent

    def list(self) -> builtins.list[Skill]:
        """Every skill, by name."""
        with self._reading() as rows:
            return rows.current()

    def enabled(self) -> builtins.list[Skill]:
        """Those that this agent should be offered."""
        return [skill for skill in self.list() if skill.state == "enabled"]

    def relevant(self, query: str, limit: int = 3) -> builtins.list[Skill]:
        """The enabled skills whose name or description shares words with `query`, best first, or none."""
        asked = Text(query).content - {"use"}
        scored = [
            (2 * len(asked & Text(skill.name).content) + len(asked & Text(skill.description).content), skill)
            for skill in self.enabled()
        ]
        return [skill for score, skill in sorted(scored, key=lambda pair: -pair[0]) if score][: max(limit, 0)]

    def get(self, name: str, version: int | None = None) -> Skill:
        with self._reading() as rows:
            return rows.find(name, version)

    def load(self, name: str) -> Skill:
        """The version to follow. Unlike `get`, it refuses a skill that is not enabled."""
        with self._reading() as rows:
            return _chosen(rows, name)

    def versions(self, name: str) -> builtins.list[Skill]:
        """Oldest first, each with its own success rate."""
        with self._reading() as rows:
            return rows.versions(rows.find(name).name)

    def files(self, name: str, version: int | None = None) -> dict[str, bytes]:
        """The folder's files, by their paths within it."""
        with self._reading() as rows:
            return {path: file.content for path, file in rows.files(rows.find(name, version)).items()}

    def events(self, name: str) -> builtins.list[audit.Event]:
        """What was done to a skill through this agent, oldest first."""
        with self.store.read() as connection:
            return audit.events(connection, self.store.workspace, agent=self.agent, subject=subject(name))

    def add(self, folder: str | os.PathLike[str], *, enable: bool = True, by: str | None = None) -> Skill:
        """Check a skill's folder and keep it as a version. Files that are unchanged add none. Nothing in it is run.

        It is enabled for this agent, unless it has tests that have not passed.
        """
        path = Path(folder)
        path = path.parent if path.name == SKILL_FILE and path.is_file() else path
        return self._add(folders.read_folder(path), path, enable, by)

    def add_text(self, text: str, *, enable: bool = True, by: str | None = None) -> Skill:
        """As `add`, for a skill that is its SKILL.md alone."""
        if not isinstance(text, str) or len(text) > folders.MOST_BYTES // 4:
            raise SkillError(f"{SKILL_FILE} must be text, of {folders.MOST_BYTES // 4:,} characters at most.")
        return self._add({SKILL_FILE: File(text.encode(errors="surrogatepass"))}, None, enable, by)

    def enable(self, name: str, version: int | None = None, *, force: bool = False, by: str | None = None) -> Skill:
        """Give this agent a version, by default the latest. `force` does so though its tests have not passed."""
        with self._changing() as rows:
            skill = rows.find(name, rows.find(name).latest if version is None else version)
            return _enable(rows, skill, by, force=force)

    def disable(self, name: str, *, by: str | None = None) -> Skill:
        with self._changing() as rows:
            return _disable(rows, name, by)

    def rollback(self, name: str, version: int | None = None, *, reason: str = "", by: str | None = None) -> Skill:
        """Go back to a version: by default, the one that this agent had before."""
        with self._changing() as rows:
            return _roll_back(rows, name, version, by, reason)

    def deprecate(
        self, name: str, version: int | None = None, *, reason: str = "", undo: bool = False, by: str | None = None
    ) -> Skill:
        """Take one version, or by default all, from every agent. `undo` gives it back to those that had it."""
        with self._changing() as rows:
            skill = rows.find(name, version)
            rows.amend(name, version, deprecated=None if undo else reason)
            rows.log(by, "undeprecate" if undo else "deprecate", name, version=version, reason=reason)
            return rows.find(name, skill.version)

    def test(
        self, name: str, version: int | None = None, *, answer: Answerer | None = None, by: str | None = None
    ) -> builtins.list[SkillVerdict]:
        """Run the tests of a version, by default the latest. `answer(instructions, request)` is your agent."""
        with self._reading() as rows:
            skill = rows.find(name, rows.find(name).latest if version is None else version)
            files = rows.files(skill)
        verdicts = run_cases(skill, files, answer)
        passed = all(verdict.passed for verdict in verdicts)
        with self._changing() as rows:
            rows.amend(name, skill.version, passed=passed)
            rows.log(by, "test", name, version=skill.version, passed=passed)
        return verdicts

    def record(self, name: str, *, success: bool, version: int | None = None, conversation: str | None = None) -> Skill:
        """Report how a use went. With the id of its `conversation`, a second report replaces the first."""
        if not isinstance(success, bool):
            raise SkillError(f"success must be True or False, but is {success!r}.")
        with self._changing() as rows:
            skill = rows.find(name, version)
            if version is None and skill.state != "enabled":
                raise SkillError(f'The agent "{self.agent}" does not have {name} enabled. Name the version it used.')
            uses.report(rows, skill, success, conversation)
            return rows.find(name, skill.version)

    def export(
        self, folder: str | os.PathLike[str], name: str | None = None, version: int | None = None
    ) -> builtins.list[Path]:
        """Write one skill into `folder`, or make it hold those that are enabled and none of the others.

        Only copies of stored versions are replaced or removed. If an edit is in the way, nothing is written.
        """
        with self._reading() as rows:
            skills = rows.current() if name is None else [rows.find(name, version)]
            wanted = {one.name: rows.files(one) if name or one.state == "enabled" else None for one in skills}
            digests = {one.name: rows.digests(one.name) for one in skills}
        paths = {one: Path(folder, one) for one in wanted}
        edited = [
            one for one, path in paths.items() if os.path.lexists(path) and not folders.is_copy(path, digests[one])
        ]
        if blocked := [str(paths[one]) for one in edited if wanted[one]]:
            raise SkillError(f"{', '.join(blocked)}: holds changes that are not stored. Add the skill, or move it.")
        for one, files in wanted.items():
            if one not in edited and (files or paths[one].exists()):
                folders.replace_folder(paths[one], files)
        return [paths[one] for one, files in wanted.items() if files]

    def note(self, text: str, *, key: str | None = None, by: str | None = None) -> "Remembered":
        """Note a quirk of the environment. It is a fact in the workspace scope, which every agent can recall."""
        from wellworn.memory.memory import Memory

        return Memory(self.store, self.agent).remember(text, key, scope="workspace", by=by)

    def _add(self, files: dict[str, File], folder: Path | None, enable: bool, by: str | None) -> Skill:
        within = folder or Path()
        folder_name = Path(os.path.abspath(folder)).name if folder else None  # noqa: PTH100 (a link keeps its own name)
        manifest = read_manifest(files[SKILL_FILE].content, str(within / SKILL_FILE), folder_name)
        for name, file in files.items():
            if key := key_in(file.content.decode(errors="replace")):
                fix = "Say where it is kept instead, such as in which environment variable"
                raise SkillError(f"{within / name}: holds {key}, and a skill is a folder that others read. {fix}.")
        tests = len(read_cases(files, str(within / TESTS_FILE)))
        with self._changing() as rows:
            skill = rows.append(manifest, files, "written", tests, by)
            return _enable(rows, skill, by) if enable and not obstacle(skill) else skill

    @contextmanager
    def _reading(self) -> Iterator[SkillRows]:
        with self.store.read() as connection:
            yield SkillRows(connection, self.store.workspace, self.agent)

    @contextmanager
    def _changing(self) -> Iterator[SkillRows]:
        with self.store.write() as connection:
            yield SkillRows(connection, self.store.workspace, self.agent)


def obstacle(skill: Skill, *, force: bool = False) -> str | None:
    """Why a version may not be enabled. `force` overrules its tests."""
    label = f"Version {skill.version} of {skill.name}"
    if skill.deprecated is not None:
        return f"{label} is deprecated{': ' + skill.deprecated.rstrip('.') if skill.deprecated else ''}."
    if skill.tests and not skill.passed and not force:
        said = "has not been tested" if skill.passed is None else "failed its tests"
        return f"{label} {said}. Run `wellworn skills test {skill.name} --version {skill.version}`, then enable it."
    return None


def _chosen(rows: SkillRows, name: str) -> Skill:
    choice = rows.choices(rows.find(name).name).get(name)
    if choice is None or not choice.enabled:
        raise SkillError(f'The agent "{rows.agent}" does not have {name} enabled.')
    skill = rows.find(name, choice.version)
    if reason := obstacle(skill, force=True):
        raise SkillError(reason)
    return skill


def _enable(rows: SkillRows, skill: Skill, by: str | None, *, force: bool = False) -> Skill:
    if skill.state == "enabled":
        return skill
    if reason := obstacle(skill, force=force):
        raise SkillError(reason)
    before = rows.choices(skill.name).get(skill.name)
    earlier = (*before.earlier, before.version) if before else ()
    rows.choose(skill.name, ChosenVersion(skill.version, True, tuple(one for one in earlier if one != skill.version)))
    rows.log(by, "enable", skill.name, version=skill.version, untested=obstacle(skill) is not None)
    return rows.find(skill.name, skill.version)


def _disable(rows: SkillRows, name: str, by: str | None) -> Skill:
    skill, choice = rows.find(name), rows.choices(name).get(name)
    if choice and choice.enabled:
        rows.choose(name, ChosenVersion(choice.version, False, choice.earlier))
        rows.log(by, "disable", name, version=choice.version)
    return rows.find(name, skill.version)


def _roll_back(rows: SkillRows, name: str, version: int | None, by: str | None, reason: str) -> Skill:
    skill, choice = rows.find(name, version), rows.choices(name).get(name)
    if choice is None:
        raise SkillError(f'The agent "{rows.agent}" has never had {name} enabled, so there is nothing to roll back.')
    if version is None:
        usable = [one for one in (rows.find(name, one) for one in choice.earlier) if one.deprecated is None]
        if not usable:
            raise SkillError(
                f"{name} had no version before {choice.version} that is not deprecated. Name one, or disable the skill."
            )
        skill = usable[-1]
    if skill.state == "enabled":
        raise SkillError(f"Version {skill.version} of {name} is already the one that is enabled.")
    served = skill.version in choice.earlier  # going back must not wait for tests
    if refusal := obstacle(skill, force=served):
        raise SkillError(refusal)
    earlier = choice.earlier[: choice.earlier.index(skill.version)] if served else choice.earlier
    rows.choose(name, ChosenVersion(skill.version, True, earlier))
    rows.log(by, "rollback", name, version=skill.version, left=choice.version, reason=reason)
    return rows.find(name, skill.version)
