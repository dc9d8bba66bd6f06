"""The background work on facts. A server calls `consolidate` from time to time, and so does `memory consolidate`."""

from collections import Counter
from dataclasses import dataclass

from wellworn.memory.consolidation import intake, tidying
from wellworn.memory.consolidation.by_model import Model
from wellworn.memory.facts import Value
from wellworn.memory.policy import policy_of
from wellworn.store.database import Store

__all__ = ["Consolidated", "Model", "consolidate"]


@dataclass(frozen=True, slots=True)
class Consolidated(Value):
    conversations: int = 0
    """Those that were read."""
    stored: int = 0
    pending: int = 0
    merged: int = 0
    turned_away: int = 0
    expired: int = 0
    busy: bool = False
    """Whether another process was at it, so that nothing was done."""
    replaced: int = 0
    """The facts that one of those stored has superseded."""
    retired: int = 0


def consolidate(
    store: Store, *, agent: str | None = None, model: Model | None = None, most: int | None = 1000
) -> Consolidated:
    """Decide on the queued writes, draw facts from up to `most` finished conversations, and tidy up.

    Each conversation is read once, in one transaction with its facts, so this may be stopped and called again at any
    time. It never downloads a model.
    """
    with store.alone(f"facts-{store.workspace}") as alone:
        if not alone:
            return Consolidated(busy=True)
        policy = policy_of(store)
        tally: Counter[str] = Counter()
        intake.take_queue(store, agent, tally)
        if policy.extract:
            intake.read_conversations(store, agent, model, most, tally)
        tidying.tidy(store, policy, tally)
        return Consolidated(**{name: tally[name] for name in tally}, busy=False)
