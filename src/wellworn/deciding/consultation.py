"""One routine's dealings with the helper model in one turn. Nothing here asks: it notes what would have to be asked.

Where a routine has a question for the helper model, deciding returns that question. Serving asks it and decides again,
and proving does the same from the stored answers.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from wellworn.deciding.queries import Query, step_query, which_values
from wellworn.deciding.situation import Situation
from wellworn.routines.guards import Aid
from wellworn.routines.model import Choose
from wellworn.routines.moves import ModelQuestion, Outcome, Slot

Answers: TypeAlias = Callable[[Query], str | None]
"""The helper's tidied answer. It is empty if the helper gave none, and None if it has not been asked."""

BEYOND_DOUBT = 0.98
"""From this chance on, a guard needs no second opinion. With few users to learn from, guards are too sure."""
_ODDS = 4
"""The helper's agreement multiplies a guard's odds by this. The proof sets the threshold on what comes of it."""


def no_answers(_: Query) -> str:
    return ""


def backed(chance: float) -> float:
    """A guard's chance, given that the helper agrees."""
    return _ODDS * chance / (1 + (_ODDS - 1) * chance)


@dataclass(frozen=True, slots=True)
class Taken:
    """An answer that gave the routine a value."""

    query: Query
    answer: str
    var: str


@dataclass(frozen=True, slots=True)
class _Doubt:
    query: Query
    agreeing: set[int]
    without: bool
    reason: str


@dataclass
class Consultation:
    aid: Aid
    situation: Situation
    answers: Answers
    fixed: Mapping[str, str] | None = None
    """For a trial: the answers by the place of their step, whatever the question now is. No others are looked for."""
    started: bool = False
    """Whether the job is known to be wanted, before which its slots are not worth a question."""
    put_off: bool = False
    """Whether there was such a question."""
    pending: Query | None = None
    """The first question that has not been asked. The pass goes on as if the helper had been silent."""
    silent: bool = False
    taken: dict[str, Taken] = field(default_factory=dict)
    """By place."""
    _doubts: list[_Doubt] = field(default_factory=list)

    def again(self, changed: Mapping[str, str] | None = None) -> "Consultation":
        """For a trial pass with the same answers, but for those that are `changed`."""
        fixed = {place: one.answer for place, one in self.taken.items()} | dict(changed or {})
        return replace(self, fixed=fixed, taken={}, _doubts=[])

    def values(self, slot: Slot, at: int, job: str, labels: Sequence[str], *, engaged: bool) -> list[int] | None:
        """The positions of the labels that the customer means with one message, or None without an answer."""
        if not (engaged or self.started):
            self.put_off = True
            return None
        several = isinstance(slot.step, Choose) and slot.step.several
        query = which_values(self.situation, at, job, slot.var, labels, spans=not slot.options, several=several)
        answer = self._take(query, slot.place, slot.var)
        return query.picked(answer) if answer else None

    def step(self, move: ModelQuestion) -> Outcome | None:
        answer = self._take(step_query(move, self.situation), move.place, move.var) if self.aid.steps else ""
        return Outcome(json.loads(answer)) if answer else None

    def doubt(self, ask: Callable[[], tuple[Query, set[int]]], reason: str, *, without: bool) -> None:
        """Note that a step needs the helper's agreement, unless it is silent and the step may go on `without`."""
        self._doubts.append(_Doubt(*ask(), without, reason))

    def objection(self) -> str:
        """Why the doubts stop the turn, or nothing. It comes last, so that nothing is asked about a turn that fails."""
        doubts, self._doubts = self._doubts, []
        for doubt in doubts:
            answer = self._ask(doubt.query)
            if answer and doubt.agreeing.isdisjoint(doubt.query.picked(answer)):
                return f"the helper {doubt.reason}"
            if not answer and not doubt.without:
                return "its guard is unsure, and the helper gave no answer"
        return ""

    def _take(self, query: Query, place: str, var: str) -> str:
        answer = self._ask(query) if self.fixed is None else self.fixed.get(place, "")
        if answer and (query.kind == "step" or query.picked(answer)):
            self.taken[place] = Taken(query, answer, var)
        return answer

    def _ask(self, query: Query) -> str:
        answer = self.answers(query)
        if answer is None and self.pending is None:
            self.pending = query
        self.silent |= not answer
        return answer or ""
