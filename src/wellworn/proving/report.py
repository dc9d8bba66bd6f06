"""What learning or proving found."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from wellworn.library.entry import Proof, State

Cause: TypeAlias = Literal["too rare", "unstable", "argument of unknown origin", "unconfirmed write"]


@dataclass(frozen=True, slots=True)
class Judged:
    """A routine with its proof, and the state that it is now in."""

    name: str
    state: State
    writes: bool
    proof: Proof


@dataclass(frozen=True, slots=True)
class Uncompiled:
    """A job that no routine does."""

    job: str
    calls: int
    """The model calls that it took in the history."""
    cause: Cause
    detail: str


@dataclass(frozen=True, slots=True)
class ChoreCost:
    """Work that a coding agent did again and again in a project."""

    name: str
    occasions: int
    calls: int
    """Of the model."""
    tokens: int
    """What those calls read and wrote, estimated from the length of the logs."""
    proposed: bool
    """Whether it has a routine of this name."""
    unsettled: tuple[str, ...]
    """Why it has none, or what its routine leaves open."""


@dataclass(frozen=True, slots=True)
class BillShare:
    """Of what the model calls cost, at list prices."""

    saved: float
    """With the prompt caching that recorded calls show or, where none reported its usage, with the usual kind."""
    without_caching: float | None
    """None if the caching is known."""


@dataclass(frozen=True, slots=True)
class Report:
    """`served`, `disagreed`, `saved` and `bound` are of all routines that passed, working together."""

    conversations: int
    groups: int
    calls: int
    served: int
    disagreed: int
    saved: int
    bound: float
    max_error: float
    routines: tuple[Judged, ...]
    not_compiled: tuple[Uncompiled, ...]
    notes: tuple[str, ...]
    """What a reader must know to understand the figures, such as that the history is too short."""
    procedures: tuple[Judged, ...] = ()
    """Whole jobs, which are run and never served. Their proofs count conversations, not turns."""
    bill: BillShare | None = None
    """None if nothing would have been served."""
    chores: tuple[ChoreCost, ...] = ()
    """The costliest first."""
