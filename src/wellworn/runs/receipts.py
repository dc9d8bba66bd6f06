"""What a run did, as people and programs see it. Secrets in all of it are masked."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from wellworn.messages.effects import Effect
from wellworn.messages.model import Json, JsonObject

Status: TypeAlias = Literal["done", "waiting", "failed", "needs_attention", "running"]
"""`running` is seen only from outside, while a process is at the run."""

StepKind: TypeAlias = Literal["call", "say", "ask_user", "confirm", "ask_model"]
StepStatus: TypeAlias = Literal["done", "failed", "skipped", "unknown", "retried"]

CONFIRM = "confirm"
"""The name under which a `confirm` step is answered, since it has no variable."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """One call, statement or question."""

    place: str
    kind: StepKind
    name: str = ""
    """The tool, or the variable that takes the answer."""
    arguments: JsonObject = field(default_factory=dict)
    text: str = ""
    """What was said or asked."""
    result: Json = None
    """What came back or was answered. For a failure, its text."""
    status: StepStatus = "done"
    """`skipped` is what a dry run left out. `unknown` is a write that was begun and has not come back.

    `retried` is such a write that a person found not to have taken effect. The next attempt follows it.
    """
    effect: Effect | None = None
    idempotency_key: str | None = None
    attempts: int = 1
    """It is 0 for a call that was refused before it reached the tool, as for arguments that do not fit."""
    by: str | None = None
    """Who answered it, or settled its outcome."""
    started: datetime
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Waiting:
    """What a run waits for: the answer to a step of that kind, or a process to take it up (`resume`, `worker`)."""

    kind: Literal["ask_user", "confirm", "ask_model", "resume", "worker"]
    text: str
    place: str = ""
    var: str = ""
    schema: JsonObject | None = None
    """For `ask_model`: the JSON Schema of the answer."""

    @property
    def is_question(self) -> bool:
        return self.kind not in ("resume", "worker")


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Where a run stands."""

    id: str
    status: Status
    routine: str
    version: int | None
    """None for a routine that was run from its file."""
    agent: str
    user: str | None
    dry_run: bool
    queue: str | None
    started: datetime
    updated: datetime
    waiting: Waiting | None = None
    reason: str = ""
    """Why it failed or needs attention, or why a dry run ended early."""
    handed_over: bool = False
    """Whether it is `failed` because the routine gave way: by `hand_over`, or for want of a yes or of a value."""
    in_doubt: bool = False
    """Whether a write waits to be settled. It still does once the run is cancelled."""

    def to_json(self) -> JsonObject:
        return asdict(self, dict_factory=plain)


@dataclass(frozen=True, kw_only=True)
class Receipt(Summary):
    """All that a run has done so far."""

    digest: str
    """The SHA-256 of the routine's text."""
    inputs: JsonObject
    steps: tuple[Step, ...]
    outputs: JsonObject
    verified: tuple[str, ...]
    """The conditions of the `verify` steps that held, once the run has ended."""
    project: str | None = None
    """The folder of its commands and file steps, if it has any."""
    remaining: tuple[str, ...] = ()
    """Where such a run has stopped short: the step that failed and those after it, a line for each."""

    @property
    def said(self) -> tuple[str, ...]:
        return tuple(step.text for step in self.steps if step.kind == "say")


def plain(fields: list[tuple[str, object]]) -> JsonObject:
    """A dataclass's fields as JSON."""
    return {
        name: value.isoformat() if isinstance(value, datetime) else list(value) if isinstance(value, tuple) else value
        for name, value in fields
    }
