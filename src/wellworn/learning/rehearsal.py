"""A job played through from one moment of the past, with the recorded call standing in for the customer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wellworn.deciding.dialogue import Dialogue
from wellworn.deciding.inputs import find_inputs
from wellworn.deciding.matter import matter_of
from wellworn.deciding.questions import Turn, questions_in
from wellworn.deciding.situation import Exchange
from wellworn.language.kinds import kind_named
from wellworn.language.values import mentions
from wellworn.learning.episodes import Moment
from wellworn.learning.wishes import Wish, same_call, wishes_for
from wellworn.messages.model import Call
from wellworn.messages.results import call_identity
from wellworn.routines.guards import Features, Guarded, input_key
from wellworn.routines.interpreter import advance
from wellworn.routines.model import Collect
from wellworn.routines.moves import Calls, ModelQuestion, Move, Outcome, Question, ReadBack, Slot, Statement, ToolMove


@dataclass
class Rehearsal:
    """A `Past` in which every question is answered as the recorded call demands."""

    guarded: Guarded
    moment: Moment
    goal: Exchange
    heeds_the_talk: bool = True
    """False to take the wanted value even where the talk seems to settle another."""
    questions: int = 0
    slots: list[Slot] = field(default_factory=list)
    ending: Move | None = None
    """Where the job stopped."""

    def __post_init__(self) -> None:
        self._begin(Wish(self.guarded.routine, self.goal.call))

    def _begin(self, wish: Wish) -> None:
        routine, situation = self.guarded.routine, self.moment.situation
        questions = questions_in(routine)
        self._wish, self.questions, self.slots = wish, 0, []
        matter = matter_of(routine, questions, situation)
        self._dialogue = Dialogue(self.guarded, questions, matter.turns, situation, matter.deeds)

    def succeeds(self) -> bool:
        """Whether the job comes to the very call that the agent made."""
        wishes = wishes_for(self.guarded.routine, self.goal.call, self.moment.episode.whole)
        return any(map(self._succeeds_with, wishes))

    def _succeeds_with(self, wish: Wish) -> bool:
        if wish.guesses:
            self._begin(wish)
        found = find_inputs(self.guarded.routine.inputs, {}, self.moment.situation, {})
        self.ending = move = None if isinstance(found, str) else advance(self.guarded.routine, found.values, self)
        return isinstance(move, Calls) and same_call(
            Call("", move.moves[0].tool, move.moves[0].arguments), self.goal.call
        )

    def result(self, move: ToolMove) -> Outcome | None:
        exchange = self.moment.episode.whole.made.get(call_identity(move.tool, move.arguments))
        return (
            None if exchange is None or move.tool == self.goal.call.name else Outcome(exchange.value, exchange.failed)
        )

    def fill(self, move: Slot) -> Outcome | None:
        self.slots.append(move)
        value, refusal = self._dialogue.fill(move) if self.heeds_the_talk else (None, "")
        if value is None and not refusal:
            self.questions += 1
            value = self._wish.value_for(move) if self._was_typed(move) else None
        return None if value is None else Outcome(value)

    def _was_typed(self, slot: Slot) -> bool:
        """A customer who never spelled a value out meant one that is on record, and would resent being asked for it."""
        if not isinstance(slot.step, Collect) or kind_named(slot.step.pattern) != "postal":
            return True
        said = (one.text.raw for one in self.moment.episode.whole.requests)
        return any(
            found.value["street"] in self.goal.call.arguments.values()
            for text in said
            for found in mentions("postal", text)
        )

    def consent(self, move: ReadBack) -> bool | None:
        return True

    def answer(self, move: Question | ModelQuestion) -> Outcome | None:
        return None

    def said(self, move: Statement) -> bool:
        return True

    def candidates(self) -> Iterator[tuple[str, Features, bool]]:
        """For the guard of each slot: all that could have settled it, and whether it was the wanted value."""
        turns = self._dialogue.turns
        for slot in self.slots:
            wanted = self._wish.places_for(slot) if slot.options else [self._wish.value_for(slot)]
            if not wanted or len(slot.options) == 1 or slot.var in self._wish.guesses:
                continue
            contested = slot.var in self._dialogue.questions.contested
            rivals = [it for it in self.slots if it is not slot and contested and it.options == slot.options]
            same = any(self._wish.value_for(it) == self._wish.value_for(slot) for it in rivals)
            for at, turn in enumerate(turns):
                for one in (one for one in self._dialogue.candidates(slot, turn) if not one.denied):
                    if same and one.value in wanted:
                        continue  # Nothing shows which of the two slots it was for.
                    # What the agent read back was the value at the time, though the customer changed it later.
                    if one.value in wanted or not self._was_read_back(slot, one.value, turns[at + 1 :]):
                        yield input_key(slot.var), self._dialogue.features(slot, turn, one), one.value in wanted

    def _was_read_back(self, slot: Slot, value: object, later: Sequence[Turn]) -> bool:
        if not isinstance(slot.step, Collect) or not (kind := kind_named(slot.step.pattern)):
            return False
        today = self.moment.situation.today
        return any(
            one.value == value
            for turn in later
            if not turn.by_customer
            for one in mentions(kind, turn.text.raw, today=today)
        )
