"""What the interpreter asks of the past, and what it answers with.

Each move has a `place`: the path of step numbers, branches and loop rounds that leads to it. It is the same on every
pass over the same past, so a journal can be keyed by it. A transcript has no places and goes by content instead.
"""

from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from wellworn.messages.model import Json, JsonObject
from wellworn.routines.model import Choose, Collect


@dataclass(frozen=True, slots=True)
class ToolMove:
    place: str
    tool: str
    arguments: JsonObject
    timeout: float | None = None
    retries: int | None = None


@dataclass(frozen=True, slots=True)
class Calls:
    """Calls that do not depend on each other. It is right to make only some of them and ask again."""

    moves: tuple[ToolMove, ...]


@dataclass(frozen=True, slots=True)
class Statement:
    place: str
    text: str


@dataclass(frozen=True, slots=True)
class Question:
    place: str
    text: str
    var: str


@dataclass(frozen=True, slots=True)
class Slot:
    """A value that the customer settles: by what they have said, or else in answer to `text`."""

    place: str
    text: str
    step: Choose | Collect
    options: tuple[Json, ...] = ()
    labels: tuple[str, ...] = ()
    default: Json = None
    excluded: tuple[str, ...] = ()
    """The labels of what a `filter` left out. They are never shown, but a customer may ask for one."""

    @property
    def var(self) -> str:
        return self.step.var


@dataclass(frozen=True, slots=True)
class ReadBack:
    place: str
    text: str
    values: tuple[Json, ...]
    """What the expressions in the text came to: the values that are being agreed to."""


@dataclass(frozen=True, slots=True)
class ModelQuestion:
    place: str
    text: str
    schema: JsonObject
    var: str


@dataclass(frozen=True, slots=True)
class Done:
    outputs: JsonObject = field(default_factory=dict)
    verified: tuple[str, ...] = ()
    """The conditions of the `verify` steps that held."""


@dataclass(frozen=True, slots=True)
class HandedOver:
    """The routine gives way: by a `hand_over` step, or for want of a yes or of a value."""

    place: str
    reason: str
    verified: tuple[str, ...] = field(default=(), compare=False)
    cause: str = field(default="", compare=False)
    """The reason again, if it is Wellworn's own and so quotes nothing."""


@dataclass(frozen=True, slots=True)
class Failed:
    """A tool failed, an expression had no value, or a `verify` step did not hold."""

    place: str
    reason: str
    line: int = 0
    verified: tuple[str, ...] = field(default=(), compare=False)


Move: TypeAlias = Calls | Statement | Question | Slot | ReadBack | ModelQuestion | Done | HandedOver | Failed


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of a call or a question. For a failure, `value` is its text."""

    value: Json
    failed: bool = False


class Past(Protocol):
    """What has happened so far. The interpreter asks in the order of the steps; None means "not yet"."""

    def result(self, move: ToolMove) -> Outcome | None: ...

    def answer(self, move: Question | ModelQuestion) -> Outcome | None: ...

    def fill(self, move: Slot) -> Outcome | None:
        """The value, or a failure if the customer cannot be brought to give one."""

    def consent(self, move: ReadBack) -> bool | None:
        """Whether the answer to the read-back was a yes."""

    def said(self, move: Statement) -> bool: ...
