"""Running a procedure against a trace, by the interpreter that will run it for real."""

from dataclasses import dataclass, replace
from itertools import takewhile

from wellworn.language.consent import read_answer
from wellworn.learning.procedures.cursors import MISSING
from wellworn.learning.procedures.growing import Procedure
from wellworn.learning.procedures.traces import Asked, Called, Told, Trace
from wellworn.learning.procedures.wording import asks_the_same, claims_no_more
from wellworn.messages.results import call_identity
from wellworn.routines import moves
from wellworn.routines.interpreter import advance
from wellworn.routines.moves import ModelQuestion, Outcome, Question, ReadBack, Statement, ToolMove


@dataclass(frozen=True, slots=True)
class Replayed:
    trace: Trace
    agreed: bool
    wrong_write: bool = False
    """Whether the routine would have made a write that the agent did not."""


def replay(procedure: Procedure, trace: Trace) -> Replayed:
    """It agrees if it makes the agent's calls and no others, asks where the agent asked, and claims no more."""
    found = {name: origin.value_in(trace.calls) for name, origin in procedure.origins.items()}
    inputs = {name: value for name, value in found.items() if value is not MISSING}
    if not all(map(trace.was_given, inputs.values())):
        return Replayed(trace, agreed=False)
    # An input that only the other branch uses does not show in this trace.
    optional = {name: replace(one, required=False) for name, one in procedure.routine.inputs.items()}
    past = _Recorded(procedure, trace)
    ending = advance(replace(procedure.routine, inputs=optional), inputs, past)
    if isinstance(ending, moves.Calls):
        effects = procedure.routine.tools or {}
        return Replayed(trace, agreed=False, wrong_write=any(effects[one.tool] == "write" for one in ending.moves))
    return Replayed(trace, isinstance(ending, moves.HandedOver) or (isinstance(ending, moves.Done) and not past.left))


class _Recorded:
    """A `Past` that gives each event once, in its order. Reads in a row may come in any order."""

    def __init__(self, procedure: Procedure, trace: Trace) -> None:
        self.left = list(trace.events)
        self._labels = procedure.labels

    def result(self, move: ToolMove) -> Outcome | None:
        identity = call_identity(move.tool, move.arguments)
        reads = list(takewhile(lambda event: isinstance(event, Called) and not event.writes, self.left))
        for at, event in enumerate(reads or self.left[:1]):
            if isinstance(event, Called) and event.exchange.identity == identity:
                del self.left[at]
                return Outcome(event.exchange.value)
        return None

    def answer(self, move: Question | ModelQuestion) -> Outcome | None:
        asked = self._asked(move.text)
        return Outcome(asked.answer) if asked else None

    def consent(self, move: ReadBack) -> bool | None:
        asked = self._asked(move.text)
        return read_answer(asked.answer, asked.text) == "yes" if asked else None

    def said(self, move: Statement) -> bool:
        told = self.left[0] if self.left else None
        if not isinstance(told, Told):
            return False
        if agrees := claims_no_more(move.text, told.text) or claims_no_more(move.text, told.text, self._labels):
            del self.left[0]
        return agrees

    def _asked(self, text: str) -> Asked | None:
        asked = self.left[0] if self.left else None
        if not isinstance(asked, Asked) or not asks_the_same(text, asked.text):
            return None
        del self.left[0]
        return asked
