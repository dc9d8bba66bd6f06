"""What can be decided about one model call."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from wellworn.messages.model import JsonObject
from wellworn.routines.moves import Question, ReadBack, Slot

if TYPE_CHECKING:  # The doors import this module before any routine is loaded.
    from wellworn.deciding.queries import Query


@dataclass(frozen=True, slots=True)
class Served:
    """A routine's answer. Its calls have no ids yet, since their form depends on the provider."""

    routine: str
    text: str = ""
    calls: tuple[tuple[str, JsonObject], ...] = ()
    """Tool names with their arguments."""
    writes: bool = False
    chance: float = 1.0
    """The lowest chance that a guard gave to any part of the answer."""
    chances: tuple[float, ...] = ()
    """Those of its calls, one by one."""
    asks: Question | Slot | ReadBack | None = field(default=None, compare=False, repr=False)
    """The step that the text puts to the user."""
    leads_to: tuple[str, ...] = field(default=(), compare=False)
    """For a question of a job: the writes that it is on its way to."""
    engaged: bool = field(default=False, compare=False)
    """Whether a job that has asked something goes on with it."""


@dataclass(frozen=True, slots=True)
class Forwarded:
    """The call goes to the model."""

    reason: str
    """A short phrase that never quotes the conversation."""


@dataclass(frozen=True, slots=True)
class Unsure(Forwarded):
    """The turn hangs on a question for the helper model. Whoever can ask it decides again with the answer."""

    query: "Query" = field(repr=False)


Verdict: TypeAlias = Served | Forwarded
