"""The proof's customer, who wants one write of the recording and answers a job's own questions about it.

Where an answer goes into no argument, as with a reason that only a rule reads, that customer tries each fixed option,
or each such value that the recorded customer gave.
"""

import zlib
from collections.abc import Sequence

from wellworn.language import dates
from wellworn.language.kinds import kind_named
from wellworn.learning.wishes import Wish
from wellworn.messages.model import Json
from wellworn.messages.results import spelled
from wellworn.routines.model import Collect
from wellworn.routines.moves import Question, Slot

_FRAMES = ("{}", "{}, please.", "That would be {}.", "I want {}")
_YESES = ("Yes.", "Yes please", "Correct, go ahead.", "That's right. Thank you.")


class Customer:
    """Its wording varies from one conversation to the next, and is the same in every proof."""

    def __init__(self, wish: Wish, seed: str) -> None:
        self._wish, self._seed = wish, seed

    def yes(self) -> str:
        return self._one_of(_YESES, "yes")

    def answer(self, question: Slot | Question) -> str | None:
        """None if the question does not allow for what the customer wants."""
        if isinstance(question, Question):
            return next((spelled(value) for value, _ in self._wish.arguments_from(question.var)), None)
        if isinstance(question.step, Collect):
            value = self._wish.value_for(question)
            ways = [] if value is None else _spellings(kind_named(question.step.pattern), value)
        elif places := self._wish.places_for(question):
            ways = [" and ".join(question.labels[at] for at in places)]
            ways += [f"number {' and '.join(str(at + 1) for at in places)}"] if "\n1. " in question.text else []
        else:
            ways = []
        return self._one_of(_FRAMES, question.text).format(self._one_of(ways, question.place)) if ways else None

    def _one_of(self, ways: Sequence[str], occasion: str) -> str:
        return ways[zlib.crc32(f"{self._seed} {occasion}".encode(errors="replace")) % len(ways)]


def _spellings(kind: str, value: Json) -> list[str]:
    if kind == "postal":
        return [", ".join(part for part in map(spelled, value.values()) if part)]
    try:
        spoken = {"date": dates.spoken_date, "time": dates.spoken_time}.get(kind)
        return [spelled(value), *([spoken(value)] if spoken else [])]
    except (ValueError, TypeError):
        return [spelled(value)]
