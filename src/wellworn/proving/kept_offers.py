"""What each routine made of each turn, kept from one replay of a conversation to the next.

A round of the proof only drops routines and moves thresholds, so nearly all that it asks has been worked out before.

Deciding is pure, so an offer is worked out again only if a threshold has passed one of the chances that its guards
gave.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TypeAlias

from wellworn.deciding.consultation import Answers, no_answers
from wellworn.deciding.decider import Decider
from wellworn.deciding.decision import Served
from wellworn.deciding.features import Observer
from wellworn.deciding.proposals import Miss
from wellworn.deciding.situation import Situation
from wellworn.messages.effects import Effects
from wellworn.messages.model import Assistant, Limits, Message
from wellworn.routines.guards import Features, Guard, Guarded, input_key
from wellworn.routines.model import CallRoutine

_Outcome: TypeAlias = tuple[Served | Miss, tuple[tuple[str, float, bool], ...]]
"""With each chance that it rests on: the guard's key, the chance, and whether that reached the threshold."""
_NO_LIMITS = Limits()


@dataclass(frozen=True)
class Offers:
    """Those of one routine in one conversation, by the hash of the messages so far."""

    basis: Guarded
    outcomes: dict[int, _Outcome] = field(default_factory=dict)


@dataclass(frozen=True)
class _NotingGuard(Guard):
    given: list[float] = field(default_factory=list)

    def chance(self, features: Features) -> float:
        self.given.append(super().chance(features))
        return self.given[-1]


class KeepingDecider(Decider):
    """Decides as `Decider` does, within one conversation. `kept` is shared with the other replays of it."""

    def __init__(self, routines: Sequence[Guarded], effects: Effects, kept: dict[str, Offers]) -> None:
        self._offers: dict[str, Offers] = {}
        self._noting: dict[str, dict[str, _NotingGuard]] = {}
        self._misses: dict[Miss, _Outcome] = {}
        self._latest: tuple[Situation | None, int] = None, 0
        super().__init__([self._watched(one, kept) if _stands_alone(one) else one for one in routines], effects)

    def _watched(self, guarded: Guarded, kept: dict[str, Offers]) -> Guarded:
        name, guards = guarded.routine.name, guarded.guards
        moving = [key for key in guards if not key.startswith(input_key(""))]
        basis = replace(guarded, guards={**guards, **{key: replace(guards[key], threshold=0) for key in moving}})
        if name not in kept or kept[name].basis != basis:
            kept[name] = Offers(basis)
        self._offers[name] = kept[name]
        self._noting[name] = {
            key: _NotingGuard(*(getattr(guards[key], one.name) for one in fields(Guard))) for key in moving
        }
        return replace(guarded, guards={**guards, **self._noting[name]})

    def consider(
        self,
        guarded: Guarded,
        situation: Situation,
        observer: Observer,
        limits: Limits = _NO_LIMITS,
        answers: Answers = no_answers,
    ) -> Served | Miss:
        name = guarded.routine.name
        if name not in self._offers or limits != _NO_LIMITS:
            return super().consider(guarded, situation, observer, limits, answers)
        if situation is not self._latest[0]:
            self._latest = situation, hash(tuple(map(_hashable, situation.messages)))
        outcomes, guards, turn = self._offers[name].outcomes, self._noting[name], self._latest[1]
        if (known := outcomes.get(turn)) and _still_holds(known, guards):
            return known[0]
        found = super().consider(guarded, situation, observer, limits, answers)
        chances = tuple((key, one, one >= guard.threshold) for key, guard in guards.items() for one in guard.given)
        for guard in guards.values():
            guard.given.clear()
        outcome = found, chances
        outcomes[turn] = self._misses.setdefault(found, outcome) if isinstance(found, Miss) and not chances else outcome
        return found


def _stands_alone(guarded: Guarded) -> bool:
    """Whether its offers hang neither on the helper nor, as a write on request does, on the other routines."""
    routine = guarded.routine
    on_request = routine.when is not None and bool(routine.when.requests)
    return not (guarded.aid or on_request or any(isinstance(step, CallRoutine) for step in routine.every_step))


def _still_holds(outcome: _Outcome, guards: Mapping[str, Guard]) -> bool:
    return all((chance >= guards[key].threshold) == reached for key, chance, reached in outcome[1])


def _hashable(message: Message) -> Hashable:
    if isinstance(message, Assistant) and message.calls:
        return message.text, message.served, *((one.id, one.name, repr(one.arguments)) for one in message.calls)
    return message
