"""What is known of one version of a skill."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from wellworn.messages.model import JsonObject

SkillOrigin: TypeAlias = Literal["written", "drafted"]
SkillState: TypeAlias = Literal["enabled", "disabled", "draft", "deprecated"]


@dataclass(frozen=True, slots=True)
class Skill:
    """`state` and the counts are those of one agent."""

    name: str
    version: int
    state: SkillState
    description: str
    instructions: str
    """The body of SKILL.md."""
    origin: SkillOrigin
    created: datetime
    latest: int
    """The skill's highest version."""
    tests: int
    passed: bool | None
    """Whether its tests passed when they were last run. None if they never were."""
    deprecated: str | None
    """The reason, which may be empty, if it is deprecated."""
    uses: int
    successes: int
    failures: int

    @property
    def success_rate(self) -> float | None:
        """Among the uses whose outcome is known."""
        return self.successes / known if (known := self.successes + self.failures) else None

    def to_json(self) -> JsonObject:
        return asdict(self) | {"created": self.created.isoformat(), "success_rate": self.success_rate}


@dataclass(frozen=True, slots=True)
class SkillVerdict:
    """What came of one of a skill's tests."""

    name: str
    passed: bool
    detail: str = ""


@dataclass(frozen=True, slots=True)
class ProposedRoutine:
    """A routine that was made from a skill's uses."""

    skill: str
    version: int
    routine: str
    uses: int
    alike: int


@dataclass(frozen=True, slots=True)
class Learned:
    drafted: tuple[Skill, ...] = ()
    proposed: tuple[ProposedRoutine, ...] = ()

    def to_json(self) -> JsonObject:
        drafted = [{"name": skill.name, "version": skill.version} for skill in self.drafted]
        return {"drafted": drafted, "proposed": [asdict(proposal) for proposal in self.proposed]}
