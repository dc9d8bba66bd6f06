"""What can be decided about one model call."""

from dataclasses import dataclass
from typing import TypeAlias

from wellworn.messages.model import JsonObject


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


@dataclass(frozen=True, slots=True)
class Forwarded:
    """The call goes to the model."""

    reason: str
    """A short phrase that never quotes the conversation."""


Verdict: TypeAlias = Served | Forwarded
