"""What the library holds: one version of one routine, and what replaying history showed about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from wellworn.errors import Problem
from wellworn.routines.guards import Aid, Guard, Guarded
from wellworn.routines.model import Routine

State: TypeAlias = Literal["proposed", "shadow", "live", "suspended", "retired"]
RoutineOrigin: TypeAlias = Literal["learned", "written", "drafted"]
DecidedBy: TypeAlias = Literal["person", "proof", "traffic"]
SuspensionCause: TypeAlias = Literal["drift", "tool", "prompt"]


@dataclass(frozen=True, slots=True)
class Disagreement:
    """A turn on which the routine and the agent differed. It quotes the conversation, and is erased with it."""

    conversation: int
    """The conversation's number in the store."""
    kind: str
    after: str
    """The message before the turn."""
    routine_did: str
    agent_did: str
    failed: bool = False
    """Whether the conversation is known to have gone badly, so that the agent may be the one that erred."""


@dataclass(frozen=True, slots=True)
class Proof:
    """The routine's record on conversations that it was not learned from."""

    passed: bool
    reason: str
    """Why it passed or did not, in a sentence."""
    served: int
    """Turns that it would have served."""
    disagreed: int
    groups: int
    """Users among those turns."""
    bound: float
    """The 95% upper bound of the share of its turns that disagree."""
    saved: int
    """Model calls that it would have saved."""
    calls: int
    """Model calls in the conversations that were replayed."""
    disagreements: tuple[Disagreement, ...] = ()
    """Some of them, as examples."""
    max_error: float | None = None
    """The cap that it was held to. None for a proof that an older release made."""
    aid: Aid | None = None
    """What it was proved to ask the helper model, if anything."""


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    version: int
    state: State
    """A version that is not current is `retired`, or `proposed` if it has never been current."""
    origin: RoutineOrigin
    text: str
    """The YAML."""
    routine: Routine | None
    """None if the stored text or guards no longer load. `problems` then says why."""
    guards: Mapping[str, Guard]
    proof: Proof | None
    learned_through: int
    """The highest number of a conversation that it or its guards were learned from, or 0."""
    decided_by: DecidedBy | None
    """Who decided its state. None while it awaits a person or a proof. Traffic can only suspend it."""
    reason: str
    created: datetime
    current: bool = True
    pinned: bool = False
    """Whether a person wrote, promoted, suspended or restored this version, so that learning leaves it current."""
    latest: int = 0
    """The routine's highest version."""
    problems: tuple[Problem, ...] = ()

    @property
    def guarded(self) -> Guarded | None:
        return None if self.routine is None else Guarded(self.routine, self.guards)


@dataclass(frozen=True, slots=True)
class Finding:
    """A routine that was learned, with its proof and the state that this earns it."""

    guarded: Guarded
    proof: Proof
    state: State


@dataclass(frozen=True, slots=True)
class Lapse:
    """A version that traffic suspended. What the history says of its job, up to a conversation, is out of date."""

    name: str
    version: int
    cause: SuspensionCause
    through: int
    guarded: Guarded | None
    """None if it no longer loads."""
