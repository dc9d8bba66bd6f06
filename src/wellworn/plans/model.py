"""A plan as it was read from its file at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypeAlias

from wellworn.errors import PlanError
from wellworn.messages.model import Json

StepState: TypeAlias = Literal["open", "blocked", "claimed", "unverified", "done"]

CHECK_SECONDS = 600.0


@dataclass(frozen=True, slots=True)
class NewStep:
    """A step to be written, where its text alone is not enough."""

    text: str
    after: tuple[int, ...] = ()
    """The numbers of the steps that must be done first."""
    done_when: str = ""
    check: str = ""
    """A command that must succeed. It runs in the project folder, without a shell."""
    timeout: float | None = None
    """Seconds that the check may take."""
    recover: str = ""
    """What to do if an earlier attempt stopped halfway."""


GivenStep: TypeAlias = str | Mapping[str, Json] | NewStep
"""A step's text, or a mapping with the fields of `NewStep`."""


@dataclass(frozen=True, slots=True)
class Claim:
    by: str
    until: datetime


@dataclass(frozen=True, slots=True)
class Evidence:
    what: str
    where: str
    how: str
    verified: str
    by: str
    at: datetime
    check: str = ""
    """What came of the step's check, if it has one."""
    receipt: str = ""
    """The run that is cited, if one is."""


@dataclass(frozen=True, slots=True)
class Step:
    number: int
    text: str
    state: StepState
    after: tuple[int, ...] = ()
    waits_for: tuple[int, ...] = ()
    """Those of `after` that are not done."""
    done_when: str = ""
    check: str = ""
    timeout: float = CHECK_SECONDS
    recover: str = ""
    details: tuple[str, ...] = ()
    """The other lines that a person wrote under it."""
    claim: Claim | None = None
    """None once the lease has expired."""
    expired: Claim | None = None
    """A lease that ran out, so that the step may be half done."""
    evidence: Evidence | None = None
    """Only of a step that is done."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A line of the log. One that a person wrote freely is a `note` without a time."""

    kind: str
    text: str = ""
    at: datetime | None = None
    by: str = ""
    step: int | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    name: str
    path: Path
    goal: str
    done_when: str
    steps: tuple[Step, ...]
    log: tuple[Entry, ...]
    finished: bool
    open_boxes: tuple[str, ...] = ()
    """The checkboxes without a tick that are no steps, each as "line 12: - [ ] Oil the hinges"."""

    def step(self, number: int) -> Step:
        for step in self.steps:
            if step.number == number:
                return step
        known = f"Its steps are {listed(sorted(step.number for step in self.steps))}." if self.steps else "It has none."
        raise PlanError(f'The plan "{self.name}" has no step {number!r}. {known}')

    def having(self, *states: StepState) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.state in states)

    def notes(self, step: int | None = None) -> tuple[Entry, ...]:
        """What was said, as against what merely happened: in the whole log, or of one step."""
        said = (entry for entry in self.log if entry.text and entry.kind in ("note", "failed", "released"))
        return tuple(entry for entry in said if step is None or entry.step == step)


def listed(numbers: list[int] | tuple[int, ...]) -> str:
    if len(numbers) > 3 and list(numbers) == list(range(numbers[0], numbers[0] + len(numbers))):
        return f"{numbers[0]} to {numbers[-1]}"
    return ", ".join(map(str, numbers))


def stamp(moment: datetime) -> str:
    """A time as plans spell it: UTC, to the second unless it has a fraction."""
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def as_json(value: object) -> Json:
    """Any value of this part as plain JSON."""
    if is_dataclass(value):
        return {field.name: as_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list | tuple):
        return [as_json(inner) for inner in value]
    if isinstance(value, datetime):
        return stamp(value)
    return str(value) if isinstance(value, Path) else value
