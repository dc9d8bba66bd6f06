"""What replaying history showed about one version of a routine."""

from dataclasses import dataclass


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
