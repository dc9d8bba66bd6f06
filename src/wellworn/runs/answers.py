"""What a run's journal says of its slots and read-backs, read by the dialogue that reads a served conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from wellworn.deciding.dialogue import Dialogue
from wellworn.deciding.objections import MOST_UNREAD
from wellworn.deciding.questions import Asking, Questions, Turn, questions_in
from wellworn.errors import RunError
from wellworn.language.consent import Answer, read_answer
from wellworn.language.words import LONGEST_TEXT, text_of
from wellworn.messages.model import Json, JsonObject
from wellworn.routines.guards import Guarded
from wellworn.routines.model import Choose, Collect, Confirm
from wellworn.routines.moves import Outcome, ReadBack, Slot
from wellworn.routines.schemas import mismatch
from wellworn.runs.journal import Journal
from wellworn.runs.orders import Order, checked_json, from_text
from wellworn.runs.receipts import CONFIRM, Mask, ReceiptStep
from wellworn.runs.records import ENDED, RunRecord, standing, summary_of
from wellworn.store.columns import now

RELAYED = "relayed"
"""Among the `arguments` of an answer: an agent passed the user's words on, and so has seen all of them."""

_TAKE = re.compile(r"\.take\d+$")


def step_place(place: str) -> str:
    """The interpreter's place for one in a journal, where a step that is done a second time stands at `3.take2`."""
    return _TAKE.sub("", place)


def has_slots(order: Order) -> bool:
    return any(isinstance(step, Choose | Collect) for one in order.routines.values() for step in one.every_step)


def is_consent(entry: ReceiptStep, answer: Answer | None = None) -> bool:
    """A yes with a question or a further request counts only if someone will see to the rest."""
    answer = answer or read_answer(_words(entry), entry.text)
    return answer == "yes" or (answer == "yes and more" and entry.arguments.get(RELAYED) is True)


@dataclass(frozen=True, slots=True)
class _Calendar:
    today: date


class Answers:
    """One pass over the answers in a journal. A method that returns None wants its question asked.

    A question is stored as it was shown, with its secrets masked, so the texts of moves must be given that way too.
    """

    def __init__(self, record: RunRecord, mask: Mask) -> None:
        steps = tuple(step for one in record.order.routines.values() for step in one.steps)
        whole = replace(record.order.routine, steps=steps)
        cast = questions_in(whole)
        self._entries = record.steps
        self._turns = [
            Turn(at, text_of(_words(one)), True, text_of(mask.text(one.text)), _asked_by(cast, one))
            for at, one in enumerate(record.steps)
            if one.kind in ("ask_user", "confirm")
        ]
        self._dialogue = Dialogue(Guarded(whole, {}), cast, self._turns, _Calendar(record.row.started.date()))

    def fill(self, slot: Slot, until: int) -> Outcome | None:
        """Answers from position `until` of the journal on do not count."""
        # The answer in one round of a loop says nothing of another, even if the question has the same words.
        turns = [turn for turn in self._turns if turn.step is not slot.step or self._place_of(turn) == slot.place]
        value, _ = replace(self._dialogue, turns=turns).fill(slot, until)
        own = self._answers_to(slot)
        # A default, or the only option, must not cover for an answer that asked for something else.
        ignored = own and own[-1] is self._turns[-1] and not self._dialogue.has_heard(own[-1].at)
        if value is not None and not ignored:
            return Outcome(value)
        unread = [turn for turn in own if not self._dialogue.has_changed(turn.at)]
        if unread and read_answer(unread[-1].text.raw, slot.text) == "no":
            return Outcome(f'the answer for "{slot.var}" was a no', failed=True)
        if len(unread) >= MOST_UNREAD:
            return Outcome(f'two answers for "{slot.var}" could not be read', failed=True)
        return None

    def consent(self, read_back: ReadBack) -> bool | None:
        own = self._answers_to(read_back)
        # Another step may have the same words, and its yes is not this one's.
        found = replace(self._dialogue, turns=own).answer_to(read_back)
        if found is None:
            return None
        turn, answer = found
        if is_consent(self._entries[turn.at], answer):
            return True
        unread = sum(not self._dialogue.has_changed(one.at) for one in own)
        return False if answer == "no" or unread >= MOST_UNREAD else None

    def _place_of(self, turn: Turn) -> str:
        return step_place(self._entries[turn.at].place)

    def _answers_to(self, move: Slot | ReadBack) -> Sequence[Turn]:
        return [
            turn
            for turn in self._turns
            if self._place_of(turn) == move.place
            and turn.asked is not None
            and turn.asked.raw == move.text[:LONGEST_TEXT]
        ]


def _asked_by(cast: Questions, entry: ReceiptStep) -> Asking | None:
    own = tuple(step for step in cast.steps if (CONFIRM if isinstance(step, Confirm) else step.var) == entry.name)
    return replace(cast, steps=own).step_of(text_of(entry.text)) or next(iter(own), None)


def _words(entry: ReceiptStep) -> str:
    """An answer as a customer would have typed it."""
    given: Json = entry.result
    if entry.kind == "confirm" and (not isinstance(given, str) or given.strip().lower() in ("y", "n", "")):
        return "yes" if given is True or (isinstance(given, str) and given.strip().lower() == "y") else "no"
    return " and ".join(map(str, given)) if isinstance(given, list) else str(given)


# What a person can say of a run: the answer to its question, or that it shall stop.


def answer(journal: Journal, value: object, place: str | None, by: str, *, relayed: bool = False) -> None:
    row = journal.record.row
    question = summary_of(row).waiting
    if question is None or question.kind == "resume" or question.kind == "worker":
        raise RunError(f'The run "{row.id}" asks no question: {standing(row)}.')
    if place is not None and place != question.place:
        raise RunError(f'The run "{row.id}" has moved on from step {place}. It now asks: {question.text}')
    given = checked_json(value, "The answer")
    if given is None and question.schema is None:
        raise RunError(f'The run "{row.id}" needs an answer. It asks: {question.text}')
    if question.schema is not None and (fault := mismatch(given := fitted(given, question.schema), question.schema)):
        raise RunError(f"The answer does not fit the question's schema: {fault}.")
    step = ReceiptStep(
        place=question.place, kind=question.kind, name=question.var, text=question.text, started=row.updated
    )
    if relayed and question.kind == "confirm":
        step = replace(step, arguments={RELAYED: True})
    journal.add(replace(step, result=given, by=by, seconds=max(0.0, (now() - row.updated).total_seconds())))
    journal.note(by, "run.answer", place=question.place, kind=question.kind)
    journal.commit()


def fitted(value: Json, schema: JsonObject) -> Json:
    """Text that does not fit a schema as it is may be JSON that does."""
    return from_text(value, not mismatch(value, schema)) if isinstance(value, str) else value


def cancel(journal: Journal, by: str) -> None:
    row = journal.record.row
    if row.status in ENDED:
        raise RunError(f'The run "{row.id}" cannot be cancelled: {standing(row)}.')
    journal.note(by, "run.cancel")
    journal.halt("failed", {"reason": f"Cancelled by {by}."}, journal.record.mask())
